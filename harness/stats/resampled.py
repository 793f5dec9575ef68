"""A score under each resample of the bootstrap, for scores that are no mean over rows, such as macro-F1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.stats.bootstrap import percentiles
from harness.stats.estimates import Estimate


@dataclass(frozen=True, slots=True, kw_only=True)
class Resampled:
    """A score, or a difference or mean of scores, with all that its interval needs."""

    values: NDArray[np.float64]
    """(1 + resamples,): as observed, then under each resample."""
    below: float
    above: float
    """How far it could move either way through what the sample happens not to show."""
    n_clusters: int
    stretch: float
    """The factor for each side of the percentile interval."""
    withheld: str = ""
    """Why it gets no interval, if so."""
    floor: float = 0.0
    """The least value that it can have. The most is 1."""

    def __sub__(self, other: "Resampled") -> "Resampled":
        """The paired difference. Both must come from the same resamples."""
        return Resampled(
            values=self.values - other.values,
            below=max(self.below, other.above),
            above=max(self.above, other.below),
            n_clusters=self.n_clusters,
            stretch=max(self.stretch, other.stretch),
            withheld=self.withheld or other.withheld,
            floor=-1.0,
        )

    @staticmethod
    def mean(parts: Sequence["Resampled"]) -> "Resampled":
        return Resampled(
            values=np.mean([part.values for part in parts], axis=0),
            below=float(np.mean([part.below for part in parts])),
            above=float(np.mean([part.above for part in parts])),
            n_clusters=parts[0].n_clusters,
            stretch=max(part.stretch for part in parts),
            withheld=next((part.withheld for part in parts if part.withheld), ""),
            floor=parts[0].floor,
        )

    def estimate(self) -> Estimate:
        value, low, high = float(self.values[0]), math.nan, math.nan
        if not self.withheld:
            low, high = percentiles(self.values)
            low = max(self.floor, value - math.hypot(self.stretch * max(value - low, 0), self.below))
            high = min(1.0, value + math.hypot(self.stretch * max(high - value, 0), self.above))
        return Estimate(value=value, low=low, high=high, n_clusters=self.n_clusters, withheld=self.withheld)
