"""The score interval of a paired difference in accuracy, which stays honest when few answers differ.

With one right-or-wrong answer a cluster it is Tango's (Statistics in Medicine 17, 1998). A difference is
tested with the variance of the likeliest population that has it: the clusters seen, reweighted, and where
that is not enough, unseen ones that change as much as a cluster can. Resampling cannot imagine those.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from harness.stats.estimates import Estimate
from harness.stats.proportions import ALPHA, POWER, two_sided_z

Z = two_sided_z(ALPHA)
Z_POWER = NormalDist().inv_cdf(POWER)
_HALVINGS = 40
_LARGEST_Z = 30


@dataclass(frozen=True)
class Paired:
    totals: NDArray[np.float64]
    """(n_clusters,) the sum of each cluster's differences."""
    sizes: NDArray[np.float64]
    """(n_clusters,) its number of rows."""
    least: float
    most: float
    """The differences that a row can have: from -1 to 1, unless rows are weighted or cannot fall so far."""
    error_share: float = 1
    """The part of the error rate that this look at the data may spend. Intervals and `p` allow for it."""

    @classmethod
    def of(
        cls, differences: NDArray, clusters: NDArray, least: float | None = None, *, error_share: float = 1
    ) -> "Paired":
        """The totals by cluster of each row's difference. Both arrays are (n_rows,)."""
        cluster = np.unique(clusters, return_inverse=True)[1]
        totals, sizes = np.bincount(cluster, differences).astype(float), np.bincount(cluster).astype(float)
        most = max(1.0, float(np.abs(differences).max()))
        return cls(totals, sizes, -most if least is None else least, most, error_share)

    @classmethod
    def weighted(
        cls, differences: NDArray, clusters: NDArray, weights: NDArray, *, error_share: float = 1
    ) -> "Paired":
        """The same for a weighted mean of differences from -1 to 1. A cluster's size is its rows' weight."""
        cluster, weights = np.unique(clusters, return_inverse=True)[1], weights / weights.min()
        totals, sizes = (
            np.bincount(cluster, each).astype(float) for each in (differences * weights, weights)
        )
        return cls(totals, sizes, -1.0, 1.0, error_share)

    def __neg__(self) -> "Paired":
        return Paired(-self.totals, self.sizes, -self.most, -self.least, self.error_share)

    @cached_property
    def value(self) -> float:
        return float(self.totals.sum() / self.sizes.sum())

    def estimate(self, alpha: float = ALPHA) -> Estimate:
        z = two_sided_z(alpha * self.error_share)
        return Estimate(value=self.value, low=self._low(z), high=-(-self)._low(z), n_clusters=len(self.sizes))

    @cached_property
    def p(self) -> float:
        """The two-sided p-value of no difference: below 0.05 exactly when the interval leaves out 0."""
        if self.value < 0:
            return (-self).p
        z = _edge(lambda z: self._above(0, len(self.sizes), z), 0, _LARGEST_Z)
        return min(1.0, math.erfc(z / math.sqrt(2)) / self.error_share)

    def corrected(self, p_holm: float) -> Estimate:
        """The 95% interval, widened by the same correction where that keeps the test from rejecting."""
        p = self.p
        return self.estimate(ALPHA * p / p_holm if p < ALPHA <= p_holm else ALPHA)

    def clusters_to_detect(self, difference: float, *, family: int = 1) -> int:
        """How many clusters like these detect a difference of this size, four times in five."""
        z = two_sided_z(ALPHA / family) + Z_POWER
        # Such a difference needs at least that share of answers to change, however few did here.
        return math.ceil(max(self._spread**2, difference * (1 - difference)) * (z / difference) ** 2)

    def clusters_needed(self, bound: float) -> int:
        """How many clusters like these put the interval wholly on one side of `bound`, four times in five."""
        if self.value < bound:
            return (-self).clusters_needed(-bound)
        z = two_sided_z(ALPHA * self.error_share)
        half_the_time = math.exp(_edge(lambda log_n: self._above(bound, math.exp(log_n), z), 50, 0))
        return math.ceil((math.sqrt(half_the_time) + Z_POWER * self._spread / (self.value - bound)) ** 2)

    @property
    def _spread(self) -> float:
        return float(np.std(self.totals - self.value * self.sizes) / self.sizes.mean())

    @cached_property
    def _kinds(self) -> tuple[NDArray, NDArray, NDArray, float, float]:
        """The few distinct clusters' totals, sizes and counts; the mean size, and an unseen one's."""
        kinds, counts = np.unique(self.totals + 1j * self.sizes, return_counts=True)
        return kinds.real, kinds.imag, counts.astype(float), float(self.sizes.mean()), self._unseen_size

    @property
    def _unseen_size(self) -> float:
        """The size of the unseen clusters that the interval allows for: the largest, on a single look.

        That none of the largest has changed can only turn false as the sample grows, so further looks give
        it no further chances, and it is not corrected for them. The size of a row's usual cluster is.
        """
        uncorrected = (two_sided_z(ALPHA) / two_sided_z(ALPHA * self.error_share)) ** 2
        return float(max(uncorrected * self.sizes.max(), np.average(self.sizes, weights=self.sizes)))

    def _low(self, z: float) -> float:
        return _edge(
            lambda bound: self._above(bound, len(self.sizes), z), min(self.least, self.value), self.value
        )

    def _above(self, bound: float, n: float, z: float) -> bool:
        """Whether `n` clusters like these show the difference to be above `bound`.

        The likeliest population weighs a cluster by 1 / (1 + t * excess), for the t at which its mean excess
        is 0, and the squared score is n * t * excess.mean(). So it is enough to try the t that gives z².
        """
        totals, sizes, counts, mean_size, unseen_size = self._kinds
        if (mean := (self.value - bound) * mean_size) <= 0:
            return False
        tilt, excess = z**2 / (n * mean), totals - bound * sizes
        worst = max((bound - self.least) * unseen_size, -excess.min())
        return bool(tilt * worst < 1 and counts @ (excess / (1 + tilt * excess)) > 0)


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The last point at which it holds, on the way from `inside` to `outside`."""
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
