"""The metrics of one audit, with their intervals."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.choice.marks import UNPARSED, Marks
from harness.choice.prior import correct_without_prior
from harness.stats.estimates import Estimate
from harness.stats.shares import Share, largest, shares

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
    excess: dict[int, Share]
    """By label: its share of the parsed answers, less the share that uniform guessing gives it."""
    gaps: dict[tuple[int, int], Share]
    """For rotations: the difference in accuracy between two labels, on the questions that have both."""


def cells(name: str, estimate: Estimate | None) -> dict[str, Any]:
    """An estimate as three cells of a row, empty if it is undefined."""
    values = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def measure(marks: Marks) -> Measured:
    """A refused prompt is an unparsed answer. What compares prompts leaves its question out."""
    metrics = _estimates(marks, _accuracies(marks) | _likelihoods(marks) | _consistencies(marks))
    if not (complete := marks.complete):
        return Measured(metrics=metrics, by_gold={}, excess={}, gaps={})
    marks = complete
    metrics |= _estimates(marks, _over_rotations(marks))
    labels = range(len(marks.labels))
    uniform = marks.offered / marks.n_options[:, None]
    by_gold = shares(marks.cluster, {i: (marks.correct, marks.gold == i) for i in labels})
    excess = shares(
        marks.cluster, {i: ((marks.predicted == i) - uniform[:, i], marks.parsed) for i in labels}
    )
    gaps = _gaps(marks) if marks.rotated else {}
    if excess:
        metrics["label_bias"] = largest(list(excess.values()), absolute=False)
    if len(by_gold) > 1:
        metrics["position_range"] = largest(
            [a - b for a, b in combinations(by_gold.values(), 2)], absolute=True
        )
    if gaps:
        metrics["position_gap"] = largest(list(gaps.values()), absolute=True)
    return Measured(metrics=metrics, by_gold=by_gold, excess=excess, gaps=gaps)


def _estimates(marks: Marks, ratios: Ratios) -> dict[str, Estimate]:
    drawn = shares(marks.cluster, ratios)
    return {name: share.estimate(signed=name == "above_chance") for name, share in drawn.items()}


def _accuracies(marks: Marks) -> Ratios:
    strict = np.array([response.strict for response in marks.responses])
    return {
        "accuracy_all": (marks.correct, marks.every),
        "accuracy_parseable": (marks.correct, marks.parsed),
        "parse_failure_rate": (~marks.parsed, marks.every),
        "strict_accuracy": (marks.correct, strict),
        "strict_parse_failure_rate": (~marks.parsed, strict),
        "above_chance": (marks.correct - 1 / marks.n_options, marks.every),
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
    pairs = zip(marks.responses, marks.predicted.tolist(), strict=True)
    option = np.array([r.order[label] if r.order and label != UNPARSED else UNPARSED for r, label in pairs])
    one_option = np.count_nonzero(marks.per_question(marks.one_hot(option)), axis=1) == 1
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


def _gaps(marks: Marks) -> dict[tuple[int, int], Share]:
    """Only questions with five options can have the answer at E, so E is compared on those alone."""
    first = marks.first
    correct = marks.per_question(marks.one_hot(marks.gold) & marks.correct[:, None])[first]
    pairs = combinations(range(len(marks.labels)), 2)
    offered = marks.offered[first]
    return shares(
        marks.cluster[first], {(i, j): (correct[:, i] - correct[:, j], offered[:, j]) for i, j in pairs}
    )
