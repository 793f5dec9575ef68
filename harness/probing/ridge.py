"""A ridge classifier as a least-squares problem on distinct states, and the decisions that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_sample_weight

from harness.probing.design import Labels, labelled
from harness.probing.splits import Rows

ALPHA = 1.0
Matrix = NDArray[np.float64]


@dataclass(frozen=True, slots=True, kw_only=True)
class Decisions:
    """A ridge's class for each row that it was asked about."""

    predicted: Labels
    classes: Labels
    """The classes that it was trained on."""
    scores: Matrix
    """(n_rows, len(classes))"""


class Problem:
    """Label sets with the same labelled rows, a training part, and rows to predict, for any layer.

    Rows with the same state become one with a weight. Each class is an output, +1 in its rows and -1 in the
    others. A label set's last class needs none, because the scores of k classes add up to 2 - k.
    """

    def __init__(
        self,
        of_row: Rows,
        label_sets: Sequence[Labels],
        train: Rows,
        predict: Rows,
        alpha: float = ALPHA,
        balanced: bool = False,
    ) -> None:
        """Under `balanced`, the classes of the first label set weigh the same."""
        train, self.rows = labelled(train, label_sets[0]), labelled(predict, label_sets[0])
        self.alpha, self.asked = alpha, of_row[self.rows]
        self.classes = [np.unique(labels[train]) for labels in label_sets]
        n_states, states = of_row.max() + 1, of_row[train]
        each = compute_sample_weight("balanced", label_sets[0][train]) if balanced else np.ones(len(train))
        self.weights: Matrix = np.bincount(states, each, n_states).astype(float)
        self.trained: Rows = self.weights.nonzero()[0]
        hits = [
            np.bincount(states, each * (labels[train] == one), n_states)
            for labels, classes in zip(label_sets, self.classes, strict=True)
            for one in classes[:-1]
        ]
        sums = 2 * np.reshape(hits, (len(hits), n_states)) - self.weights
        self.intercept: Matrix = sums.sum(axis=1, keepdims=True) / self.weights.sum()
        """(n_outputs, 1): each output's mean in training."""
        self.targets: Matrix = sums - self.intercept * self.weights
        """(n_outputs, n_states): the outputs less their means, added up over each state's training rows."""

    def decisions(self, fitted: Matrix) -> list[Decisions]:
        """Each label set's decisions, from the fit of `targets` at `asked`, (n_outputs, n_rows)."""
        outputs, made = fitted + self.intercept, []
        for classes in self.classes:
            own, outputs = outputs[: len(classes) - 1], outputs[len(classes) - 1 :]
            scores = np.vstack([own, 2 - len(classes) - own.sum(axis=0)]).T
            # Rounding leaves an exact tie to the first class, not to noise.
            predicted = classes[scores.round(9).argmax(axis=1)]
            made.append(Decisions(predicted=predicted, classes=classes, scores=scores))
        return made


def gather(parts: Iterable[tuple[Rows, Decisions]], n_rows: int, n_classes: int) -> tuple[NDArray, NDArray]:
    """The folds' predictions and scores, by row. A class that training lacks scores -1 throughout."""
    predicted, scores = np.full(n_rows, -1, np.int8), np.full((n_rows, n_classes), -1, np.float32)
    for rows, part in parts:
        predicted[rows], scores[np.ix_(rows, part.classes)] = part.predicted, part.scores
    return predicted, scores
