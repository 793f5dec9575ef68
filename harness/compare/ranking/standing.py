"""Paired differences between every two models, and the ranks that they allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.permutation import holm
from harness.stats.proportions import ALPHA, proportions
from harness.stats.resampled import Resampled

Measured = NDArray[np.float64] | Resampled
"""One model's score: its (n_items,) values, NaN where it has none, or its resamples."""
Gaps = Mapping[str, NDArray[np.float64]]
"""For each model with failed requests, their share of each item, (n_items,). Its values have them wrong."""
NO_GAPS: Gaps = MappingProxyType({})
Weights = NDArray[np.float64] | None
"""(n_items,), where the items do not count alike."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Lead:
    """One model's score less another's."""

    model: str
    other: str
    estimate: Estimate
    least: Estimate
    most: Estimate
    """The difference if the other's missing answers were right, and if the model's own were."""
    p: float
    """Of no difference, with the missing answers counted for whichever of the two is behind."""
    p_holm: float = 1.0
    rests_on_gaps: bool = False
    """The difference passes its own test only while missing answers count as wrong."""

    @property
    def shown(self) -> bool:
        return self.p_holm < ALPHA


def lead(
    model: str,
    other: str,
    scores: Mapping[str, Measured],
    cluster: NDArray[np.intp],
    gaps: Gaps = NO_GAPS,
    weights: Weights = None,
    error_share: float = 1,
) -> Lead | None:
    """The paired difference on the items that both have, if there are any.

    An item that only one of them has is a missing answer of the other.
    """
    ours, theirs = scores.get(model), scores.get(other)
    if isinstance(ours, Resampled) and isinstance(theirs, Resampled):
        estimate = (ours - theirs).estimate()
        return Lead(
            model=model,
            other=other,
            estimate=estimate,
            least=estimate,
            most=estimate,
            p=estimate.p_against(0),
        )
    if not (isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray)):
        return None
    if not (both := ~np.isnan(ours - theirs)).any():
        return None
    weight = np.ones(len(cluster)) if weights is None else weights
    paired = Paired.weighted((ours - theirs)[both], cluster[both], weight[both], error_share=error_share)
    either = ~(np.isnan(ours) & np.isnan(theirs))
    our_gaps, their_gaps = (
        np.where(np.isnan(own), 1, gaps.get(name, 0)) for name, own in ((model, ours), (other, theirs))
    )
    estimate, p = paired.estimate(), _p(paired)
    if not (our_gaps + their_gaps)[either].any():
        return Lead(model=model, other=other, estimate=estimate, least=estimate, most=estimate, p=p)
    counted = np.nan_to_num(ours) - np.nan_to_num(theirs)
    least, most = (
        Paired.weighted(one[either], cluster[either], weight[either], error_share=error_share)
        for one in (counted - their_gaps, counted + our_gaps)
    )
    at_worst = max(p, _p(least) if least.value > 0 else _p(most) if most.value < 0 else 1.0)
    return Lead(
        model=model,
        other=other,
        estimate=estimate,
        least=least.estimate(),
        most=most.estimate(),
        p=at_worst,
        rests_on_gaps=p < ALPHA <= at_worst,
    )


def _p(paired: Paired) -> float:
    """The p-value of no difference. The score test alone tells equal models apart over 5% of the time.

    So where all the clusters that differ do so equally, as single answers do, McNemar's exact test must
    agree. Elsewhere the difference is first made one cluster smaller, as a correction for continuity.
    """
    from scipy.special import bdtr, ndtr, ndtri

    if paired.error_share < 1:
        return min(1.0, _p(replace(paired, error_share=1)) / paired.error_share)
    differing = paired.totals[paired.totals != 0]
    if len(np.unique(abs(differing))) == 1:
        fewer = min(np.sum(differing > 0), np.sum(differing < 0))
        return max(paired.p, min(1.0, 2 * float(bdtr(fewer, len(differing), 0.5))))
    if abs(paired.value) <= (step := 1 / len(paired.sizes)):
        return 1.0
    return float(2 * ndtr(ndtri(paired.p / 2) * (1 - step / abs(paired.value))))


def corrected(leads: Sequence[Lead]) -> list[Lead]:
    return [replace(one, p_holm=p) for one, p in zip(leads, holm([one.p for one in leads]), strict=True)]


def estimates(
    scores: Mapping[str, Measured], cluster: NDArray[np.intp], weights: Weights = None, error_share: float = 1
) -> dict[str, Estimate]:
    """Each model's score with its own 95% interval."""
    every = np.ones(len(cluster), bool) if weights is None else weights
    means = proportions(
        cluster, {m: (one, every) for m, one in scores.items() if isinstance(one, np.ndarray)}, error_share
    )
    return {
        model: (one if isinstance(one, Resampled) else means[model]).estimate()
        for model, one in scores.items()
    }


class Standing:
    """The models in order of score, with Holm's correction over all the differences between them."""

    def __init__(
        self,
        scores: Mapping[str, Measured],
        cluster: NDArray[np.intp],
        gaps: Gaps = NO_GAPS,
        weights: Weights = None,
        error_share: float = 1,
    ) -> None:
        self.error_share = error_share
        value = {
            m: one.values[0] if isinstance(one, Resampled) else np.average(one, weights=weights)
            for m, one in scores.items()
        }
        self.models = sorted(scores, key=lambda model: (-value[model], model))
        """Best first."""
        found = (
            lead(model, other, scores, cluster, gaps, weights, error_share)
            for model, other in combinations(self.models, 2)
        )
        self.leads = corrected([one for one in found if one])
        """Of each model over each one after it."""
        self._ahead = {(one.model, one.other) for one in self.leads if one.shown}

    def behind(self, model: str) -> list[str]:
        """The models that it is shown to be ahead of."""
        return [other for other in self.models if (model, other) in self._ahead]

    def ranks(self, model: str) -> tuple[int, int]:
        """Its best and worst possible rank. All models' ranges hold together, unless some lead is false."""
        better = sum((other, model) in self._ahead for other in self.models)
        return 1 + better, len(self.models) - len(self.behind(model))

    def ties(self) -> list[list[str]]:
        """The longest runs of neighbours in which no two can be told apart."""
        runs: list[list[str]] = []
        for start, first in enumerate(self.models):
            run = [first]
            for model in self.models[start + 1 :]:
                if any((other, model) in self._ahead for other in run):
                    break
                run.append(model)
            if run[1:] and not (runs and run[-1] in runs[-1]):
                runs.append(run)
        return runs
