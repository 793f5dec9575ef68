"""`StandardScaler + RidgeClassifier`, for many label sets and folds on one layer.

The folds of a layer share most of their work:

- With more training states than dimensions, a fold's Gram matrix is a known one, corrected by the states
  that differ.
- With fewer, each fold's own scaling would need its own kernel matrix. One kernel, under the folds' mean
  scaling, preconditions them all instead. The number of steps then depends on how much the scalings differ,
  not on how well the states are conditioned.

A problem that neither serves to full precision is solved alone. All is in float64: in float32, rounding is as
large as the penalty.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrs

from harness.core.grouping import by_key
from harness.probing.ridge import Decisions, Matrix, Problem
from harness.probing.ridge_dual import nearly_equal, places, solve_dual
from harness.probing.splits import Rows

_TOLERANCE = 1e-10
_USUAL_STEPS, _MOST_STEPS = 12, 40
_APART = 0.003
"""Problems share a preconditioner if their weights differ in no more than this share of the states."""
_OUTPUTS = 256
"""So many outputs at a time make a matrix product as fast as it gets."""

Item = TypeVar("Item")
Fitted = dict[Problem, Matrix]
"""For each problem, the fit of its targets at its asked states, (n_outputs, n_rows)."""
Variances = dict[Problem, Matrix]
"""For each problem, the variance of each dimension over its training rows."""


class Ridge:
    """The solver for one layer's distinct states, (n_states, width). Not for use by several threads.

    Its matrices are numpy's. A subclass can keep them elsewhere by overriding the first five methods.
    """

    def __init__(self, states: Matrix, of_row: Rows) -> None:
        sample = states[:: 1 + len(states) // 15]
        varying = (sample != states[0]).any(axis=0)
        varying[~varying] = (states[:, ~varying] != states[0, ~varying]).any(axis=0)
        kept = states if varying.all() else states[:, varying]
        # Any shift gives the same fit. The median keeps rounding small, where the mean follows outliers.
        x = np.empty((len(kept), kept.shape[1] + 1))
        np.subtract(kept, np.median(sample, axis=0)[varying], out=x[:, :-1])
        x[:, -1] = 1  # For the intercept.
        self._x, self._width = self._put(x), kept.shape[1]
        self.of_row, self._all = of_row, np.bincount(of_row).astype(float)
        self._last: tuple[Matrix, Any] | None = None

    def _put(self, array: NDArray) -> Any:
        return array

    def _get(self, matrix: Any) -> Matrix:
        return matrix

    def _columns(self, matrix: Any, columns: Rows) -> Any:
        return matrix.take(columns, axis=1)  # Twice as fast as indexing.

    def _cholesky(self, matrix: Any) -> Any:
        return np.linalg.cholesky(matrix.T)  # SciPy's would hold the GIL.

    def _solve(self, factor: Any, right: Any) -> Any:
        """The solution for each row of `right`. The transposes spare LAPACK a reordering."""
        return dpotrs(factor.T, right.T)[0].T

    def decisions(self, problems: Sequence[Problem]) -> list[list[Decisions]]:
        """For each problem, the decisions of each of its label sets."""
        fitted = {one: np.zeros((len(one.targets), len(one.rows))) for one in problems}
        solvable = [one for one in problems if len(one.targets) and self._width]
        tall = [one for one in solvable if len(one.trained) > self._width]
        wide = [one for one in solvable if len(one.trained) <= self._width]
        shared = self._by_gram(tall) | self._by_kernel(wide)
        fitted |= {one: shared[one] if one in shared else self._alone(one) for one in solvable}
        return [one.decisions(fitted[one]) for one in problems]

    def _alone(self, problem: Problem) -> Matrix:
        """A fit from the problem's own states, scaled."""
        weights, n = problem.weights[problem.trained], problem.weights.sum()
        x, root = self._x[problem.trained, :-1], self._put(np.sqrt(weights))
        y = self._put(problem.targets[:, problem.trained]) / root
        mean = self._put(weights / n) @ x
        x -= mean
        x *= root[:, None]
        spread = ((x * x).sum(0) / n) ** 0.5
        spread[spread <= n * np.finfo(float).eps * abs(mean)] = np.inf  # Constant in training.
        x /= spread
        if len(x) < self._width:
            coefficients = self._solve(self._penalized(x @ x.T, problem.alpha), y) @ x
        else:
            coefficients = self._solve(self._penalized(x.T @ x, problem.alpha), y @ x)
        return self._get((coefficients / spread) @ (self._x[problem.asked, :-1] - mean).T)

    def _penalized(self, matrix: Any, penalty: Any) -> Any:
        """The Cholesky factor of a matrix with `penalty` added to its diagonal."""
        diagonal = np.diag_indices(len(matrix))
        plain = matrix[diagonal]
        matrix[diagonal] = plain + penalty
        factor = self._cholesky(matrix)
        matrix[diagonal] = plain
        return factor

    def _by_gram(self, problems: Sequence[Problem]) -> Fitted:
        """Fits in the primal form, where scaling a dimension only changes its penalty."""
        fitted: Fitted = {}
        for batch in _batches(problems, [len(one.targets) for one in problems], _OUTPUTS):
            # Each problem's right-hand sides, which its solution then replaces.
            coefficients, solved = self._put(np.vstack([one.targets for one in batch])) @ self._x, {}
            for one, own in places(batch).items():
                gram = self._gram(one.weights)
                sums = (self._get(row[:-1]) for row in (gram[-1], gram.diagonal(), self._whole.diagonal()))
                if (variance := _variance(one, *sums)) is not None:
                    factor = self._penalized(gram, self._put(one.alpha * np.append(variance, 0)))
                    coefficients[own], solved[one] = self._solve(factor, coefficients[own]), own
            everywhere = self._get(coefficients @ self._x.T)
            fitted |= {one: everywhere[own, one.asked] for one, own in solved.items()}
        return fitted

    @cached_property
    def _whole(self) -> Any:
        return self._weighted(self._all)

    def _gram(self, weights: Matrix) -> Any:
        known = [(self._all, self._whole), *([self._last] if self._last else [])]
        start, gram = min(known, key=lambda pair: np.count_nonzero(pair[0] != weights))
        if (start > weights).any():
            gram = gram - self._weighted(start - weights)
        if (start < weights).any():
            gram = gram + self._weighted(weights - start)
        self._last = weights, gram
        return gram

    def _weighted(self, weights: Matrix) -> Any:
        """The Gram matrix of the states whose weight is positive."""
        used = (weights > 0).nonzero()[0]
        x = self._x[used]
        x *= self._put(np.sqrt(weights[used])[:, None])
        return x.T @ x

    def _by_kernel(self, problems: Sequence[Problem]) -> Fitted:
        """Fits in the dual form, from one kernel, where that takes less arithmetic than a kernel each."""
        n_states, used = len(self._all), np.flatnonzero(sum(one.weights for one in problems))
        steps = 4 * _USUAL_STEPS * n_states * sum(len(one.targets) for one in problems)
        if len(used) ** 2 + steps >= sum(len(one.trained) ** 2 for one in problems):
            return {}
        if not (variances := self._variances(problems)):
            return {}
        # A heavy constant dimension stands in for the intercept, which has no penalty.
        precisions = np.append(np.mean([1 / own for own in variances.values()], axis=0), self._width)
        x = self._x[used]
        x[:, :-1] -= x[:, :-1].mean(0)
        x *= self._put(np.sqrt(precisions))
        kernel = x @ x.T
        del x
        fitted: Fitted = {}
        groups = nearly_equal(list(variances), _APART)
        sizes = [len(group[0].trained) ** 2 for group in groups]
        for batch in _batches(groups, sizes, 3 * n_states * self._width):
            fitted |= self._iterated(batch, variances, kernel, used)
        return fitted

    def _variances(self, problems: Sequence[Problem]) -> Variances:
        weights, x = self._put(np.array([*(one.weights for one in problems), self._all])), self._x[:, :-1]
        sums, squares = self._get(weights @ x), self._get(weights @ (x * x))
        found = {one: _variance(one, sums[n], squares[n], squares[-1]) for n, one in enumerate(problems)}
        return {one: variance for one, variance in found.items() if variance is not None}

    def _iterated(self, groups: list[list[Problem]], variances: Variances, kernel: Any, used: Rows) -> Fitted:
        """The fits that conjugate gradients reach, with one factorization of `kernel` for each group."""
        problems = [one for group in groups for one in group]
        place, factors = places(problems), []
        each = [np.append(1 / variances[one], 0) for one in problems]
        precisions = self._put(np.repeat(each, [len(one.targets) for one in problems], axis=0))
        for group in groups:
            weights = np.max([one.weights for one in group], axis=0)
            states, outputs = weights.nonzero()[0], slice(place[group[0]].start, place[group[-1]].stop)
            own, penalty = used.searchsorted(states), self._put(group[0].alpha / weights[states])
            factors.append((outputs, states, self._penalized(self._columns(kernel[own], own), penalty)))

        def own_kernel(dual: Matrix) -> Matrix:
            return self._get((self._put(dual) @ self._x * precisions) @ self._x.T)

        def rough_inverse(residual: Matrix) -> Matrix:
            dual = np.zeros_like(residual)
            for outputs, states, factor in factors:
                dual[outputs, states] = self._get(self._solve(factor, self._put(residual[outputs, states])))
            return dual

        return solve_dual(problems, own_kernel, rough_inverse, tolerance=_TOLERANCE, most_steps=_MOST_STEPS)


def _variance(problem: Problem, sums: Matrix, squares: Matrix, all_squares: Matrix) -> Matrix | None:
    """Each dimension's variance in training. None if one barely varies there: a difference would lose it."""
    n = problem.weights.sum()
    variance = squares / n - (sums / n) ** 2
    return variance if (variance > 1e-6 * all_squares / n).all() else None


def _batches(items: Sequence[Item], sizes: Sequence[int], limit: int) -> Iterable[list[Item]]:
    """The items in order, in runs whose sizes add up to about `limit` at most."""
    numbers = (np.cumsum(sizes) - 1) // limit
    return by_key(zip(numbers.tolist(), items, strict=True)).values()
