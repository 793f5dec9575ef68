"""How a ridge probe's predictions would change if it were fitted on a resample, without refitting it.

A ridge is a regression on +1 and -1, so a sample with more of a class, or with its classes further apart,
moves the point at which that class wins. For a rare class, this is most of the variance of F1. Each resample
regresses the targets on the test scores again, and the scores move as that line does.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from harness.probing.design import Labels
from harness.probing.ridge import Matrix
from harness.probing.splits import N_FOLDS, Rows
from harness.stats.bootstrap import Bootstrap

_ROWS_AT_ONCE = 256


def changed_counts(
    scores: NDArray, gold: Labels, predicted: Labels, fold: Rows, bootstrap: Bootstrap
) -> NDArray[np.float64]:
    """(1 + resamples, n_folds, 3, n_classes): what rows that switch to their second class add to counts."""
    n_classes, rows = scores.shape[1], np.arange(len(scores))
    centred = scores - scores[gold >= 0].mean(axis=0)
    shift, tilt = _lines(centred, gold, bootstrap)
    second = np.where(np.arange(n_classes) == predicted[:, None], -np.inf, scores).argmax(axis=1)
    lead = np.maximum(scores[rows, predicted] - scores[rows, second], 0).astype(np.float32)
    reach = abs(shift).max(axis=1) + abs(tilt).max(axis=1) * abs(centred)
    near = ((gold >= 0) & (lead < reach[rows, predicted] + reach[rows, second])).nonzero()[0]

    lines, shape = np.concatenate([shift, tilt]), (N_FOLDS, 3, n_classes)
    changes = np.zeros((np.prod(shape), lines.shape[1]))
    for part in np.array_split(near, 1 + len(near) // _ROWS_AT_ONCE):
        old, new, own = predicted[part], second[part], np.ones(len(part))
        closing = _sparse(
            [new, old, n_classes + new, n_classes + old],
            [own, -own, centred[part, new], -centred[part, old]],
            len(lines),
        )
        switched = (closing @ lines > lead[part, None]) * bootstrap.weights_of(part)
        hits = (new == gold[part]) * own - (old == gold[part])
        cells = [
            np.ravel_multi_index((fold[part], count, label), shape)
            for count, label in ((0, gold[part]), (2, new), (2, old))
        ]
        changes += _sparse(cells, [hits, own, -own], len(changes)).T @ switched
    return changes.T.reshape(-1, *shape)


def _lines(centred: Matrix, gold: Labels, bootstrap: Bootstrap) -> tuple[NDArray, NDArray]:
    """How far the intercept and the slope are from the observed ones, each (n_classes, 1 + resamples)."""
    x, y = centred, np.where(np.arange(centred.shape[1]) == gold[:, None], 1.0, -1.0)
    sums = bootstrap.sums(
        np.stack([np.ones_like(x), x, y, x * x, x * y], axis=1) * (gold >= 0)[:, None, None]
    )
    mean_x, mean_y, xx, xy = (sums[:, 1:] / np.maximum(sums[:, :1], 1)).transpose(1, 2, 0)
    slope = (xy - mean_x * mean_y) / (xx - mean_x**2 + 1e-9)
    intercept = mean_y - slope * mean_x
    return (intercept - intercept[:, :1]).astype(np.float32), (slope - slope[:, :1]).astype(np.float32)


def _sparse(columns: list[NDArray], values: list[NDArray], width: int) -> csr_array:
    """A matrix whose row i has `values[j][i]` in `columns[j][i]`, for every j."""
    starts = len(columns) * np.arange(len(columns[0]) + 1)
    entries = np.stack(values, axis=1).astype(np.float32).ravel(), np.stack(columns, axis=1).ravel(), starts
    return csr_array(entries, shape=(len(columns[0]), width))
