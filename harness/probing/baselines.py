"""Rivals that need no model, on the same folds. Each learns from train and development."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from harness.machine import in_order
from harness.probing.design import Design, Labels, labelled
from harness.probing.ridge import ALPHA, Matrix, Problem
from harness.probing.splits import Fold, Rows

Baseline = Callable[[Labels, Fold], Labels]
"""Gives a class for each labelled test row."""


def predict_all(design: Design, cores: int) -> dict[str, NDArray]:
    """By "split/task/baseline": each row's prediction in the fold that tests it."""
    surfaces, patterns = design.keys("surface"), design.keys("pattern")
    baselines: dict[str, Baseline] = {
        "majority": majority,
        "lookup": partial(lookup, _codes(surfaces)),
        "char-ngram": Spelling(surfaces),
    }
    if any(patterns):
        baselines["pattern"] = partial(lookup, _codes(patterns))

    def over_folds(cell: tuple[str, str, str]) -> Labels:
        baseline, split, task = cell
        labels, predicted = design.tasks[task].labels, np.full(len(design.words), -1)
        for fold in design.splits[split]:
            predicted[labelled(fold.test, labels)] = baselines[baseline](labels, fold)
        return predicted

    cells = list(product(baselines, design.splits, design.tasks))
    with threadpool_limits(1, "blas"):
        predictions = list(in_order(over_folds, cells, cores))
    return {
        f"{split}/{task}/{name}": own for (name, split, task), own in zip(cells, predictions, strict=True)
    }


def majority(labels: Labels, fold: Fold) -> Labels:
    commonest = np.bincount(labels[labelled(fold.fitted, labels)]).argmax()
    return np.full(len(labelled(fold.test, labels)), commonest)


def lookup(keys: Rows, labels: Labels, fold: Fold) -> Labels:
    """The commonest training label of the row's key; the majority class where training lacks that key."""
    train, test = labelled(fold.fitted, labels), labelled(fold.test, labels)
    train = train[keys[train] >= 0]
    votes = np.zeros((keys.max() + 2, labels.max() + 1))
    np.add.at(votes, (keys[train], labels[train]), 1)
    own = votes[keys[test]]
    return np.where(own.any(axis=1), own.argmax(axis=1), majority(labels, fold))


class Spelling:
    """Ridge on the counts of a word's character 1- to 4-grams, with its edges marked.

    An n-gram that training lacks gets no weight, so listing all words' n-grams leaks nothing.
    """

    def __init__(self, surfaces: Sequence[str]) -> None:
        words, self._of_row = np.unique(surfaces, return_inverse=True)
        self._grams = csr_array(
            CountVectorizer(
                analyzer="char_wb", ngram_range=(1, 4), lowercase=False, dtype=float
            ).fit_transform(words)
        )

    def __call__(self, labels: Labels, fold: Fold) -> Labels:
        problem = Problem(self._of_row, [labels], fold.fitted, fold.test)
        used, root, intercept, y = problem.centred()
        x, n = csr_array(self._grams[used] * root), problem.weights.sum()
        transposed = x.T.tocsr()

        def centred(operator: Callable[[Matrix], Matrix]) -> LinearOperator:
            """The n-grams stay sparse: centring them is taking out the direction `root`."""

            def apply(flat: NDArray) -> NDArray:
                result = operator(flat.reshape(y.shape))
                return (result - root * (root.T @ result / n)).ravel()

            return LinearOperator((y.size, y.size), apply, dtype=float)

        kernel = centred(lambda dual: x @ (transposed @ dual) + ALPHA * dual)
        dual, _ = cg(kernel, y.ravel(), rtol=1e-6, M=centred(_rough_inverse(x)))
        coefficients = transposed @ dual.reshape(y.shape)
        shift = intercept - (root.T @ x @ coefficients / n)
        return problem.decide(self._grams[problem.asked] @ coefficients + shift)[0]


def _rough_inverse(x: csr_array) -> Callable[[Matrix], Matrix]:
    """Of `x @ x.T + ALPHA`: exact in the commonest n-grams, which would otherwise slow the solver as the data
    grows, and diagonal in the rest (Woodbury's identity).
    """
    by_mass, count = np.argsort(-(x * x).sum(axis=0)), 7 * isqrt(x.shape[0])
    common, rare = x[:, by_mass[:count]], x[:, by_mass[count:]]
    diagonal = ALPHA + (rare * rare).sum(axis=1)[:, None] / 2
    scaled = csr_array(common / diagonal)
    transposed = scaled.T.tocsr()
    inner = np.linalg.inv((transposed @ common).toarray() + np.eye(common.shape[1]))
    return lambda right: right / diagonal - scaled @ (inner @ (transposed @ right))


def _codes(values: Sequence[str]) -> Rows:
    """A number for each distinct value; -1 for the empty one."""
    return np.where(np.array(values) == "", -1, np.unique(values, return_inverse=True)[1])
