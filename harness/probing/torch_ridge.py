"""The same ridge, with its matrices on a GPU."""

import threading
from functools import cache

import torch
from numpy.typing import NDArray
from torch import Tensor

from harness.probing.ridge import Matrix
from harness.probing.ridge_solver import Ridge
from harness.probing.splits import Rows

_FIRST_CALL = threading.Lock()


class TorchRidge(Ridge):
    """`Ridge`, with its products and factorizations done by torch on `device`."""

    def __init__(self, states: Matrix, of_row: Rows, *, device: str) -> None:
        self._device = device
        with _FIRST_CALL:
            _load_linear_algebra(device)
        super().__init__(states, of_row)

    def _put(self, array: NDArray) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _get(self, matrix: Tensor) -> Matrix:
        return matrix.cpu().numpy()

    def _columns(self, matrix: Tensor, columns: Rows) -> Tensor:
        return matrix[:, columns]

    def _cholesky(self, matrix: Tensor) -> Tensor:
        return torch.linalg.cholesky(matrix)

    def _solve(self, factor: Tensor, right: Tensor) -> Tensor:
        return torch.cholesky_solve(right.T, factor).T


@cache
def _load_linear_algebra(device: str) -> None:
    """torch loads its CUDA solvers at the first call, and fails if two threads make that call at once."""
    one = torch.ones(1, 1, dtype=torch.float64, device=device)
    torch.cholesky_solve(one, torch.linalg.cholesky(one))
