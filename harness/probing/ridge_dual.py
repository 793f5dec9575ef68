"""Many ridge problems in the dual form, solved side by side by preconditioned conjugate gradients.

SciPy's `cg` takes one system at a time, and a product with one vector runs at a small share of the speed of a
product with many.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from harness.probing.ridge import Matrix, Problem

Operator = Callable[[Matrix], Matrix]
"""A linear map of each row of (n_outputs, n_states), where the problems' outputs are stacked."""


def solve_dual(
    problems: Sequence[Problem],
    kernel: Operator,
    rough_inverse: Operator,
    *,
    tolerance: float,
    most_steps: int,
) -> dict[Problem, Matrix]:
    """Each problem's fit at its asked states. One that does not converge is left out.

    `rough_inverse` approximates the inverse of the training states' kernel plus `alpha / weights`. The steps
    bring every residual under `tolerance`. A fit has converged if, computed afresh, none is 100 times that.
    """
    counts = [len(one.targets) for one in problems]
    weights = np.repeat([one.weights for one in problems], counts, axis=0)
    trained, shares = (weights > 0).astype(float), weights / weights.sum(axis=1, keepdims=True)
    inverse = np.divide(1, weights, out=np.zeros_like(weights), where=weights > 0)
    penalties = np.repeat([one.alpha for one in problems], counts)[:, None] * inverse
    right = np.vstack([one.targets for one in problems]) * inverse

    def predict(dual: Matrix) -> Matrix:
        fit = np.ascontiguousarray(kernel(dual))
        return fit - np.vecdot(fit, shares)[:, None]

    def precondition(residual: Matrix) -> Matrix:
        dual = trained * rough_inverse(residual)
        return dual - shares * dual.sum(axis=1, keepdims=True)  # With an intercept, the duals add up to 0.

    dual = _conjugate_gradients(
        lambda dual: trained * predict(dual) + penalties * dual, precondition, right, tolerance, most_steps
    )
    fit = predict(dual)
    residual = right - trained * fit - penalties * dual
    fit += (
        residual  # A training state's fit is then its target less its penalty, which keeps near-ties apart.
    )
    return {
        one: fit[own, one.asked]
        for one, own in places(problems).items()
        if abs(residual[own]).max(initial=0) <= 100 * tolerance
    }


def places(problems: Sequence[Problem]) -> dict[Problem, slice]:
    """Where each problem's outputs are, when all are stacked."""
    bounds = pairwise(accumulate((len(one.targets) for one in problems), initial=0))
    return {one: slice(*own) for one, own in zip(problems, bounds, strict=True)}


def nearly_equal(problems: Sequence[Problem], apart: float) -> list[list[Problem]]:
    """Runs of problems that can share a preconditioner, as a fold's tasks often can.

    They have one penalty, and their weights differ in at most the share `apart` of the training states.
    """
    groups: list[list[Problem]] = []
    for one in problems:
        first = groups[-1][0] if groups else one
        differing = np.count_nonzero(first.weights != one.weights)
        if not groups or first.alpha != one.alpha or differing > apart * len(first.trained):
            groups.append([])
        groups[-1].append(one)
    return groups


def _conjugate_gradients(
    multiply: Operator, precondition: Operator, right: Matrix, tolerance: float, most_steps: int
) -> Matrix:
    """The solution for each row of `right`. Each is its own system, with its own step sizes."""
    solution, direction, residual = np.zeros_like(right), np.zeros_like(right), right.copy()
    before = np.zeros(len(right))
    for _ in range(most_steps):
        unsolved = abs(residual).max(axis=1) > tolerance
        if not unsolved.any():
            break
        rough = precondition(residual)
        now = np.vecdot(residual, rough)
        direction *= _ratio(now, before, unsolved)
        direction += rough
        image = multiply(direction)
        step = _ratio(now, np.vecdot(direction, image), unsolved)
        solution += step * direction
        residual -= step * image
        before = now
    return solution


def _ratio(above: NDArray, below: NDArray, wanted: NDArray[np.bool_]) -> Matrix:
    """A column of quotients; 0 where one is not wanted or not defined."""
    return np.divide(above, below, out=np.zeros_like(above), where=wanted & (below > 0))[:, None]
