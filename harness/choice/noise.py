"""What position and label effects look like when labels do not matter, so that noise is not called bias."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from harness.choice.answers import Answers
from harness.stats.permutation import Null, p_value, permute_columns
from harness.stats.proportions import ALPHA


@dataclass(frozen=True, slots=True, kw_only=True)
class Noise:
    position_p: float
    label_bias_p: float
    position_range: float
    """Chance alone exceeds this one time in twenty."""
    label_bias: float
    band: NDArray[np.float64]
    """(n_labels, 2): chance keeps every label's accuracy within these, 19 times in 20."""


def noise(answers: Answers) -> Noise:
    """For rotations: permute correctness, and the labels chosen, within each question.

    Each difference is tested in units of its own spread. With one option count that is the plain range;
    with several, the few questions that have an E cannot drown the rest.
    """
    labels = range(len(answers.labels))
    correct = _nulls(answers, answers.one_hot(answers.gold) & answers.correct[:, None])
    chosen = _nulls(answers, answers.one_hot(answers.predicted))
    gaps = [
        np.abs(_total(correct, i, among=j) - _total(correct, j, among=j)) / _spread(correct, j, paired=True)
        for i, j in combinations(answers.compared, 2)
    ]
    uniform = (answers.parsed / answers.n_options) @ answers.offered
    excess = np.array([_total(chosen, i, among=i) - uniform[i] for i in answers.compared])
    accuracy = np.array([_total(correct, i, among=i) / np.sum(answers.gold == i) for i in labels])[:, 1:]
    bias = np.max([excess[i] / _spread(chosen, i, paired=False) for i in answers.compared], axis=0)
    alpha = ALPHA * answers.error_share
    tail = alpha / len(labels) / 2
    return Noise(
        position_p=min(1.0, p_value(np.max(gaps, axis=0)) / answers.error_share),
        label_bias_p=min(1.0, p_value(bias) / answers.error_share),
        position_range=float(np.quantile(np.ptp(accuracy, axis=0), 1 - alpha)),
        label_bias=float(np.quantile(excess[:, 1:].max(axis=0), 1 - alpha) / max(answers.parsed.sum(), 1)),
        band=np.quantile(accuracy, [tail, 1 - tail], axis=1).T,
    )


def _nulls(answers: Answers, values: NDArray) -> dict[int, Null]:
    """The permuted sums of (n_prompts, n_labels) values, apart for each option count."""
    groups = {int(k): answers.n_options == k for k in np.unique(answers.n_options)}
    return {k: permute_columns(values[rows, :k], answers.cluster[rows]) for k, rows in groups.items()}


def _total(nulls: dict[int, Null], label: int, *, among: int) -> NDArray[np.float64]:
    """(1 + resamples,) one label's sum, over the questions that have the label `among`."""
    return np.sum([null.sums[:, label] for k, null in nulls.items() if k > among], axis=0)


def _spread(nulls: dict[int, Null], among: int, *, paired: bool) -> float:
    """The standard deviation of such a sum or of a difference of two; infinite where nothing can vary."""
    variance = sum(
        null.variance * (2 * k / (k - 1) if paired else 1) for k, null in nulls.items() if k > among
    )
    return variance**0.5 if variance > 1e-9 else np.inf
