"""One model's probes on one data set, and any score or difference of theirs with its interval."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from harness.digests import digest
from harness.errors import InputError, NotApplicable
from harness.machine import Machine
from harness.probing import baselines, metrics
from harness.probing.bundle_checks import faults
from harness.probing.design import Design, Labels
from harness.probing.fits import REAL, Fit, fit_all, fit_of
from harness.probing.interfaces import States
from harness.probing.options import BASELINES, RANDOM, SURFACE
from harness.probing.probes import Prober
from harness.probing.splits import N_FOLDS, column_of, group_keys
from harness.progress import progress
from harness.stats.bootstrap import Bootstrap
from harness.stats.estimates import Estimate
from harness.store.analyses import Arrays, cached
from harness.store.bundles import Bundle, Targets
from harness.store.shelves import Store

Side = tuple[str, str]
"""An interface or a baseline, and a split."""


class Analysis:
    def __init__(
        self, name: str, design: Design, extract: Callable[[Targets], Bundle], store: Store, machine: Machine
    ) -> None:
        self.design, self.machine = design, machine
        self._name, self._extract, self._store = name, extract, store
        self._bootstraps: dict[str, Bootstrap] = {}
        self._resampled: dict[tuple[Side, str, str, str], Mapping[str, NDArray]] = {}

    @cached_property
    def bundle(self) -> Bundle:
        return self._extract(self.design.targets)

    @cached_property
    def bundle_faults(self) -> list[str]:
        return faults(self.bundle, self.design.targets)

    @property
    def fitted(self) -> bool:
        return "_fits" in vars(self)

    def states(self, interface: str) -> States:
        """Analysis starts only on a bundle that has passed its checks."""
        self.design.require(interface=interface)
        if self.bundle_faults:
            raise InputError(
                f"The bundle is not analysed: {self.bundle_faults[0]}. "
                f"Delete {self.bundle.shelf.path} and run again."
            )
        return States(self.bundle, self.design.interfaces[interface])

    def fit(self, interface: str, task: str, split: str, kind: str = REAL) -> Fit:
        self.design.require(interface=interface, task=task, split=split)
        return fit_of(self._fits[interface], split, task, kind)

    def outcome(self, subject: str, task: str, split: str, kind: str = REAL) -> tuple[Labels, Labels]:
        """Gold and predicted classes of every row, for an interface or a baseline."""
        if subject not in BASELINES:
            fit = self.fit(subject, task, split, kind)
            return fit.gold, fit.predicted
        self.design.require(task=task, split=split)
        if subject not in self.baselines:
            raise NotApplicable(f"the data has no {subject}")
        return self.design.tasks[task].labels, self._baselines[f"{split}/{task}/{subject}"]

    @cached_property
    def baselines(self) -> list[str]:
        return [name for name in BASELINES if any(key.endswith(f"/{name}") for key in self._baselines)]

    def fold_counts(self, subject: str, task: str, split: str, kind: str = REAL) -> metrics.Counts:
        """(n_folds, 3, n_classes)"""
        gold, predicted = self.outcome(subject, task, split, kind)
        tested = [fold.test[gold[fold.test] >= 0] for fold in self.design.splits[split]]
        return np.array(
            [
                metrics.count(gold[rows], predicted[rows], len(self.design.tasks[task].classes))
                for rows in tested
            ]
        )

    def score(
        self, subject: str, task: str, split: str, *, metric: str = "macro_f1", kind: str = REAL
    ) -> Estimate:
        """The mean over folds. Like every interval here, its own is conditional on the fitted probes."""
        unit = self.unit(split)
        return self.bootstrap(unit).estimate(self.resample((subject, split), task, kind, unit)[metric])

    def difference(
        self, one: Side, other: Side, task: str, *, metric: str = "macro_f1", other_kind: str = REAL
    ) -> Estimate:
        """`one` minus `other`, with the same weights on both sides."""
        unit = self.unit(one[1], other[1])
        first, second = self.resample(one, task, REAL, unit), self.resample(other, task, other_kind, unit)
        return self.bootstrap(unit).estimate(first[metric] - second[metric])

    def unit(self, *splits: str) -> str:
        """The column that is resampled: a held-out root or the like where there is one, else the lemma."""
        held_out = [column_of(split) for split in splits if split not in (RANDOM, SURFACE)]
        return max(held_out, key=lambda column: column != "lemma", default="lemma")

    def clusters(self, unit: str) -> NDArray:
        """Of each row. Rows without a key are still not independent when they are the same word."""
        return np.asarray(group_keys(self.design.words, unit, self.design.keys("surface")))

    def bootstrap(self, unit: str) -> Bootstrap:
        """Its weights depend on the data alone, so two models' resamples are paired."""
        if unit not in self._bootstraps:
            self._bootstraps[unit] = Bootstrap(self.clusters(unit))
        return self._bootstraps[unit]

    def resample(self, side: Side, task: str, kind: str, unit: str) -> Mapping[str, NDArray]:
        """Each metric's mean over folds, (1 + resamples,): as observed, then under each resample."""
        key = side, task, kind, unit
        if key not in self._resampled:
            gold, predicted = self.outcome(side[0], task, side[1], kind)
            rows = (gold >= 0).nonzero()[0]
            folds, gold, predicted = self.design.fold_of(side[1])[rows], gold[rows], predicted[rows]
            each = np.zeros((len(self.design.words), N_FOLDS, 3, len(self.design.tasks[task].classes)), bool)
            each[rows, folds, 0, gold], each[rows, folds, 1, gold], each[rows, folds, 2, predicted] = (
                gold == predicted,
                True,
                True,
            )
            counts = self.bootstrap(unit).sums(each)
            self._resampled[key] = {
                "macro_f1": metrics.macro_f1(counts).mean(axis=1),
                "accuracy": metrics.accuracy(counts).mean(axis=1),
            }
        return self._resampled[key]

    @cached_property
    def _inputs(self) -> str:
        design = self.design
        labels = {name: task.labels.tolist() for name, task in design.tasks.items()}
        return digest([labels, design.folds_checksum, design.keys("surface"), design.keys("pattern")])

    @cached_property
    def _baselines(self) -> Arrays:
        return cached(
            self._store, self._inputs, partial(baselines.predict_all, self.design, self.machine.cores())
        )

    @cached_property
    def _fits(self) -> dict[str, Arrays]:
        states = {name: self.states(name) for name in self.design.interfaces}
        fits = {}
        with progress(f"{self._name}: fitting probes", len(states) * self.bundle.n_blocks, "layers") as bar:
            for name, interface in self.design.interfaces.items():
                inputs = [self._inputs, self.bundle.checksum, interface.prompt, interface.site]
                fits[name] = cached(self._store, inputs, partial(self._fit, states[name], bar.update))
        return fits

    def _fit(self, states: States, tick: Callable[[], object]) -> Arrays:
        with self.machine.turn(self.machine.gpus() or ["cpu"]) as device:
            if device == "cpu":
                return fit_all(self.design, Prober(states, self.machine.cores(), tick))
            from harness.probing.torch_ridge import TorchRidge

            # Two lanes: one reads its layer while the other has the GPU.
            return fit_all(self.design, Prober(states, 2, tick, partial(TorchRidge, device=device)))
