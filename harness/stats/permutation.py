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

SMALLEST_P = 1e-12
"""Below this, a p-value is rounding error."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Null:
    """Column sums when it does not matter which column a cluster's values stand in."""

    sums: NDArray[np.float64]
    """(1 + resamples, n_columns) as observed, then with each cluster's columns permuted."""
    variance: float
    """Of one column's sum over all permutations, exactly."""


def permute_columns(values: NDArray, clusters: NDArray, *, seed: int = 0) -> Null:
    """`values` is (n_rows, n_columns). All rows of a cluster take the same permutation."""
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


def paired_p(first: NDArray, second: NDArray, clusters: NDArray) -> float:
    """The two-sided p-value of swapping the sides of whole clusters; with one row a cluster, McNemar's.

    The sides are counts. It is exact, not sampled, so that it has no floor for a correction to multiply.
    """
    cluster = np.unique(clusters, return_inverse=True)[1]
    totals = np.bincount(cluster, np.subtract(first, second, dtype=float)).round().astype(int)
    whole = int(np.abs(totals).sum())
    # How much of `whole` falls on one side is a sum of coin tosses, whose transform is a product.
    angles = -2j * np.pi * np.fft.rfftfreq(whole + 1)
    transform = np.ones(len(angles), complex)
    for size, count in zip(*np.unique(np.abs(totals), return_counts=True), strict=True):
        transform *= ((1 + np.exp(angles * size)) / 2) ** count
    chances = np.fft.irfft(transform, whole + 1)
    as_far = np.abs(2 * np.arange(whole + 1) - whole) >= abs(totals.sum())
    return 1.0 if as_far.all() else max(float(chances[as_far].sum()), SMALLEST_P)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the order given."""
    adjusted, running = list(p_values), 0.0
    for rank, i in enumerate(np.argsort(p_values).tolist()):
        running = max(running, min(1.0, (len(p_values) - rank) * p_values[i]))
        adjusted[i] = running
    return adjusted


def invariance(difference: Estimate, p_holm: float, margin: float) -> Verdict:
    """No evidence of a difference is not evidence of none: support needs the interval inside the margin."""
    if -margin < difference.low and difference.high < margin:
        return "supported"
    return "refuted" if p_holm < ALPHA else "inconclusive"
