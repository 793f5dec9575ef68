"""95% intervals of probe scores: for what the same method would score on other words like these.

Resampling test rows alone misses the chance of training. Three things put it back:

- Each resample also moves the probe's decision boundaries, as a refit would (`recalibration.py`).
- Each side is stretched by `STRETCH`, for the learnt direction, the chosen layer, and folds that train
  each other's probes; and further where a few large clusters decide the spread.
- Each side is widened, in quadrature, by what a class could do in words that the sample does not have.

Under a transfer the training rows are given, so the interval is for that one probe on other test words.

`tests/interval_coverage.py` and `tests/further_worlds.py` measure how often they cover.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from harness.probing import metrics
from harness.probing.design import Labels
from harness.probing.recalibration import changed_counts
from harness.probing.splits import N_FOLDS, Rows
from harness.stats.bootstrap import Bootstrap
from harness.stats.resampled import Resampled

STRETCH = 1.55
FEWEST_CLUSTERS, FEWEST_OF_A_CLASS = 30, N_FOLDS
"""The fewest clusters that get an interval: below them, coverage has not been shown."""
FIXED_STRETCH, FEWEST_IF_FIXED = 1.2, 20
"""The same two for a probe that is not trained anew."""
_TAIL = 0.025
_SHUNNED = 2
"""The weight in `_unseen` of a class that a probe seldom predicts, and may find in other samples."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Predictions:
    """One probe's or rival's answers. Arrays are (n_rows,), and a row without a label has gold -1."""

    gold: Labels
    predicted: Labels
    fold: Rows
    classes: Sequence[str]
    scores: NDArray | None
    """(n_rows, n_classes), a ridge's decision function. A lookup has none."""


def resample(
    made: Predictions, bootstrap: Bootstrap, unit: str, *, pooled: bool, fixed: bool = False
) -> dict[str, Resampled]:
    """Macro-F1 and accuracy, as means over folds; or macro-F1 of all folds' predictions `pooled`.

    A `fixed` probe has one fold, and is scored on the classes that its test rows have.
    """
    # Folds that skip a row fail an invariant, and the tables must still be made, to be marked invalid.
    made = replace(made, gold=np.where(made.fold >= 0, made.gold, -1))
    rows, n_classes = (made.gold >= 0).nonzero()[0], len(made.classes)
    fold, gold, predicted = made.fold[rows], made.gold[rows], made.predicted[rows]
    each = np.zeros((len(made.gold), N_FOLDS, 3, n_classes), bool)
    each[rows, fold, 0, gold] = gold == predicted
    each[rows, fold, 1, gold] = each[rows, fold, 2, predicted] = True
    counts = bootstrap.sums(each)
    if fixed:
        counts = counts[:, :1]
    elif made.scores is not None:
        counts += changed_counts(made.scores, made.gold, made.predicted, made.fold, bootstrap)
    classes = np.unique(gold) if fixed else np.arange(n_classes)
    counts = counts[..., classes]
    total = counts[0].sum(axis=0)
    scored = counts.sum(axis=1, keepdims=True) if pooled else counts
    # A resample can lose a class from a fold. Dropping it from the mean would reward a constant predictor.
    scored = np.where(scored[:, :, 1:2] > 0, scored, scored[:1])

    clusters = bootstrap.cluster[rows]
    spread = np.array([len(np.unique(clusters[gold == one])) for one in classes])
    below, above = _unseen(total, spread, ridge=made.scores is not None and not fixed)
    factor, fewest = (FIXED_STRETCH, FEWEST_IF_FIXED) if fixed else (STRETCH, FEWEST_CLUSTERS)
    stretched, count = stretch(np.bincount(clusters), factor), len(np.unique(clusters))
    few, rare = _too_few(count, unit, fewest), ""
    if spread.min() < FEWEST_OF_A_CLASS:
        rarest = made.classes[classes[spread.argmin()]]
        rare = (
            f"the class {rarest} occurs under {spread.min()} of the values of {unit}, "
            f"and an interval of macro-F1 needs {FEWEST_OF_A_CLASS}"
        )

    def one(values: NDArray[np.float64], weight: NDArray | float, withheld: str) -> Resampled:
        return Resampled(
            values=values,
            below=float((weight * below).max()),
            above=float((weight * above).max()),
            n_clusters=count,
            stretch=stretched,
            withheld=withheld,
        )

    return {
        "macro_f1": one(metrics.macro_f1(scored).mean(axis=1), 1 / len(classes), few or rare),
        "accuracy": one(metrics.accuracy(counts).mean(axis=1), total[1] / total[1].sum(), few),
    }


def resample_mean(
    values: NDArray[np.float64], bootstrap: Bootstrap, unit: str, floor: float = 0
) -> Resampled:
    """The mean of a score that each row has, and that is at most 1. A row with NaN takes no part."""
    known = np.isfinite(values)
    sums = bootstrap.sums(np.stack([np.where(known, values, 0), known], axis=1))
    sizes = np.bincount(bootstrap.cluster[known])
    count = int(np.count_nonzero(sizes))
    bound, mean = 1 - _TAIL ** (1 / count), float(np.clip(values[known].mean(), 0, 1))
    return Resampled(
        values=sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan),
        below=bound * mean,
        above=bound * (1 - mean),
        n_clusters=count,
        stretch=stretch(sizes),
        withheld=_too_few(count, unit, FEWEST_CLUSTERS),
        floor=floor,
    )


def _too_few(count: int, unit: str, fewest: int) -> str:
    return f"the task has {count} values of {unit}, and an interval needs {fewest}" if count < fewest else ""


def stretch(sizes: NDArray[np.intp], factor: float = STRETCH) -> float:
    """The factor, with Student's quantile for the normal one, as frequent words make the spread uncertain.

    The degrees of freedom are half of Satterthwaite's for clusters of these sizes, and at least 4.
    """
    squares = sizes.astype(float) ** 2
    freedom = max(4, squares.sum() ** 2 / (squares**2).sum() / 2)
    return float(factor * stdtrit(freedom, _TAIL) / ndtri(_TAIL))


def _unseen(counts: metrics.Counts, spread: NDArray, *, ridge: bool) -> tuple[NDArray, NDArray]:
    """For each class, how far its score could fall and rise. It occurs in `spread` clusters.

    The scale is the exact bound on an event that none of them shows. Where a rare class is never predicted,
    all layers tie on development rows and the lowest is chosen, so a feature in another is missed whole.
    Resampling cannot show that, so the upper side grows with the share of the class left unpredicted.
    """
    bound, f1 = 1 - _TAIL ** (1 / np.maximum(spread, 1)), np.nan_to_num(metrics.f1(counts))
    unpredicted = np.maximum(0, 1 - counts[2] / np.maximum(counts[1], 1)) if ridge else 0
    return bound * f1, bound * (1 - f1 + _SHUNNED * unpredicted)
