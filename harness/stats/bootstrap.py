"""The one cluster bootstrap.

A statistic is a function of column sums over rows. A resample gives every cluster a weight, so all
resamples of all sums are one matrix product. Statistics drawn from one `Bootstrap` share their weights,
which makes their differences paired.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.core.errors import NotApplicable
from harness.stats.estimates import Estimate

RESAMPLES = 2000
_CELLS_AT_ONCE = 1 << 20
_DRAWS_AT_ONCE = 1 << 16


class Bootstrap:
    """Seeded resamples of clusters. `clusters` names the cluster of each row."""

    def __init__(
        self, clusters: Sequence[str] | NDArray, *, seed: int = 0, resamples: int = RESAMPLES
    ) -> None:
        names, self.cluster = np.unique(np.asarray(clusters), return_inverse=True)
        self.n_clusters = len(names)
        if self.n_clusters < 2:
            raise NotApplicable(f"an interval needs at least 2 clusters, and there is {self.n_clusters}")
        self._seed, self._resamples = seed, resamples

    @cached_property
    def _weights(self) -> NDArray[np.uint8]:
        """How often each cluster is drawn, (1 + resamples, n_clusters). The first row is the sample."""
        n, rng = self.n_clusters, np.random.default_rng(self._seed)
        weights = np.ones((1 + self._resamples, n), np.uint8)
        for rows in np.array_split(weights[1:], 1 + weights.size // _DRAWS_AT_ONCE):
            drawn = rng.integers(n, size=rows.shape)
            drawn[1:] += n * np.arange(1, len(rows))[:, None]  # Each row counts in bins of its own.
            rows[:] = np.bincount(drawn.ravel(), minlength=rows.size).reshape(rows.shape)
        return weights

    def sums(self, values: ArrayLike) -> NDArray[np.float64]:
        """The sums as observed, then under each resample: (n_rows, ...) to (1 + resamples, ...)."""
        rows = np.asarray(values, np.float64)
        columns = rows.reshape(len(rows), -1).T
        totals = np.stack([np.bincount(self.cluster, column, self.n_clusters) for column in columns], axis=1)
        # Counts this small add up exactly in float32, which is twice as fast.
        if (totals == totals.round()).all() and abs(totals).max() * self.n_clusters < 1 << 24:
            totals = totals.astype(np.float32)
        blocks = np.array_split(self._weights, 1 + self._weights.size // _CELLS_AT_ONCE)
        sums = np.concatenate([block.astype(totals.dtype) @ totals for block in blocks], dtype=np.float64)
        return sums.reshape(-1, *rows.shape[1:])

    def weights_of(self, rows: NDArray[np.intp]) -> NDArray[np.uint8]:
        """How often each of these rows is drawn, (len(rows), 1 + resamples)."""
        return self._by_cluster[self.cluster[rows]]

    @cached_property
    def _by_cluster(self) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self._weights.T)

    def estimate(self, statistic: NDArray[np.float64], *, level: float = 0.95) -> Estimate:
        """The percentile interval of a statistic computed from `sums`, shape (1 + resamples,)."""
        if np.isnan(statistic[0]):
            raise NotApplicable("the statistic is undefined on these rows")
        low, high = percentiles(statistic, level)
        return Estimate(value=float(statistic[0]), low=low, high=high, n_clusters=self.n_clusters)


def percentiles(statistic: NDArray[np.float64], level: float = 0.95) -> tuple[float, float]:
    """The ends of the middle `level` of the resamples. Those in which it is undefined (NaN) are left out."""
    low, high = np.nanquantile(statistic[1:], [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
