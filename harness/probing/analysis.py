"""One model's probes on one data set, and any score or difference of theirs with its interval."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from itertools import product

import numpy as np

from harness.core.digests import digest
from harness.core.errors import InputError, NotApplicable
from harness.probing import intervals, metrics
from harness.probing.bundle_checks import faults
from harness.probing.design import Case, Design, Labels, labelled
from harness.probing.fits import REAL, Fit, fit_all, fit_of
from harness.probing.interfaces import States
from harness.probing.intervals import Predictions
from harness.probing.options import RANDOM, STANDARD_RIVALS, SURFACE, is_transfer
from harness.probing.probes import Prober
from harness.probing.rivals import SpellingRival, predict_all, spelling_rivals
from harness.probing.splits import column_of
from harness.probing.transfers import coarsest_key
from harness.runtime.machine import Machine
from harness.runtime.progress import progress
from harness.stats.bootstrap import Bootstrap
from harness.stats.estimates import Estimate
from harness.stats.resampled import Resampled
from harness.store.analyses import Arrays, cached
from harness.store.bundles import Bundle, Targets
from harness.store.models import Store

Side = tuple[str, str]
"""An interface or a rival, and a split."""
CHANCE = "(chance)"
"""The best constant guess on the test rows. Among balanced classes, training's majority does worse."""


class Analysis:
    """The fits of one model and of its rivals. A predictor is an interface or a rival, by name."""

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
        """The design, without the words that the model's tokenizer cannot read."""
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
        """The analysis of rivals on all the words, which is the same for every model and needs none."""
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

    @property
    def sound_bundle(self) -> Bundle:
        """The bundle, refused unless it has passed its checks."""
        if self.bundle_faults:
            raise InputError(
                f"The bundle is not analysed: {self.bundle_faults[0]}. "
                f"Delete {self.bundle.model.path} and run again."
            )
        return self.bundle

    def states(self, interface: str) -> States:
        self.design.require(interface=interface)
        return States(self.sound_bundle, self.design.interfaces[interface])

    def states_key(self, interface: str) -> list[str]:
        """What identifies an interface's states, for `cached`."""
        one = self.design.interfaces[interface]
        return [self.bundle.checksum, one.prompt, one.site]

    def cached(self, inputs: Sequence[object], compute: Callable[[], Arrays]) -> Arrays:
        """Arrays from the store, which depend on the words, labels and folds, and on `inputs`."""
        return cached(self._store, [self._inputs, *inputs], compute)

    def fit(self, interface: str, task: str, split: str, label_set: str = REAL) -> Fit:
        self.design.require(interface=interface, task=task, split=split)
        return fit_of(self._fits[interface], split, task, label_set)

    def outcome(self, predictor: str, task: str, split: str, label_set: str = REAL) -> tuple[Labels, Labels]:
        """Gold and predicted classes of every row, for an interface or a rival."""
        made = self._predictions(predictor, task, split, label_set)
        return made.gold, made.predicted

    def _predictions(self, predictor: str, task: str, split: str, label_set: str) -> Predictions:
        self.design.require(task=task, split=split)
        key, scores = f"{split}/{task}/{predictor}", None
        if predictor == CHANCE:
            gold = self.design.tasks[task].labels
            tested = gold[(gold >= 0) & (self.design.fold_of(split) >= 0)]
            predicted = np.full_like(gold, np.bincount(tested).argmax())
        elif predictor in self.design.axes.interfaces or predictor not in self._rival_names:
            fit = self.fit(predictor, task, split, label_set)
            gold, predicted, scores = fit.gold, fit.predicted, fit.scores
        elif key in self._rival_predictions:
            gold, predicted = self.design.tasks[task].labels, self._rival_predictions[key].astype(np.intp)
            scores = self._rival_predictions.get(f"{key}/scores")
        else:
            raise NotApplicable(f"the data has no {predictor}, or it shows the label of {task}")
        fold, classes = self.design.fold_of(split), self.design.tasks[task].classes
        return Predictions(gold=gold, predicted=predicted, fold=fold, classes=classes, scores=scores)

    @cached_property
    def _rivals_of(self) -> dict[str, list[SpellingRival]]:
        return {name: spelling_rivals(self.design, name) for name in self.design.interfaces}

    @cached_property
    def _spelling_rivals(self) -> list[SpellingRival]:
        return list(dict.fromkeys(rival for own in self._rivals_of.values() for rival in own))

    def spelling_rivals(self, interface: str, task: str | None = None) -> list[str]:
        """The rivals that read the spelling of what the interface sees. The first reads all of it."""
        self.design.require(interface=interface)
        return [rival.name for rival in self._rivals_of[interface] if not task or rival.competes_in(task)]

    def lookups(self, interface: str) -> list[str]:
        """The rivals that look up a field that the interface sees."""
        return ["pattern", "lookup"] if "pattern" in self._rivals_of[interface][0].fields else ["lookup"]

    @cached_property
    def _rival_names(self) -> list[str]:
        return list(dict.fromkeys([*STANDARD_RIVALS, *(rival.name for rival in self._spelling_rivals)]))

    def rival_cases(self) -> list[Case]:
        """Every rival, task and split that are run together."""
        cases = map(Case._make, product(self._rival_names, self.design.tasks, self.design.splits))
        return [case for case in cases if "/".join(reversed(case)) in self._rival_predictions]

    @cached_property
    def pooled_tasks(self) -> list[str]:
        """The tasks with a class that some fold lacks. A mean over folds would reward never predicting it."""
        design = self.design
        return [
            name
            for name, task in design.tasks.items()
            if any(
                len(np.unique(task.labels[labelled(fold.test, task.labels)])) < len(task.classes)
                for split, folds in design.splits.items()
                if design.has(task=name, split=split) and not is_transfer(split)
                for fold in folds
            )
        ]

    def fold_counts(self, predictor: str, task: str, split: str, label_set: str = REAL) -> metrics.Counts:
        """Hits, gold and predicted rows, (n_folds, 3, n_classes)."""
        gold, predicted = self.outcome(predictor, task, split, label_set)
        tested = (labelled(fold.test, gold) for fold in self.design.splits[split])
        n_classes = len(self.design.tasks[task].classes)
        return np.array([metrics.count(gold[rows], predicted[rows], n_classes) for rows in tested])

    def score(
        self, predictor: str, task: str, split: str, *, metric: str = "macro_f1", label_set: str = REAL
    ) -> Estimate:
        """The mean score over folds; for macro-F1 of one of `pooled_tasks`, that of all predictions."""
        own = self if predictor in self._asked.axes.interfaces else self.model_free
        return own.resample((predictor, split), task, label_set)[metric].estimate()

    def observed(self, predictor: str, task: str, split: str, metric: str) -> float:
        """A score without its interval, on the words that the model's tokenizer reads."""
        return float(self.resample((predictor, split), task)[metric].values[0])

    def difference(
        self, one: Side, other: Side, task: str, *, metric: str = "macro_f1", other_label_set: str = REAL
    ) -> Estimate:
        """`one` minus `other`, with the same weights on both sides."""
        key = one, other, task, metric, other_label_set
        if key not in self._estimates:
            unit = self.unit(one[1], other[1], task=task)
            first = self.resample(one, task, REAL, unit)[metric]
            second = self.resample(other, task, other_label_set, unit)[metric]
            self._estimates[key] = (first - second).estimate()
        return self._estimates[key]

    def unit(self, *splits: str, task: str = "") -> str:
        """The column that is resampled: a held-out root or the like where there is one, else the lemma."""
        if task in self.design.sentence_tasks and any(map(is_transfer, splits)):
            return "sentence"
        held_out = [self._unit_of(split) for split in splits if split not in (RANDOM, SURFACE)]
        return max(held_out, key=lambda column: column != "lemma", default="lemma")

    def _unit_of(self, split: str) -> str:
        if is_transfer(split) and split in self.design.splits:
            return coarsest_key(self.design.words, self.design.splits[split][0].test)
        return column_of(split)

    def bootstrap(self, unit: str) -> Bootstrap:
        """The resamples of a column's groups. They depend on the data alone, so two models' are paired."""
        if unit not in self._bootstraps:
            self._bootstraps[unit] = Bootstrap(self.design.groups(unit))
        return self._bootstraps[unit]

    def resample(
        self, side: Side, task: str, label_set: str = REAL, unit: str = ""
    ) -> Mapping[str, Resampled]:
        """Each metric, as observed and under each resample of `unit`: by default, the split's own."""
        unit = unit or self.unit(side[1], task=task)
        key = side, task, label_set, unit
        if key not in self._resampled:
            made, pooled = self._predictions(side[0], task, side[1], label_set), task in self.pooled_tasks
            self._resampled[key] = intervals.resample(
                made, self.bootstrap(unit), unit, pooled=pooled, fixed=is_transfer(side[1])
            )
        return self._resampled[key]

    @cached_property
    def _inputs(self) -> str:
        design = self.design
        labels = {name: task.labels.tolist() for name, task in design.tasks.items()}
        words = design.keys("surface"), design.keys("pattern")
        return digest([labels, design.folds_checksum, *words, *design.leaky])

    @property
    def _rivals_key(self) -> dict[str, list[list[str]]]:
        return {rival.name: list(map(self.design.keys, rival.fields)) for rival in self._spelling_rivals}

    @cached_property
    def _rival_predictions(self) -> Arrays:
        predict = partial(predict_all, self.design, self._spelling_rivals, self.machine.cores())
        return self.cached([self._rivals_key], predict)

    @cached_property
    def _fits(self) -> dict[str, Arrays]:
        states = {name: self.states(name) for name in self.design.interfaces}
        fits = {}
        with progress(f"{self._name}: fitting probes", len(states) * self.bundle.n_blocks, "layers") as bar:
            for name in self.design.interfaces:
                fits[name] = self.cached(self.states_key(name), partial(self._fit, states[name], bar.update))
        return fits

    def _fit(self, states: States, tick: Callable[[], object]) -> Arrays:
        with self.machine.turn(self.machine.gpus() or ["cpu"]) as device:
            if device == "cpu":
                return fit_all(self.design, Prober(states, self.machine.cores(), tick))
            from harness.probing.torch_ridge import TorchRidge

            # Two lanes: one reads its layer while the other has the GPU.
            return fit_all(self.design, Prober(states, 2, tick, partial(TorchRidge, device=device)))
