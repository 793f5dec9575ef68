"""The same ridge, with its matrices on a GPU."""

import torch
from numpy.typing import NDArray
from torch import Tensor

from harness.probing.ridge import Matrix, Ridge
from harness.probing.splits import Rows


class TorchRidge(Ridge):
    def __init__(self, states: Matrix, of_row: Rows, *, device: str) -> None:
        self._device = device
        super().__init__(states, of_row)

    def _put(self, array: NDArray) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _get(self, matrix: Tensor) -> Matrix:
        return matrix.cpu().numpy()

    def _solve(self, matrix: Tensor, right: Tensor) -> Tensor:
        return torch.cholesky_solve(right, torch.linalg.cholesky(matrix))
