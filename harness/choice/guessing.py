"""How far accuracy is above what a model gets without reading the questions."""

from dataclasses import replace

import numpy as np

from harness.choice.answers import Answers, codes, group_sums
from harness.stats.estimates import Estimate


def over_chance(answers: Answers) -> Estimate:
    """Accuracy less that of uniform guessing."""
    return answers.paired(answers.correct - 1 / answers.n_options).estimate()


def gain_over_guessing(answers: Answers, *, readable_only: bool = False) -> Estimate | None:
    """Accuracy less chance, or less what the model's favourite labels earn on these keys, if that is more.

    None where every key is the same label: knowing the answers then looks like always giving that label.
    """
    counted = answers.where(answers.readable) if readable_only else answers
    plain = over_chance(counted)
    if answers.rotated:
        return plain
    beyond_habit = _beyond_habit(counted)
    return beyond_habit and min(plain, beyond_habit, key=lambda gain: gain.low)


def _beyond_habit(answers: Answers) -> Estimate | None:
    """Accuracy less that of the same answers dealt out to the questions at random, as in Cohen's kappa.

    Uneven keys leave less to gain, so it is scaled to what even keys would leave.
    """
    group = codes([f"{response.n_options} {response.variant}" for response in answers.responses])
    key, choice = answers.one_hot(answers.gold), answers.one_hot(answers.predicted)
    keys, choices = (group_sums(one, group) / np.bincount(group)[group, None] for one in (key, choice))
    if (room := np.sum(1 - keys[key])) < 1e-9:
        return None
    habit = np.where(answers.parsed, np.sum(keys * choice, axis=1), 1 / answers.n_options)
    # The keys' shares are estimated too. This term adds up to 0, and carries their error into the interval.
    error = choices[key] - np.sum(keys * choices, axis=1)
    gain = answers.paired(answers.correct - habit - error).estimate()
    scale = np.sum(1 - 1 / answers.n_options) / room
    value, low, high = np.clip(scale * np.array([gain.value, gain.low, gain.high]), -1, 1).tolist()
    return replace(gain, value=value, low=low, high=high)
