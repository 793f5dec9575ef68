"""The probing protocol: fit every block on train, choose one on development, refit it, and test once."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from harness.core.grouping import by_key
from harness.probing import metrics
from harness.probing.design import Labels, labelled
from harness.probing.interfaces import States
from harness.probing.ridge import ALPHA, Decisions, Matrix, Problem
from harness.probing.ridge_solver import Ridge
from harness.probing.splits import Fold, Rows
from harness.runtime.threads import in_order

_MEMORY = 2 << 30
"""Bytes, for all the layers that are being fitted at one time."""

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True, kw_only=True)
class FoldLabels:
    """One job for a `Prober`: a label set on a fold."""

    fold: Fold
    labels: Labels


def choose_layer(curve: NDArray[np.float64]) -> int:
    """The best block of an (n_blocks, 2) curve: by development accuracy, then macro-F1, then the lower."""
    return 1 + max(range(len(curve)), key=lambda block: (*curve[block].round(12), -block))


class Prober:
    """Fits probes on every layer of one interface's states."""

    def __init__(
        self,
        states: States,
        cores: int,
        tick: Callable[[], object] = lambda: None,
        ridge: Callable[[Matrix, Rows], Ridge] = Ridge,
        alpha: float = ALPHA,
        balanced: bool = False,
    ) -> None:
        """`tick` is called when a layer's development scores are done."""
        self._states, self._cores, self._tick, self._ridge = states, cores, tick, ridge
        self._alpha, self._balanced = alpha, balanced

    def curves(self, jobs: Sequence[FoldLabels]) -> NDArray[np.float64]:
        """(n_jobs, n_blocks, 2): development accuracy and macro-F1 of every block, fitted on train."""
        return self._curves(jobs, range(1, self._states.n_layers + 1))

    def embedding(self, jobs: Sequence[FoldLabels]) -> NDArray[np.float64]:
        """(n_jobs, 2): the same scores for the embedding layer, which is shown but never chosen."""
        return self._curves(jobs, [0])[:, 0]

    def _curves(self, jobs: Sequence[FoldLabels], layers: Sequence[int]) -> NDArray[np.float64]:
        problems = self._problems(dict(enumerate(jobs)), final=False)
        gold = [job.labels[labelled(job.fold.development, job.labels)] for job in jobs]
        n_classes = 1 + max(int(job.labels.max()) for job in jobs)

        def one_layer(ridge: Ridge, layer: int) -> list[metrics.Counts]:
            made = _decisions(ridge, problems)
            if layer:
                self._tick()
            return [metrics.count(own, made[number].predicted, n_classes) for number, own in enumerate(gold)]

        counts = np.stack(list(self._over(layers, one_layer)), axis=1)
        return np.stack([metrics.accuracy(counts), metrics.macro_f1(counts)], axis=2)

    def test(self, jobs: Sequence[FoldLabels], layers: Sequence[int]) -> list[Decisions]:
        """For each job, its layer refitted on train and development, and asked about labelled test rows."""
        at_layer = by_key(zip(layers, enumerate(jobs), strict=True))

        def one_layer(ridge: Ridge, layer: int) -> dict[int, Decisions]:
            return _decisions(ridge, self._problems(dict(at_layer[layer]), final=True))

        # The busiest layers go first, so that the lanes end together.
        found = ChainMap(*self._over(sorted(at_layer, key=lambda layer: -len(at_layer[layer])), one_layer))
        return [found[number] for number in range(len(jobs))]

    def _problems(self, jobs: Mapping[int, FoldLabels], *, final: bool) -> dict[Problem, list[int]]:
        """One problem for the jobs on a fold that label and weigh the same rows, with those jobs' numbers."""
        rows = (
            (id(job.fold), (job.labels if self._balanced else job.labels < 0).tobytes())
            for job in jobs.values()
        )
        problems = {}
        for numbers in by_key(zip(rows, jobs, strict=True)).values():
            fold, label_sets = jobs[numbers[0]].fold, [jobs[number].labels for number in numbers]
            parts = (fold.fitted, fold.test) if final else (fold.train, fold.development)
            problems[Problem(self._states.of_row, label_sets, *parts, self._alpha, self._balanced)] = numbers
        return problems

    def _over(self, layers: Sequence[int], work: Callable[[Ridge, int], Result]) -> Iterator[Result]:
        """`work` on layers side by side, as memory allows: matrices this small spread badly over cores."""
        states = self._states
        n, width = int(states.of_row.max()) + 1, states.width
        one_layer = 8 * (4 * n * width + 5 * min(n, width) ** 2)
        lanes = max(1, min(self._cores, len(layers), _MEMORY // one_layer))
        with threadpool_limits(self._cores // lanes, "blas"):
            yield from in_order(
                lambda layer: work(self._ridge(states.at(layer), states.of_row), layer), layers, lanes
            )


def _decisions(ridge: Ridge, problems: Mapping[Problem, list[int]]) -> dict[int, Decisions]:
    """The decisions of each job, by its number."""
    return dict(zip(chain(*problems.values()), chain(*ridge.decisions(list(problems))), strict=True))
