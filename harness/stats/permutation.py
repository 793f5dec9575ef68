"""Permutation tests within clusters, Holm's correction, and the verdict on an invariance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from harness.stats.bootstrap import RESAMPLES
from harness.stats.estimates import Estimate, Verdict
from harness.stats.proportions import ALPHA


@dataclass(frozen=True, slots=True, kw_only=True)
class Null:
    """Column sums when it does not matter which column a cluster's values stand in."""

    sums: NDArray[np.float64]
    """(1 + resamples, n_columns) as observed, then with each cluster's columns permuted."""
    variance: float
    """Of one column's sum over all permutations, exactly."""


def permute_columns(values: NDArray, clusters: NDArray, *, seed: int = 0) -> Null:
    """The null of (n_rows, n_columns) values. All rows of a cluster take the same permutation."""
    width, rng = values.shape[1], np.random.default_rng([seed, values.shape[1]])
    cluster = np.unique(clusters, return_inverse=True)[1]
    totals = np.stack([np.bincount(cluster, column) for column in values.T], axis=1)
    sums = np.zeros((RESAMPLES, width))
    for pattern, count in zip(*np.unique(np.sort(totals), axis=0, return_counts=True), strict=True):
        sums += _sum_of_shuffles(pattern, int(count), rng)
    return Null(sums=np.vstack([totals.sum(axis=0), sums]), variance=float(totals.var(axis=1).sum()))


def _sum_of_shuffles(pattern: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """(resamples, width): `count` independent shuffles of `pattern`, added up."""
    if pattern[0] == pattern[-1]:
        return count * pattern
    if math.factorial(len(pattern)) <= count:  # Cheaper to draw how often each arrangement occurs.
        orders = np.unique(list(permutations(pattern)), axis=0)
        return rng.multinomial(count, np.full(len(orders), 1 / len(orders)), RESAMPLES) @ orders
    copies = np.tile(pattern, (RESAMPLES, 1))
    return sum((rng.permuted(copies, axis=1) for _ in range(count)), np.zeros_like(copies))


def p_value(statistic: NDArray[np.float64]) -> float:
    """The share of (1 + resamples,) values at least as large as the first, which is the observed one."""
    return float(np.mean(statistic >= statistic[0] - 1e-9))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the order given."""
    adjusted, running = list(p_values), 0.0
    for rank, i in enumerate(np.argsort(p_values).tolist()):
        running = max(running, min(1.0, (len(p_values) - rank) * p_values[i]))
        adjusted[i] = running
    return adjusted


def invariance(difference: Estimate, p_holm: float, margin: float) -> Verdict:
    """The verdict on no difference. Support needs the interval inside the margin, not a large p."""
    if -margin < difference.low and difference.high < margin:
        return "supported"
    return "refuted" if p_holm < ALPHA else "inconclusive"
