"""The study's probing protocol with shuffled controls, on padt-4701's labels and folds.

The states are synthetic, so that no model has to run. Where they are wider than the words are many, real ones
take a few more of the solver's steps.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np
from sklearn import config_context
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, Timing, agree, best_rate, fresh_suite, timed
from harness.core.grouping import by_key
from harness.data.examples import Encoding, Example
from harness.probing import controls
from harness.probing.design import Design, Labels, labelled
from harness.probing.fits import REAL, SHUFFLED, fit_all, fit_of
from harness.probing.interfaces import States
from harness.probing.kind import asked
from harness.probing.options import SURFACE, Interface
from harness.probing.probes import Prober
from harness.probing.splits import Fold, Rows
from harness.runtime.threads import in_order
from harness.store.bundles import Bundle, write_bundle
from harness.store.models import Store
from harness.store.shards import write_shard

Sample = list[tuple[str, int]]
"""Splits, each with the number of a fold."""
Baseline = Callable[[list[np.ndarray], Sequence[Labels], Fold, int], list[tuple[int, Labels]]]
"""Given layers, label sets, a fold and a number of lanes: each set's chosen layer and test predictions."""


class Protocol:
    """Miqyas's time for one interface. A baseline runs every task and shuffle on a sample of the folds."""

    def __init__(self, width: int, blocks: int) -> None:
        with fresh_suite(data=["padt-4701"], prompt=["free"]) as suite:
            self.design = design = Design(suite.load("padt-4701"), asked(suite))
            design.splits = {name: folds for name, folds in design.splits.items() if name != SURFACE}
            bundle = synthetic_bundle(design, suite.store, width, blocks)
            states = States(bundle, Interface(prompt="free", site="target-final"))
            self.arrays, self.seconds = timed(lambda: fit_all(design, Prober(states, THREADS)))
            self.layers, self.of_row = [states.at(layer) for layer in range(1, blocks + 1)], states.of_row

    def against_recipe(self, sample: Sample) -> Timing:
        layers = [layer[self.of_row] for layer in self.layers]
        return self._against(_recipe, layers, sample, [1], "a scikit-learn pipeline for each label set")

    def against_script(self) -> Timing:
        sample = [(split, number) for number, split in enumerate(self.design.splits)]
        name = "one multi-output scikit-learn ridge on distinct states"
        return self._against(partial(_script, self.of_row), self.layers, sample, [1, THREADS], name)

    def _against(
        self, baseline: Baseline, layers: list[np.ndarray], sample: Sample, lanes: list[int], name: str
    ) -> Timing:
        design, (blocks, width) = self.design, (len(layers), layers[0].shape[1])
        cases = list(product(design.tasks, (REAL, SHUFFLED)))

        def run(layers: list[np.ndarray], sets: list[Labels], fold: Fold, way: tuple[int, int]) -> tuple:
            with threadpool_limits(way[1]):
                return timed(partial(baseline, layers, sets, fold, way[0]))

        # NumPy and SciPy each bring a thread pool, and the two can be slower than one thread.
        ways = {way for way in product(lanes, (1, THREADS)) if way[0] * way[1] <= THREADS}
        trial = layers[: max(lanes) + 4000 // width], [design.tasks["pos"].labels], design.splits["random"][0]
        way = min(ways, key=lambda way: min(run(*trial, way)[1] for _ in range(2)))
        seconds, differing = 0.0, 0
        for split, number in sample:
            fold = design.splits[split][number]
            real = [design.tasks[task].labels for task in design.tasks]
            sets = [own for labels in real for own in (labels, controls.shuffled(labels, fold))]
            found, spent = run(layers, sets, fold, way)
            seconds += spent
            for case, labels, (layer, predicted) in zip(cases, sets, found, strict=True):
                fit = fit_of(self.arrays, split, *case)
                differing += layer != fit.layers[number]
                differing += (predicted != fit.predicted[labelled(fold.test, labels)]).sum()
        folds = [fold for own in design.splits.values() for fold in own]
        sizes = [sorted((len(set(self.of_row[fold.train])), width)) for fold in folds]
        # One Gram matrix for each layer, and one factorization for each layer and fold.
        operations = blocks * (sizes[0][0] ** 2 * sizes[0][1] + sum(small**3 / 3 for small, _ in sizes))
        return Timing(
            ours_s=self.seconds,
            baseline_s=seconds * len(folds) / len(sample),
            floor_s=operations / best_rate("float64"),
            work=f"one interface, {blocks} blocks of width {width:,}, 15 folds, 3 tasks and their shuffles",
            baseline=f"{name}, in float64, {way[0]} at a time on {way[1]} threads, "
            f"on {len(sample)} of the {len(folds)} folds",
            agreement=agree("layers and predictions that differ", differing, 0),
        )


def synthetic_bundle(design: Design, store: Store, width: int, blocks: int) -> Bundle:
    """One noisy state for each distinct prompt, with a weak trace of every task, in shards of 100."""
    rng = np.random.default_rng(0)
    stored = store.model({"synthetic": True}, {"blocks": blocks, "width": width})
    rows = list({target: row for row, target in enumerate(design.targets["free"])}.items())
    directions = [0.1 * rng.normal(size=(len(task.classes), width)) for task in design.tasks.values()]
    shards = []
    for part in (rows[start : start + 100] for start in range(0, len(rows), 100)):
        states = rng.standard_normal((1 + blocks, len(part), width), np.float32)
        for task, direction in zip(design.tasks.values(), directions, strict=True):
            states += direction[task.labels[[row for _, row in part]]].astype(np.float32)
        examples = [
            Example(
                target=target,
                encoding=Encoding(ids=(row,), pieces=("",), offsets=((0, target.end),)),
                tokens=(0,),
            )
            for target, row in part
        ]
        shards.append(write_shard(stored.path, examples, [(n, n) for n in range(len(part))], states))
    return write_bundle(stored, design.targets, shards, shards[0])


def _recipe(layers: list[np.ndarray], sets: Sequence[Labels], fold: Fold, _: int) -> list[tuple[int, Labels]]:
    """The protocol as it is worded: a scaler and a classifier for each label set, on every row."""

    def predict(states: np.ndarray, labels: Labels, train: Rows, test: Rows) -> Labels:
        train = labelled(train, labels)
        probe = make_pipeline(StandardScaler(), RidgeClassifier(alpha=1.0)).fit(states[train], labels[train])
        return probe.predict(states[labelled(test, labels)])

    found = []
    for labels in sets:
        gold, scores = labels[labelled(fold.development, labels)], []
        for states in layers:
            predicted = predict(states, labels, fold.train, fold.development)
            scores.append((accuracy_score(gold, predicted), f1_score(gold, predicted, average="macro")))
        best = scores.index(max(scores))
        found.append((best + 1, predict(layers[best], labels, fold.fitted, fold.test)))
    return found


def _script(
    of_row: Rows, layers: list[np.ndarray], sets: Sequence[Labels], fold: Fold, lanes: int
) -> list[tuple[int, Labels]]:
    """The protocol with nothing done twice: repeated rows are weights, and label sets share a fit."""

    def predict(chosen: list[tuple[int, int]], train: Rows, test: Rows) -> dict[tuple[int, int], Labels]:
        """For each pair of a layer and a label set's number."""
        shared = by_key(((layer, (sets[n] < 0).tobytes()), (layer, n)) for layer, n in chosen).values()

        def fit(pairs: list[tuple[int, int]]) -> list[Labels]:
            return _multi_output(layers[pairs[0][0]], of_row, [sets[n] for _, n in pairs], train, test)

        fits = zip(shared, in_order(fit, shared, lanes), strict=True)
        return {pair: own for pairs, made in fits for pair, own in zip(pairs, made, strict=True)}

    developed = predict(list(product(range(len(layers)), range(len(sets)))), fold.train, fold.development)
    chosen = []
    for n, labels in enumerate(sets):
        gold = labels[labelled(fold.development, labels)]
        hits = np.array([(developed[layer, n] == gold).sum() for layer in range(len(layers))])
        tied = np.flatnonzero(hits == hits.max())
        macro_f1 = [f1_score(gold, developed[layer, n], average="macro") for layer in tied]
        chosen.append((tied[np.argmax(macro_f1)], n))
    tested = predict(chosen, fold.fitted, fold.test)
    return [(layer + 1, tested[layer, n]) for layer, n in chosen]


def _multi_output(
    states: np.ndarray, of_row: Rows, sets: list[Labels], train: Rows, test: Rows
) -> list[Labels]:
    train, test = labelled(train, sets[0]), labelled(test, sets[0])
    used, own, weights = np.unique(of_row[train], return_inverse=True, return_counts=True)
    classes = [np.unique(labels[train]) for labels in sets]
    hits = [
        np.bincount(own, labels[train] == c) for labels, cs in zip(sets, classes, strict=True) for c in cs
    ]
    with config_context(assume_finite=True):
        scaler, ridge = StandardScaler(copy=False), Ridge(alpha=1.0, solver="cholesky", copy_X=False)
        x = scaler.fit_transform(states[used], sample_weight=weights)
        ridge.fit(x, (2 * np.array(hits) / weights - 1).T, sample_weight=weights)
        scores = ridge.predict(scaler.transform(states[of_row[test]]))
    parts = np.split(scores, np.cumsum([len(cs) for cs in classes])[:-1], axis=1)
    return [cs[part.argmax(axis=1)] for cs, part in zip(classes, parts, strict=True)]
