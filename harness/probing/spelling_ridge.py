"""A ridge on the spelling of words: on their character n-grams, or on their letters' places."""

from collections.abc import Sequence
from functools import cached_property
from math import isqrt

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse import block_diag, csc_array, csr_array, diags_array, hstack
from sklearn.feature_extraction.text import CountVectorizer

from harness.probing.ridge import Decisions, Matrix, Problem
from harness.probing.ridge_dual import Operator, nearly_equal, solve_dual

BY_POSITION = 0
"""In place of an n-gram's length: the features are the letters at each place in the word."""
_TOLERANCE = 1e-6
_APART = 0.1
"""Problems share a preconditioner if their weights differ in no more than this share of the rows."""
_FEW_ROWS = 500
"""Up to this many rows, one output is solved faster by a factorization than by steps."""
_MOST_COMMON = 4000
"""The most n-grams in a preconditioner, which holds a dense matrix of their products."""


class Spelling:
    """The solver for the counts of each field's character n-grams, with the edges of words marked.

    An n-gram that training lacks gets no weight, so listing all words' n-grams leaks nothing. No n-gram spans
    two words, so the counts are kept as a product: of each row's words, and of each word's n-grams. For
    sentences, the two hold a sixth as many numbers.
    """

    def __init__(self, fields: Sequence[Sequence[str]], longest: int) -> None:
        """`fields` is (n_fields, n_rows)."""
        texts, of_text = zip(*(np.unique(field, return_inverse=True) for field in fields), strict=True)
        distinct, self.of_row = np.unique(np.stack(of_text, axis=1), axis=0, return_inverse=True)
        words, grams = zip(*(_counted(own, longest) for own in texts), strict=True)
        self._words = csr_array(hstack([own[rows] for own, rows in zip(words, distinct.T, strict=True)]))
        self._grams = csr_array(block_diag(grams))

    @cached_property
    def counts(self) -> csr_array:
        """(n_distinct, n_features), to be indexed by `of_row`."""
        return (self._words @ self._grams).sorted_indices()

    @cached_property
    def _merged(self) -> csr_array:
        """Each word's features. Any k that are equal become one, √k times as large, for the same fit."""
        fingerprints = np.random.default_rng(0).random(self._grams.shape[0]) @ self._grams
        _, first, repeats = np.unique(fingerprints, return_index=True, return_counts=True)
        order = first.argsort()
        return csr_array(self._grams[:, first[order]] * np.sqrt(repeats[order]))

    def decisions(self, problems: Sequence[Problem]) -> list[list[Decisions]]:
        """For each problem, the decisions of each of its label sets."""
        fitted: dict[Problem, Matrix] = {}
        for group in nearly_equal(problems, _APART):
            fitted |= self._fit(group)
        if len(fitted) < len(problems):
            raise ArithmeticError("the ridge on spelling did not converge")
        return [one.decisions(fitted[one]) for one in problems]

    def _fit(self, problems: list[Problem]) -> dict[Problem, Matrix]:
        weights = np.max([one.weights for one in problems], axis=0)
        needed = weights > 0
        needed[np.concatenate([one.asked for one in problems])] = True
        words = diags_array(needed, dtype=float) @ self._words
        grams = diags_array(words.sum(axis=0) > 0, dtype=float) @ self._merged
        to_features, to_rows = _products(words, grams)
        # A factorization costs the same for any number of outputs, and the steps cost as much again for each.
        few = np.count_nonzero(weights) <= _FEW_ROWS * sum(len(one.targets) for one in problems) ** 0.5
        return solve_dual(
            problems,
            lambda dual: to_rows(to_features(dual)),
            (_exact_inverse if few else _rough_inverse)(words, grams, weights / problems[0].alpha),
            tolerance=_TOLERANCE,
            most_steps=100 + 10 * len(weights),
        )


def _exact_inverse(words: csr_array, grams: csr_array, precisions: Matrix) -> Operator:
    """The inverse of the training rows' penalized kernel."""
    trained = precisions.nonzero()[0]
    x = words[trained] @ grams
    solve = _solver(x, 1 / precisions[trained])

    def apply(right: Matrix) -> Matrix:
        dual = np.zeros_like(right)
        dual[:, trained] = solve(right[:, trained])
        return dual

    return apply


def _rough_inverse(words: csr_array, grams: csr_array, precisions: Matrix) -> Operator:
    """The inverse of the penalized kernel of the commonest features alone, by Woodbury's identity.

    They would slow the solver most, and more so as the data grows.
    """
    x = diags_array(np.sqrt(precisions)) @ words @ grams
    count = min(16 * isqrt(np.count_nonzero(precisions)), _MOST_COMMON)
    common = np.sort(np.argsort(-np.bincount(x.indices, x.data**2, x.shape[1]))[:count])
    solve = _solver(x[:, common].T.tocsr(), 1.0)
    to_features, to_rows = _products(words, grams[:, common])
    return lambda right: precisions * (right - to_rows(solve(to_features(precisions * right))))


def _solver(x: csr_array, penalty: Matrix | float) -> Operator:
    """The inverse of `x @ x.T` with `penalty` added to its diagonal."""
    products = (x @ x.T).toarray()
    products[np.diag_indices(len(products))] += penalty
    factor = np.linalg.cholesky(products.T).T, False
    return lambda right: cho_solve(factor, right.T, check_finite=False).T


def _products(words: csr_array, grams: csr_array) -> tuple[Operator, Operator]:
    """Multiplication of rows by `words @ grams`, and by its transpose. SciPy is fastest column by column."""

    def product(first: csc_array, second: csc_array) -> Operator:
        return lambda rows: (second @ (first @ rows.T)).T

    return product(words.T, grams.T), product(grams.tocsc(), words.tocsc())


def _counted(texts: Sequence[str], longest: int) -> tuple[csr_array, csr_array]:
    """How often each text has each word, and each word each feature. Places count through a whole text."""
    words = CountVectorizer(analyzer=str.split if longest else lambda text: [text], dtype=float)
    features = {"analyzer": "char_wb", "ngram_range": (1, longest)} if longest else {"analyzer": placed}
    grams = CountVectorizer(**features, lowercase=False, dtype=float)
    return csr_array(words.fit_transform(texts)), csr_array(
        grams.fit_transform(words.get_feature_names_out())
    )


def placed(word: str) -> list[str]:
    """A word's length, and each letter with its place from the start, from the end, and from both."""
    n = len(word)
    places = ((f"{i}:", f":{n - i}", f"{i}:{n - i}") for i in range(n))
    return [str(n), *(f"{place} {letter}" for letter, own in zip(word, places, strict=True) for place in own)]
