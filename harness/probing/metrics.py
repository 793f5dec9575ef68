"""Accuracy and macro-F1 from counts, so that a fold and its resamples go through the same arithmetic."""

import numpy as np
from numpy.typing import NDArray

from harness.probing.design import Labels

Counts = NDArray[np.float64]
"""(..., 3, n_classes): for each class, how many rows are hits, are gold, and are predicted."""


def count(gold: Labels, predicted: Labels, n_classes: int) -> Counts:
    return np.array(
        [np.bincount(rows, minlength=n_classes) for rows in (gold[gold == predicted], gold, predicted)], float
    )


def accuracy(counts: Counts) -> NDArray[np.float64]:
    return _ratio(counts[..., 0, :].sum(axis=-1), counts[..., 1, :].sum(axis=-1))


def f1(counts: Counts) -> NDArray[np.float64]:
    """For each class; NaN for one that is neither gold nor predicted."""
    return _ratio(2 * counts[..., 0, :], counts[..., 1, :] + counts[..., 2, :])


def macro_f1(counts: Counts) -> NDArray[np.float64]:
    """Over the classes in the gold labels or the predictions."""
    scores = f1(counts)
    return _ratio(np.nansum(scores, axis=-1), np.isfinite(scores).sum(axis=-1))


def _ratio(above: NDArray, below: NDArray) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        return above / below
