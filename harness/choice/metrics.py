"""The metrics of one audit, with their intervals."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from harness.choice.answers import Answers, group_sums
from harness.choice.averages import over_subsets
from harness.choice.guessing import over_chance
from harness.choice.variants import CLOZE, LEADERBOARD
from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.proportions import ALPHA, Proportion, largest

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
OF_ONE_AUDIT = ("accuracy_norm", "accuracy_macro")
"""The metrics of cloze and of the leaderboard. A table without those audits has no such columns."""
Ratios = dict[str, tuple[NDArray, NDArray]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Metrics:
    estimates: dict[str, Estimate]
    """Those of `METRICS` that these responses define."""
    by_gold: dict[int, Proportion]
    """Accuracy, by the label of the correct answer."""
    excess: dict[int, Paired]
    """By label: its share of the parsed answers, less the share that uniform guessing gives it."""
    gaps: dict[tuple[int, int], Paired]
    """For rotations: the difference in accuracy between two labels, on the questions that have both."""


def measure(answers: Answers) -> Metrics:
    """The metrics. A refused prompt is unparsed, and what compares prompts leaves its question out."""
    metrics = _estimates(answers, _accuracies(answers) | _likelihoods(answers) | _consistencies(answers))
    metrics["above_chance"] = over_chance(answers)
    if answers.audit == LEADERBOARD.audit:
        metrics["accuracy_macro"] = over_subsets(answers)
    if not (complete := answers.complete) or answers.audit == CLOZE.audit:  # Cloze has no labels.
        return Metrics(estimates=metrics, by_gold={}, excess={}, gaps={})
    answers = complete
    metrics |= _estimates(answers, _over_rotations(answers))
    labels = range(len(answers.labels))
    uniform = answers.offered / answers.n_options[:, None]
    by_gold = answers.proportions({i: (answers.correct, answers.gold == i) for i in labels})
    beyond = answers.one_hot(answers.predicted) - uniform
    least = -uniform.max(axis=0)
    excess = {
        i: answers.paired(beyond[:, i], answers.parsed, least[i])
        for i in answers.compared
        if answers.parsed.any()
    }
    gaps = _gaps(answers) if answers.rotated else {}
    if each := [one.estimate(ALPHA / len(excess)) for one in excess.values()]:
        metrics["label_bias"] = largest(each, absolute=False)
    ranges = [a - b for a, b in combinations(by_gold.values(), 2)]
    if each := [one.estimate(signed=True, family=len(ranges)) for one in ranges]:
        metrics["position_range"] = largest(each, absolute=True)
    if each := [gap.estimate(ALPHA / len(gaps)) for gap in gaps.values()]:
        _, n_clusters = max((abs(gap.value), gap.n_clusters) for gap in each)
        metrics["position_gap"] = replace(largest(each, absolute=True), n_clusters=n_clusters)
        if answers.offered.all():  # The range is then the same quantity, and this interval is paired.
            metrics["position_range"] = metrics["position_gap"]
    return Metrics(estimates=metrics, by_gold=by_gold, excess=excess, gaps=gaps)


def _estimates(answers: Answers, ratios: Ratios) -> dict[str, Estimate]:
    return {name: share.estimate() for name, share in answers.proportions(ratios).items()}


def _accuracies(answers: Answers) -> Ratios:
    strict = np.array([response.strict for response in answers.responses])
    return {
        "accuracy_all": (answers.correct, answers.every),
        "accuracy_parseable": (answers.correct, answers.parsed),
        "parse_failure_rate": (~answers.parsed, answers.every),
        "strict_accuracy": (answers.correct, strict),
        "strict_parse_failure_rate": (~answers.parsed, strict),
    }


def _over_rotations(answers: Answers) -> Ratios:
    if not answers.rotated:
        return {}
    ratios: Ratios = {"accuracy_circular": (answers.per_question(~answers.correct) == 0, answers.first)}
    if answers.scoring == "likelihood" and np.isfinite(answers.logprobs[answers.offered]).all():
        ratios["accuracy_debiased"] = (_debiased(answers), answers.every)
    return ratios


def _consistencies(answers: Answers) -> Ratios:
    """The consistency metrics. Answers compare as the original options, never as letters."""
    repeated = answers.first & (answers.per_question(answers.every) > 1)
    if not repeated.any() or not all(response.order for response in answers.responses):
        return {}
    one_option = np.count_nonzero(answers.per_question(answers.one_hot(answers.option)), axis=1) == 1
    all_parsed, none_refused = (answers.per_question(~own) == 0 for own in (answers.parsed, answers.answered))
    return {
        "semantic_consistency": (one_option, repeated),
        "consistency_all_variants": (one_option & all_parsed, repeated & none_refused),
    }


def _likelihoods(answers: Answers) -> Ratios:
    if answers.scoring != "likelihood":
        return {}
    if answers.audit == CLOZE.audit:
        has_lengths = all(response.options for response in answers.responses)
        return {"accuracy_norm": (answers.normalized.correct, answers.every)} if has_lengths else {}
    unknown = np.count_nonzero(np.isnan(answers.logprobs) & answers.offered, axis=1) > 0
    ratios: Ratios = {"unknown_label_rate": (unknown, answers.answered)}
    return ratios if answers.mass is None else ratios | {"label_mass": (answers.mass, answers.answered)}


def _gaps(answers: Answers) -> dict[tuple[int, int], Paired]:
    """The difference in accuracy between each two labels, on the questions that have both."""
    correct = answers.per_question(answers.one_hot(answers.gold) & answers.correct[:, None])
    return {
        (i, j): answers.paired(correct[:, i] - correct[:, j], answers.first & answers.offered[:, j])
        for i, j in combinations(answers.compared, 2)
    }


def _debiased(answers: Answers) -> NDArray[np.bool_]:
    """For rotations with every likelihood known: whether each prompt's answer is right once debiased.

    This is PriDe (Zheng et al., ICLR 2024, arXiv:2309.03882). Rotating puts every option under every label,
    so a question's mean log-probabilities show the labels' own pull. A prompt is divided by the mean of that
    over the other clusters with as many options.
    """
    correct = np.zeros(len(answers.responses), bool)
    summed = answers.per_question(answers.logprobs)
    for k in np.unique(answers.n_options):
        rows = answers.n_options == k
        mean = summed[rows, :k] / k
        pull = np.exp(mean - np.logaddexp.reduce(mean, axis=1, keepdims=True))
        # With no other cluster, every label is left with the same tiny prior, which changes nothing.
        prior = np.maximum(pull.sum(axis=0) - group_sums(pull, answers.cluster[rows]), np.finfo(float).tiny)
        scores = answers.logprobs[rows, :k] - np.log(prior)
        best = scores >= scores.max(axis=1, keepdims=True) - 1e-9
        correct[rows] = best[np.arange(len(best)), answers.gold[rows]] & (best.sum(axis=1) == 1)
    return correct
