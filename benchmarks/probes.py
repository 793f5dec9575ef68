"""The study's probing protocol with shuffled controls, on padt-4701's labels and folds.

The states are synthetic, so that no model has to run: the time depends on their shape, not their values.
"""

from functools import partial
from itertools import product

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.common import THREADS, Timing, agree, best_rate, fresh_suite, timed
from harness.data.examples import Encoding, Example
from harness.probing import controls
from harness.probing.design import Design, Labels, labelled
from harness.probing.fits import REAL, SHUFFLED, fit_all, fit_of
from harness.probing.interfaces import States
from harness.probing.kind import asked
from harness.probing.options import SURFACE, Interface
from harness.probing.probes import Prober
from harness.probing.splits import Fold
from harness.store.bundles import Bundle, write_bundle
from harness.store.models import Store
from harness.store.shards import write_shard


def protocol(width: int, blocks: int, sample: list[tuple[str, int]]) -> Timing:
    """For one interface. The baseline runs every task and control of the splits and folds in `sample`."""
    with fresh_suite(data=["padt-4701"], prompt=["free"]) as suite:
        design = Design(suite.load("padt-4701"), asked(suite))
        design.splits = {name: folds for name, folds in design.splits.items() if name != SURFACE}
        states = States(
            synthetic_bundle(design, suite.store, width, blocks),
            Interface(prompt="free", site="target-final"),
        )
        arrays, ours = timed(lambda: fit_all(design, Prober(states, THREADS)))
        layers = [states.at(layer)[states.of_row] for layer in range(1, blocks + 1)]
    baseline, differing, threads = 0.0, 0, _best_threads(layers[: 1 + 4000 // width], design)
    for (split, number), task, kind in product(sample, design.tasks, (REAL, SHUFFLED)):
        fold, labels = design.splits[split][number], design.tasks[task].labels
        labels = labels if kind == REAL else controls.shuffled(labels, fold)
        with threadpool_limits(threads):
            (layer, predicted), seconds = timed(partial(_plain, layers, labels, fold))
        fit = fit_of(arrays, split, task, kind)
        differing += (layer != fit.layers[number]) + (
            predicted != fit.predicted[labelled(fold.test, labels)]
        ).sum()
        baseline += seconds
    folds = [fold for own in design.splits.values() for fold in own]
    sizes = [sorted((len(set(states.of_row[fold.train])), width)) for fold in folds]
    return Timing(
        ours_s=ours,
        baseline_s=baseline * len(folds) / len(sample),
        # One Gram matrix for each layer, and one factorization for each layer and fold.
        floor_s=blocks
        * (sizes[0][0] ** 2 * sizes[0][1] + sum(small**3 / 3 for small, _ in sizes))
        / best_rate("float64"),
        work=f"one interface, {blocks} blocks of width {width:,}, 15 folds, 3 tasks and their shuffles",
        baseline=f"scikit-learn in float64, {threads} threads, on {len(sample)} of the {len(folds)} folds",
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


def _best_threads(layers: list[np.ndarray], design: Design) -> int:
    """NumPy and SciPy each bring a thread pool, and the two can make scikit-learn slower than one thread."""

    def seconds(threads: int) -> float:
        work = partial(_plain, layers, design.tasks["pos"].labels, design.splits["random"][0])
        with threadpool_limits(threads):
            return min(timed(work)[1] for _ in range(2))

    return min({1, THREADS}, key=seconds)


def _plain(layers: list[np.ndarray], labels: Labels, fold: Fold) -> tuple[int, Labels]:
    def predict(states: np.ndarray, train: np.ndarray, test: np.ndarray) -> Labels:
        train = labelled(train, labels)
        probe = make_pipeline(StandardScaler(), RidgeClassifier(alpha=1.0)).fit(states[train], labels[train])
        return probe.predict(states[labelled(test, labels)])

    gold, scores = labels[labelled(fold.development, labels)], []
    for states in layers:
        predicted = predict(states, fold.train, fold.development)
        scores.append((accuracy_score(gold, predicted), f1_score(gold, predicted, average="macro")))
    best = scores.index(max(scores))
    return best + 1, predict(layers[best], fold.fitted, fold.test)
