"""The metrics of one audit, with their intervals."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from harness.choice.guessing import over_chance
from harness.choice.marks import Marks
from harness.choice.prior import correct_without_prior
from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.shares import ALPHA, Share, largest, shares

METRICS = (
    "accuracy_all",
    "accuracy_parseable",
    "parse_failure_rate",
    "strict_accuracy",
    "strict_parse_failure_rate",
    "semantic_consistency",
    "label_bias",
    "position_range",
    "position_gap",
    "consistency_all_variants",
    "above_chance",
    "accuracy_circular",
    "accuracy_debiased",
    "label_mass",
    "unknown_label_rate",
)
SHOWN = tuple(name for name in METRICS if name != "semantic_consistency")
"""For summaries. The note's consistency counts a question with one parsed answer as consistent."""
Ratios = dict[str, tuple[NDArray, NDArray]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Measured:
    metrics: dict[str, Estimate]
    """Those of `METRICS` that these responses define."""
    by_gold: dict[int, Share]
    """Accuracy, by the label of the correct answer."""
    excess: dict[int, Paired]
    """By label: its share of the parsed answers, less the share that uniform guessing gives it."""
    gaps: dict[tuple[int, int], Paired]
    """For rotations: the difference in accuracy between two labels, on the questions that have both."""


def measure(marks: Marks) -> Measured:
    """A refused prompt is an unparsed answer. What compares prompts leaves its question out."""
    metrics = _estimates(marks, _accuracies(marks) | _likelihoods(marks) | _consistencies(marks))
    metrics["above_chance"] = over_chance(marks)
    if not (complete := marks.complete):
        return Measured(metrics=metrics, by_gold={}, excess={}, gaps={})
    marks = complete
    metrics |= _estimates(marks, _over_rotations(marks))
    labels = range(len(marks.labels))
    uniform = marks.offered / marks.n_options[:, None]
    by_gold = shares(marks.cluster, {i: (marks.correct, marks.gold == i) for i in labels})
    beyond = (marks.one_hot(marks.predicted) - uniform)[marks.parsed]
    least = -uniform.max(axis=0)
    excess = {
        i: Paired.of(beyond[:, i], marks.cluster[marks.parsed], least[i])
        for i in marks.compared
        if len(beyond)
    }
    gaps = _gaps(marks) if marks.rotated else {}
    if excess:
        metrics["label_bias"] = largest(
            [e.estimate(ALPHA / len(excess)) for e in excess.values()], absolute=False
        )
    if ranges := [a - b for a, b in combinations(by_gold.values(), 2)]:
        metrics["position_range"] = largest(
            [r.estimate(signed=True, family=len(ranges)) for r in ranges], absolute=True
        )
    if gaps:
        each = [gap.estimate(ALPHA / len(gaps)) for gap in gaps.values()]
        _, n_clusters = max((abs(gap.value), gap.n_clusters) for gap in each)
        metrics["position_gap"] = replace(largest(each, absolute=True), n_clusters=n_clusters)
        if marks.offered.all():  # The range is then the same quantity, and this interval is paired.
            metrics["position_range"] = metrics["position_gap"]
    return Measured(metrics=metrics, by_gold=by_gold, excess=excess, gaps=gaps)


def _estimates(marks: Marks, ratios: Ratios) -> dict[str, Estimate]:
    return {name: share.estimate() for name, share in shares(marks.cluster, ratios).items()}


def _accuracies(marks: Marks) -> Ratios:
    strict = np.array([response.strict for response in marks.responses])
    return {
        "accuracy_all": (marks.correct, marks.every),
        "accuracy_parseable": (marks.correct, marks.parsed),
        "parse_failure_rate": (~marks.parsed, marks.every),
        "strict_accuracy": (marks.correct, strict),
        "strict_parse_failure_rate": (~marks.parsed, strict),
    }


def _over_rotations(marks: Marks) -> Ratios:
    if not marks.rotated:
        return {}
    ratios: Ratios = {"accuracy_circular": (marks.per_question(~marks.correct) == 0, marks.first)}
    if marks.scoring == "likelihood" and np.isfinite(marks.logprobs[marks.offered]).all():
        ratios["accuracy_debiased"] = (correct_without_prior(marks), marks.every)
    return ratios


def _consistencies(marks: Marks) -> Ratios:
    """Answers compare as the original options that they map back to, never as letters."""
    repeated = marks.first & (marks.per_question(marks.every) > 1)
    if not repeated.any() or not all(response.order for response in marks.responses):
        return {}
    one_option = np.count_nonzero(marks.per_question(marks.one_hot(marks.option)), axis=1) == 1
    all_parsed, none_refused = (marks.per_question(~own) == 0 for own in (marks.parsed, marks.answered))
    return {
        "semantic_consistency": (one_option, repeated),
        "consistency_all_variants": (one_option & all_parsed, repeated & none_refused),
    }


def _likelihoods(marks: Marks) -> Ratios:
    if marks.scoring != "likelihood":
        return {}
    unknown = np.count_nonzero(np.isnan(marks.logprobs) & marks.offered, axis=1) > 0
    ratios: Ratios = {"unknown_label_rate": (unknown, marks.answered)}
    return ratios if marks.mass is None else ratios | {"label_mass": (marks.mass, marks.answered)}


def _gaps(marks: Marks) -> dict[tuple[int, int], Paired]:
    """Only questions with five options can have the answer at E, so E is compared on those alone."""
    first = marks.first
    correct = marks.per_question(marks.one_hot(marks.gold) & marks.correct[:, None])[first]
    pairs = combinations(marks.compared, 2)
    offered = marks.offered[first]
    return {
        (i, j): Paired.of((correct[:, i] - correct[:, j])[offered[:, j]], marks.cluster[first][offered[:, j]])
        for i, j in pairs
    }
