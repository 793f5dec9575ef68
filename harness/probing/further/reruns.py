"""An analysis again, with other folds or another estimator, and without the controls."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from harness.core.grouping import by_key
from harness.probing.analysis import Analysis
from harness.probing.design import Design, Labels, labelled
from harness.probing.fits import REAL, as_arrays, jobs_of
from harness.probing.interfaces import States
from harness.probing.options import SURFACE
from harness.probing.probes import FoldLabels, Prober, choose_layer
from harness.probing.ridge import ALPHA, Decisions
from harness.probing.rivals import fit_ridge, predict_all, unseen_words
from harness.probing.spelling_ridge import Spelling
from harness.probing.splits import Fold, Rows
from harness.runtime.progress import progress
from harness.stats.bootstrap import Bootstrap
from harness.store.analyses import Arrays


@dataclass(frozen=True, slots=True, kw_only=True)
class Variant:
    """One departure from the default probe."""

    fold_seed: int | None = None
    alpha: float = ALPHA
    balanced: bool = False
    logistic: bool = False


VARIANTS = {
    "seed-1": Variant(fold_seed=1),
    "seed-2": Variant(fold_seed=2),
    "penalty-100": Variant(alpha=100.0),
    "penalty-1000": Variant(alpha=1000.0),
    "balanced": Variant(balanced=True),
    "logistic": Variant(logistic=True),
}


class Rerun(Analysis):
    """The probes and rivals of `base` under a variant. Rivals keep their penalty, which suits counts."""

    def __init__(self, base: Analysis, variant: Variant) -> None:
        own = base.design
        needed = {unseen_words(own, task) for task in own.tasks} | {
            one for one in own.splits if one != SURFACE
        }
        splits = tuple(split for split in own.splits if split in needed)
        design = Design(own.data, replace(own.axes, splits=splits, fold_seed=variant.fold_seed), own.unknown)
        super().__init__(base._name, design, lambda _: base.bundle, base._store, base.machine)
        self.design, self._base, self._variant = design, base, variant

    def states(self, interface: str) -> States:
        return self._base.states(interface)

    def states_key(self, interface: str) -> list[str]:
        return self._base.states_key(interface)

    def bootstrap(self, unit: str) -> Bootstrap:
        return self._base.bootstrap(unit)

    def cached(self, inputs: Sequence[object], compute: Callable[[], Arrays]) -> Arrays:
        return self._base.cached([asdict(self._variant), self.design.folds_checksum, *inputs], compute)

    @cached_property
    def pooled_tasks(self) -> list[str]:
        return [*self._base.pooled_tasks, *super().pooled_tasks]

    @cached_property
    def _rival_predictions(self) -> Arrays:
        variant = self._variant
        if not (variant.fold_seed or variant.balanced or variant.logistic):
            return self._base._rival_predictions
        fit = _logistic_on_spelling if variant.logistic else partial(fit_ridge, balanced=variant.balanced)
        predict = partial(predict_all, self.design, self._spelling_rivals, self.machine.cores(), fit)
        return self.cached([self._rivals_key], predict)

    @cached_property
    def _fits(self) -> dict[str, Arrays]:
        fits, tasks = {}, [case[:2] for case in self.design.cases()]
        with progress(
            f"{self._name}: fitting probes again", len(self.design.interfaces), "interfaces"
        ) as bar:
            for name in self.design.interfaces:
                fits[name] = self.cached([*self.states_key(name), tasks], partial(self._refit, name))
                bar.update()
        return fits

    def _refit(self, interface: str) -> Arrays:
        jobs = jobs_of(self.design, [REAL])
        jobs = {key: job for key, job in jobs.items() if self.design.has(interface=interface, task=key.task)}
        variant, states, cores = self._variant, self.states(interface), self.machine.cores()
        prober, own = (
            Prober(states, cores, alpha=variant.alpha, balanced=variant.balanced),
            list(jobs.values()),
        )
        with self.machine.turn(["cpu"]):
            if variant.logistic:  # Too slow to fit at every layer.
                curves = [self._base.fit(interface, key.task, key.split).curves[key.fold] for key in jobs]
                tested = _logistic_on_states(states, own, list(map(choose_layer, curves)))
            else:
                curves = list(prober.curves(own))
                tested = prober.test(own, list(map(choose_layer, curves)))
        return as_arrays(
            self.design, jobs, dict(zip(jobs, curves, strict=True)), dict(zip(jobs, tested, strict=True))
        )


def _logistic_on_states(states: States, jobs: Sequence[FoldLabels], layers: Sequence[int]) -> list[Decisions]:
    tested: dict[int, Decisions] = {}
    for layer, numbers in by_key((layer, number) for number, layer in enumerate(layers)).items():
        fit = partial(_logistic, states.at(layer), states.of_row)
        tested |= {number: fit(jobs[number]) for number in numbers}
    return [tested[number] for number in range(len(jobs))]


def _logistic_on_spelling(spelling: Spelling, label_sets: Sequence[Labels], fold: Fold) -> list[Decisions]:
    return [
        _logistic(spelling.counts, spelling.of_row, FoldLabels(fold=fold, labels=own)) for own in label_sets
    ]


def _logistic(features: NDArray | csr_array, of_row: Rows, job: FoldLabels) -> Decisions:
    """scikit-learn's fit on distinct rows, with repeats as weights. Only states are standardized."""
    train, test = (labelled(rows, job.labels) for rows in (job.fold.fitted, job.fold.test))
    (rows, labels), repeats = np.unique([of_row[train], job.labels[train]], axis=1, return_counts=True)
    classes, x, asked = np.unique(labels), features[rows], features[of_row[test]]
    if len(classes) == 1:
        return Decisions(
            predicted=np.repeat(classes, len(test)), classes=classes, scores=np.ones((len(test), 1))
        )
    if isinstance(x, np.ndarray):
        scaler = StandardScaler().fit(x, sample_weight=repeats)
        x, asked = scaler.transform(x), scaler.transform(asked)
    fitted = LogisticRegression(C=1.0, solver="newton-cg").fit(x, labels, sample_weight=repeats.astype(float))
    scores = 2 * fitted.predict_proba(asked) - 1  # On a ridge's scale, which intervals expect.
    return Decisions(predicted=classes[scores.argmax(axis=1)], classes=classes, scores=scores)
