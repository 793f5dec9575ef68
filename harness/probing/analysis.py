"""One model's probes on one data set, and any score or difference of theirs with its interval."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from harness.core.digests import digest
from harness.core.errors import InputError, NotApplicable
from harness.probing import baselines, intervals, metrics
from harness.probing.bundle_checks import faults
from harness.probing.design import Design, Labels, labelled
from harness.probing.fits import REAL, Fit, fit_all, fit_of
from harness.probing.interfaces import States
from harness.probing.intervals import Predictions, Resampled
from harness.probing.options import BASELINES, RANDOM, SURFACE
from harness.probing.probes import Prober
from harness.probing.splits import column_of
from harness.runtime.machine import Machine
from harness.runtime.progress import progress
from harness.stats.bootstrap import Bootstrap
from harness.stats.estimates import Estimate
from harness.store.analyses import Arrays, cached
from harness.store.bundles import Bundle, Targets
from harness.store.models import Store

Side = tuple[str, str]
"""An interface or a baseline, and a split."""
CHANCE = "(chance)"
"""The best constant guess on the test rows. Among balanced classes, training's majority does worse."""


class Analysis:
    def __init__(
        self, name: str, design: Design, extract: Callable[[Targets], Bundle], store: Store, machine: Machine
    ) -> None:
        self._asked, self.machine = design, machine
        self._name, self._extract, self._store = name, extract, store
        self._bootstraps: dict[str, Bootstrap] = {}
        self._resampled: dict[tuple[Side, str, str, str], Mapping[str, Resampled]] = {}
        self._estimates: dict[tuple[Side, Side, str, str, str], Estimate] = {}

    @cached_property
    def design(self) -> Design:
        """Without the words that the model's tokenizer cannot read."""
        return self._asked.without(self._asked.unknown_in(self.bundle))

    @cached_property
    def bundle(self) -> Bundle:
        return self._extract(self._asked.targets)

    def without(self, rows: Collection[int]) -> "Analysis":
        """The same states and folds, with these rows out of every task too."""
        if self.design.unknown >= set(rows):
            return self
        return Analysis(
            self._name, self.design.without(rows), lambda _: self.bundle, self._store, self.machine
        )

    @cached_property
    def model_free(self) -> "Analysis":
        """For baselines on all the words, which are the same for every model and need none."""
        if "design" in vars(self) and self.design is self._asked:
            return self
        whole = Analysis(self._name, self._asked, self._extract, self._store, self.machine)
        whole.design = self._asked
        return whole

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
                f"Delete {self.bundle.model.path} and run again."
            )
        return States(self.bundle, self.design.interfaces[interface])

    def fit(self, interface: str, task: str, split: str, kind: str = REAL) -> Fit:
        self.design.require(interface=interface, task=task, split=split)
        return fit_of(self._fits[interface], split, task, kind)

    def outcome(self, subject: str, task: str, split: str, kind: str = REAL) -> tuple[Labels, Labels]:
        """Gold and predicted classes of every row, for an interface or a baseline."""
        made = self._predictions(subject, task, split, kind)
        return made.gold, made.predicted

    def _predictions(self, subject: str, task: str, split: str, kind: str) -> Predictions:
        self.design.require(task=task, split=split)
        key, scores = f"{split}/{task}/{subject}", None
        if subject == CHANCE:
            gold = self.design.tasks[task].labels
            predicted = np.full_like(gold, np.bincount(gold[gold >= 0]).argmax())
        elif subject in self.design.axes.interfaces or subject not in self._baseline_names:
            fit = self.fit(subject, task, split, kind)
            gold, predicted, scores = fit.gold, fit.predicted, fit.scores
        elif key in self._baselines:
            gold, predicted = self.design.tasks[task].labels, self._baselines[key].astype(np.intp)
            scores = self._baselines.get(f"{key}/scores")
        else:
            raise NotApplicable(f"the data has no {subject}, or it shows the label of {task}")
        fold, classes = self.design.fold_of(split), self.design.tasks[task].classes
        return Predictions(gold=gold, predicted=predicted, fold=fold, classes=classes, scores=scores)

    @cached_property
    def _rivals_of(self) -> dict[str, list[baselines.Rival]]:
        return {name: baselines.spelling_rivals(self.design, name) for name in self.design.interfaces}

    @cached_property
    def rivals(self) -> list[baselines.Rival]:
        """Every baseline that is a ridge on spelling."""
        return list(dict.fromkeys(rival for own in self._rivals_of.values() for rival in own))

    def spelling_rivals(self, interface: str) -> list[str]:
        """The baselines that read the spelling of what the interface sees. The first reads all of it."""
        self.design.require(interface=interface)
        return [rival.name for rival in self._rivals_of[interface]]

    def lookups(self, interface: str) -> list[str]:
        """The baselines that look up a field that the interface sees."""
        return ["pattern", "lookup"] if "pattern" in self._rivals_of[interface][0].fields else ["lookup"]

    @cached_property
    def _baseline_names(self) -> list[str]:
        return list(dict.fromkeys([*BASELINES, *(rival.name for rival in self.rivals)]))

    def baseline_cells(self) -> list[tuple[str, str, str]]:
        """Every baseline, task and split that are run together."""
        cells = product(self._baseline_names, self.design.tasks, self.design.splits)
        return [
            (name, task, split) for name, task, split in cells if f"{split}/{task}/{name}" in self._baselines
        ]

    @cached_property
    def pooled_tasks(self) -> list[str]:
        """Those with a class that some fold lacks. A mean over folds would reward never predicting it."""
        design = self.design
        return [
            name
            for name, task in design.tasks.items()
            if any(
                len(np.unique(task.labels[labelled(fold.test, task.labels)])) < len(task.classes)
                for split, folds in design.splits.items()
                if design.has(task=name, split=split)
                for fold in folds
            )
        ]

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
        """The mean over folds; for macro-F1 of one of `pooled_tasks`, that of all its predictions."""
        own = self if subject in self._asked.axes.interfaces else self.model_free
        return own.resample((subject, split), task, kind, self.unit(split))[metric].estimate()

    def difference(
        self, one: Side, other: Side, task: str, *, metric: str = "macro_f1", other_kind: str = REAL
    ) -> Estimate:
        """`one` minus `other`, with the same weights on both sides."""
        key = one, other, task, metric, other_kind
        if key not in self._estimates:
            unit = self.unit(one[1], other[1])
            first, second = self.resample(one, task, REAL, unit), self.resample(other, task, other_kind, unit)
            self._estimates[key] = (first[metric] - second[metric]).estimate()
        return self._estimates[key]

    def unit(self, *splits: str) -> str:
        """The column that is resampled: a held-out root or the like where there is one, else the lemma."""
        held_out = [column_of(split) for split in splits if split not in (RANDOM, SURFACE)]
        return max(held_out, key=lambda column: column != "lemma", default="lemma")

    def clusters(self, unit: str) -> NDArray:
        """Of each row. Rows without a key are still not independent when they are the same word."""
        return np.asarray(self.design.groups(unit))

    def bootstrap(self, unit: str) -> Bootstrap:
        """Its weights depend on the data alone, so two models' resamples are paired."""
        if unit not in self._bootstraps:
            self._bootstraps[unit] = Bootstrap(self.clusters(unit))
        return self._bootstraps[unit]

    def resample(self, side: Side, task: str, kind: str, unit: str) -> Mapping[str, Resampled]:
        """Each metric, as observed and under each resample of `unit`."""
        key = side, task, kind, unit
        if key not in self._resampled:
            made, pooled = self._predictions(side[0], task, side[1], kind), task in self.pooled_tasks
            self._resampled[key] = intervals.resample(made, self.bootstrap(unit), unit, pooled=pooled)
        return self._resampled[key]

    @cached_property
    def _inputs(self) -> str:
        design = self.design
        labels = {name: task.labels.tolist() for name, task in design.tasks.items()}
        return digest([labels, design.folds_checksum, design.keys("surface"), design.keys("pattern")])

    @cached_property
    def _baselines(self) -> Arrays:
        read = {rival.name: list(map(self.design.keys, rival.fields)) for rival in self.rivals}
        predict = partial(baselines.predict_all, self.design, self.rivals, self.machine.cores())
        return cached(self._store, [self._inputs, read], predict)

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
