"""Intervals for shares and for differences of shares, such as accuracies."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from harness.stats.bootstrap import Bootstrap
from harness.stats.estimates import Estimate

ALPHA = 0.05
POWER = 0.8
FULL_STRATUM = 10
"""In a mean over strata, one with fewer rows than this counts in proportion."""
Name = TypeVar("Name")


def two_sided_z(alpha: float) -> float:
    return -NormalDist().inv_cdf(alpha / 2)


@dataclass(frozen=True, slots=True, kw_only=True)
class Proportion:
    draws: NDArray[np.float64]
    """(1 + resamples,) as observed, then under each resample."""
    n_clusters: int
    """Those that count towards it."""
    bootstrap: Bootstrap
    efficiency: float = 1
    """What unequal weights leave of the sample's size (Kish, 1965)."""
    error_share: float = 1
    """The part of the error rate that this look at the data may spend."""

    def __sub__(self, other: "Proportion") -> "Proportion":
        """The difference, which is paired when both come from one call of `proportions`."""
        n_clusters = min(self.n_clusters, other.n_clusters)
        efficiency = min(self.efficiency, other.efficiency)
        return replace(self, draws=self.draws - other.draws, n_clusters=n_clusters, efficiency=efficiency)

    def estimate(self, *, signed: bool = False, family: int = 1) -> Estimate:
        """The widened percentile interval, which holds together with `family - 1` others (Bonferroni).

        Resampling cannot show what the sample lacks: ten questions without a change would give [0, 0]. So
        each side is joined with the exact binomial bound on an event seen in none of the clusters, as
        Wilson's interval joins the two, and is never less than that bound.
        """
        alpha = ALPHA / family
        drawn = self.bootstrap.estimate(self.draws, level=1 - alpha)
        unseen = 1 - (alpha * self.error_share / 2) ** (1 / (self.n_clusters * self.efficiency))
        # The resamples are too few to show a tail as far out as a small share asks for.
        stretch = two_sided_z(alpha * self.error_share) / two_sided_z(alpha)

        def side(end: float, room: float) -> float:
            half = unseen * room / 2
            return max(half + math.hypot(stretch * (end - drawn.value), half), unseen)

        lowest = -1.0 if signed else 0.0
        return Estimate(
            value=drawn.value,
            low=max(drawn.value - side(drawn.low, drawn.value - lowest), lowest),
            high=min(drawn.value + side(drawn.high, 1 - drawn.value), 1.0),
            n_clusters=self.n_clusters,
        )


@lru_cache(maxsize=64)
def _bootstrap(n_clusters: int) -> Bootstrap:
    """A shared bootstrap: drawing weights is the cost, and most tables have as many clusters."""
    return Bootstrap(np.arange(n_clusters))


def proportions(
    clusters: NDArray, ratios: Mapping[Name, tuple[NDArray, NDArray]], error_share: float = 1
) -> dict[Name, Proportion]:
    """For each (values, counted), both (n_rows,), the mean of the values where `counted` is true.

    A ratio that counts no row is undefined, and absent from the result.
    """
    defined = {name: pair for name, pair in ratios.items() if pair[1].any()}
    if not defined:
        return {}
    names, cluster = np.unique(clusters, return_inverse=True)
    totals = np.stack(
        [
            np.stack([np.bincount(cluster, values * counted), np.bincount(cluster, counted)], axis=1)
            for values, counted in defined.values()
        ],
        axis=1,
    )
    n_clusters = np.count_nonzero(totals[:, :, 1], axis=0)
    # A lone cluster has nothing to resample. Doubled, it keeps its value and gets the exact bound alone.
    totals = totals if len(names) > 1 else np.concatenate([totals, totals])
    bootstrap = _bootstrap(len(totals))
    sums = bootstrap.sums(totals)
    with np.errstate(invalid="ignore"):
        draws = sums[:, :, 0] / sums[:, :, 1]
    return {
        name: Proportion(
            draws=draws[:, i],
            n_clusters=int(n_clusters[i]),
            bootstrap=bootstrap,
            efficiency=_efficiency(counted),
            error_share=error_share,
        )
        for i, (name, (_, counted)) in enumerate(defined.items())
    }


def _efficiency(counted: NDArray) -> float:
    weights = counted[counted > 0].astype(float)
    return float(weights.mean() ** 2 / np.square(weights).mean())


def proportion(clusters: NDArray, values: NDArray, counted: NDArray, error_share: float = 1) -> Estimate:
    """One of `proportions`, with its interval. Some row must be counted."""
    return proportions(clusters, {"": (values, counted)}, error_share)[""].estimate()


def balancing(strata: Sequence[Hashable]) -> NDArray[np.float64]:
    """The rows' weights in a mean over their strata."""
    sizes = Counter(strata)
    return np.array([1 / max(sizes[stratum], FULL_STRATUM) for stratum in strata])


def largest(each: Sequence[Estimate], *, absolute: bool) -> Estimate:
    """The largest of several differences, bounded by their intervals, which must be simultaneous.

    The maximum itself is never resampled: its interval would exclude zero for every model.
    """
    bounds = [(e.value, e.low, e.high) for e in each]
    if absolute:
        bounds += [(-e.value, -e.high, -e.low) for e in each]
    value, low, high = (max(0.0, *column) for column in zip(*bounds, strict=True))
    return Estimate(value=value, low=low, high=high, n_clusters=max(e.n_clusters for e in each))
