"""Accuracy by the leaderboard's subsets and by seed, and their averages."""

from collections.abc import Iterator
from statistics import stdev

import numpy as np

from harness.choice.answers import Answers, codes
from harness.choice.variants import LEADERBOARD
from harness.core.grouping import by_key
from harness.core.records import Row
from harness.stats.estimates import Estimate, cells
from harness.stats.proportions import proportion

_SUBSET = "leaderboard_subset"


def over_subsets(answers: Answers) -> Estimate:
    """The plain mean of the subsets' accuracies. A small subset's questions weigh more, and widen it."""
    subset = codes([response.column(_SUBSET) for response in answers.responses])
    return proportion(answers.cluster, answers.correct, 1 / np.bincount(subset)[subset], answers.error_share)


def subsets(answers: Answers) -> Iterator[Row]:
    """The rows of `choice_leaderboard`."""
    if answers.audit == LEADERBOARD.audit:
        names = ((r.column("leaderboard_task"), r.column(_SUBSET)) for r in answers.responses)
        for (task, subset), rows in sorted(by_key((name, i) for i, name in enumerate(names)).items()):
            accuracy = answers.accuracy(rows)
            yield {"task": task, "subset": subset, "n_questions": len(rows), **cells("accuracy", accuracy)}


def seeds(answers: Answers) -> Iterator[Row]:
    """The rows of `choice_seeds`: what a run with one sample would have scored, for each sample."""
    samples = by_key((r.sample, row) for row, r in enumerate(answers.responses) if r.sample)
    for sample, rows in sorted(samples.items()):
        yield {
            "sample": sample,
            "n_prompts": len(rows),
            "accuracy": float(answers.correct[rows].mean()),
            "parse_failure_rate": float(np.mean(~answers.parsed[rows])),
        }


def spread(answers: Answers) -> Row:
    """The cells of `choice` on how accuracy varies between seeds. With one sample it is not known."""
    if len(each := [row["accuracy"] for row in seeds(answers)]) < 2:
        return {}
    return {"n_samples": len(each), "seed_sd": stdev(each), "seed_min": min(each), "seed_max": max(each)}
