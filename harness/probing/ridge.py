"""`StandardScaler + RidgeClassifier(alpha=1)`, for many label sets and folds on one layer.

Identical rows become weights. One factorization serves all label sets that share training rows. With more
states than dimensions, a fold's Gram matrix is a known one corrected by the rows that differ; otherwise
the dual form is solved. All in float64: in float32, rounding is as large as the penalty.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve

from harness.probing.design import Labels, labelled
from harness.probing.splits import Rows

ALPHA = 1.0
Matrix = NDArray[np.float64]


class Problem:
    """Label sets with the same labelled rows, a training part, and rows to predict, for any layer."""

    def __init__(self, of_row: Rows, label_sets: Sequence[Labels], train: Rows, predict: Rows) -> None:
        train, self.rows = labelled(train, label_sets[0]), labelled(predict, label_sets[0])
        n_states = of_row.max() + 1
        self.weights = np.bincount(of_row[train], minlength=n_states).astype(float)
        self.classes = [np.unique(labels[train]) for labels in label_sets]
        hits = [
            np.bincount(of_row[train[labels[train] == one]], minlength=n_states)
            for labels, classes in zip(label_sets, self.classes, strict=True)
            for one in classes
        ]
        self.targets: Matrix = 2 * np.stack(hits, axis=1) - self.weights[:, None]
        """(n_states, n_columns): each state's rows' +1 or -1 for each class, added up."""
        self.asked, self._of_asked = np.unique(of_row[self.rows], return_inverse=True)

    def by_label_set(self, scores: Matrix) -> list[Matrix]:
        """(n_asked, n_columns) to one (n_rows, n_classes) for each label set."""
        return np.split(
            scores[self._of_asked], np.cumsum([len(classes) for classes in self.classes])[:-1], axis=1
        )

    def decide(self, scores: Matrix) -> list[Labels]:
        """The class of each of `rows`. Rounding leaves an exact tie to the first class, not to noise."""
        parts = self.by_label_set(scores.round(9))
        return [classes[part.argmax(axis=1)] for classes, part in zip(self.classes, parts, strict=True)]


class Ridge:
    """Of one layer's distinct states, (n_states, width). Not for use by several threads."""

    def __init__(self, states: Matrix, of_row: Rows) -> None:
        varying = states.max(axis=0) > states.min(axis=0)
        # Any shift gives the same fit; this one keeps rounding small. The last column is the intercept's.
        self._x = np.ones((len(states), varying.sum() + 1))
        kept = states if varying.all() else states[:, varying]
        np.subtract(kept, kept.mean(axis=0), out=self._x[:, :-1])
        self._all = np.bincount(of_row).astype(float)
        self._last: tuple[Matrix, Matrix] | None = None

    def scores(self, problem: Problem) -> Matrix:
        """The decision function, (n_asked, n_columns)."""
        if np.count_nonzero(problem.weights) >= self._x.shape[1]:
            gram, n = self._gram(problem.weights), problem.weights.sum()
            variance = gram.diagonal()[:-1] / n - (gram[-1, :-1] / n) ** 2
            # A column that barely varies in training is lost in the difference of two Gram matrices.
            if (variance > 1e-6 * self._whole.diagonal()[:-1] / n).all():
                penalty = ALPHA * np.append(variance, 0)
                return self._x[problem.asked] @ _solve(gram.copy(), penalty, self._x.T @ problem.targets)
        return self._from_rows(problem)

    def _from_rows(self, problem: Problem) -> Matrix:
        used = problem.weights.nonzero()[0]
        weights, n = problem.weights[used], problem.weights.sum()
        root = np.sqrt(weights)[:, None]
        x = self._x[used, :-1]
        mean = weights @ x / n
        x -= mean
        x *= root
        spread = np.sqrt(np.einsum("ij,ij->j", x, x) / n)
        spread[spread <= n * np.finfo(float).eps * np.abs(mean)] = np.inf  # Constant in training.
        x /= spread
        intercept = problem.targets.sum(axis=0) / n
        y = problem.targets[used] / root - root * intercept
        dual = len(x) < x.shape[1]
        coefficients = x.T @ _solve(x @ x.T, ALPHA, y) if dual else _solve(x.T @ x, ALPHA, x.T @ y)
        coefficients /= spread[:, None]
        return self._x[problem.asked, :-1] @ coefficients + (intercept - mean @ coefficients)

    @cached_property
    def _whole(self) -> Matrix:
        return self._weighted(self._all)

    def _gram(self, weights: Matrix) -> Matrix:
        known = [(self._all, self._whole), *([self._last] if self._last else [])]
        start, gram = min(known, key=lambda pair: np.count_nonzero(pair[0] != weights))
        if (start > weights).any():
            gram = gram - self._weighted(start - weights)
        if (start < weights).any():
            gram = gram + self._weighted(weights - start)
        self._last = weights, gram
        return gram

    def _weighted(self, weights: Matrix) -> Matrix:
        """The Gram matrix of the states whose weight is positive."""
        x = self._x[weights > 0]
        x *= np.sqrt(weights[weights > 0])[:, None]
        return x.T @ x


def _solve(gram: Matrix, penalty: Matrix | float, right: Matrix) -> Matrix:
    """Overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += penalty
    return cho_solve((np.linalg.cholesky(gram).T, False), right, check_finite=False)
