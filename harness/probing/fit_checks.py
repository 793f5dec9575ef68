"""Checks of saved fits against the protocol, written out here a second time, plainly and on a sample."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import hstack
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.core.grouping import by_key
from harness.probing import controls
from harness.probing.analysis import Analysis
from harness.probing.design import Case, Design, Labels, labelled
from harness.probing.fits import REAL, SHUFFLED, WORD_TYPES
from harness.probing.interfaces import States
from harness.probing.options import is_transfer
from harness.probing.probes import FoldLabels, Prober
from harness.probing.ridge import Problem
from harness.probing.ridge_solver import Ridge
from harness.probing.rivals import spelling_rivals
from harness.probing.spelling_ridge import placed
from harness.probing.splits import Fold, Rows

_SCORE_TOLERANCE = 1e-5
_SPELLING_TOLERANCE = 1e-3
"""Looser, as both sides solve iteratively."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sampled:
    """One fold of one interface, task and split."""

    case: Case
    number: int
    fold: Fold
    labels: Labels

    @property
    def train(self) -> Rows:
        """What a final fit may learn from."""
        return learnt_from(self.fold, self.labels)

    @property
    def test(self) -> Rows:
        return labelled(self.fold.test, self.labels)

    def __str__(self) -> str:
        return f"{', '.join(self.case)}, fold {self.number}"


def learnt_from(fold: Fold, labels: Labels) -> Rows:
    """The labelled rows of train, and of development unless those are a file's own."""
    return labelled(np.append(fold.train, fold.development if fold.refits else fold.train[:0]), labels)


def samples(design: Design, interfaces: list[str]) -> list[Sampled]:
    """A fold of one of these interfaces' cases, and one of a transfer too, seeded by the data."""
    cases = by_key((is_transfer(case.split), case) for case in design.cases() if case.interface in interfaces)
    return [_sampled(design, interfaces, own) for own in cases.values()]


def _sampled(design: Design, interfaces: list[str], cases: list[Case]) -> Sampled:
    rng = np.random.default_rng([int(design.folds_checksum[:8], 16), *"".join(interfaces).encode()])
    case = cases[rng.integers(len(cases))]
    number = int(rng.integers(len(design.splits[case.split])))
    fold, labels = design.splits[case.split][number], design.tasks[case.task].labels
    return Sampled(case=case, number=number, fold=fold, labels=labels)


def layer_choice(analysis: Analysis) -> Iterator[str]:
    """Layers that development scores did not choose. One fold is refitted with false test labels."""
    design = analysis.design
    for case in design.cases():
        for label_set in (REAL, SHUFFLED):
            fit = analysis.fit(*case, label_set)
            best = [1 + np.lexsort(-curve.round(12).T[::-1])[0] for curve in fit.curves]
            if fit.layers.tolist() != best:
                layers = fit.layers.tolist()
                yield f"{', '.join(case)}: the {label_set} layers {layers} are not the best on development"
    for one in samples(design, list(design.interfaces)):
        yield from _with_false_labels(analysis, one)


def _with_false_labels(analysis: Analysis, one: Sampled) -> Iterator[str]:
    false = one.labels.copy()
    false[one.test] = (false[one.test] + 1) % (one.labels.max() + 1)
    jobs = [FoldLabels(fold=one.fold, labels=own) for own in (false, controls.shuffled(one.labels, one.fold))]
    with analysis.machine.turn(["cpu"]):
        curves = Prober(analysis.states(one.case.interface), analysis.machine.cores()).curves(jobs)
    faults = {
        REAL: "false test labels change the scores that choose the layer",
        SHUFFLED: "the shuffled control's layer was not chosen by its own shuffled labels",
    }
    for curve, (label_set, fault) in zip(curves, faults.items(), strict=True):
        if not np.allclose(curve, analysis.fit(*one.case, label_set).curves[one.number], rtol=0, atol=1e-9):
            yield f"{one}: {fault}"


def ridge(analysis: Analysis, interface: str) -> Iterator[str]:
    """Where the fast ridge differs from scikit-learn, or saved predictions and scores from that ridge."""
    states = analysis.states(interface)
    for one in samples(analysis.design, [interface]):
        yield from _ridge(analysis, states, one)


def _ridge(analysis: Analysis, states: States, one: Sampled) -> Iterator[str]:
    fit, labels = analysis.fit(*one.case), one.labels
    layer = int(fit.layers[one.number])
    distinct = states.at(layer)
    ridge_of = cache(lambda own: Ridge(distinct if own == layer else states.at(own), states.of_row))
    pipeline = make_pipeline(StandardScaler(), RidgeClassifier(alpha=1.0))
    pipeline.fit(distinct[states.of_row[one.train]], labels[one.train])
    expected = _decisions(pipeline, distinct[states.of_row[one.test]])

    def scores(layer: int, labels: Labels, train: Rows, predict: Rows) -> NDArray:
        return ridge_of(layer).decisions([Problem(states.of_row, [labels], train, predict)])[0][0].scores

    fast = scores(layer, labels, one.train, one.test)
    if fast.shape != expected.shape or not np.allclose(fast, expected, _SCORE_TOLERANCE, _SCORE_TOLERANCE):
        yield f"{one}: its scores are not those of a scaler and ridge fitted on training rows only"
        return
    label_sets = {
        REAL: labels,
        SHUFFLED: controls.shuffled(labels, one.fold),
        WORD_TYPES: controls.by_word_type(labels, analysis.design.keys("surface")),
    }
    for label_set, own in label_sets.items():
        saved = analysis.fit(*one.case, label_set)
        fresh = expected if label_set == REAL else scores(saved.layers[one.number], own, one.train, one.test)
        if differ := (~_best(fresh, own[one.train], saved.predicted[one.test], _SCORE_TOLERANCE)).sum():
            yield (
                f"{one}: {differ} of {len(one.test)} saved predictions are not those of a probe "
                f"fitted on the {label_set} labels of train and development"
            )
    train, development = (labelled(rows, labels) for rows in (one.fold.train, one.fold.development))
    fresh = scores(layer, labels, train, development)
    hits = _best(fresh, labels[train], labels[development], _SCORE_TOLERANCE)
    tied = (fresh >= fresh.max(axis=1, keepdims=True) - _SCORE_TOLERANCE).sum(axis=1) > 1
    if abs(fit.curves[one.number, layer - 1, 0] - hits.mean()) > tied.mean() + 1e-9:
        yield f"{one}, layer {layer}: its development accuracy is not that of a probe fitted on train alone"


def rivals(analysis: Analysis) -> Iterator[str]:
    """Wrong predictions of the lookups in any fold, and of one interface's spelling rivals in one."""
    design = analysis.design
    lookups = {"lookup": design.keys("surface"), "pattern": design.keys("pattern")}
    for name, task, split in analysis.rival_cases():
        if name in lookups:
            labels, predicted = analysis.outcome(name, task, split)
            for number, fold in enumerate(design.splits[split]):
                if predicted[labelled(fold.test, labels)].tolist() != _looked_up(lookups[name], labels, fold):
                    yield f"{name}, {task}, {split}, fold {number}: it is not a lookup of training rows"
    for drawn in samples(design, list(design.interfaces)):
        yield from _spelling(analysis, drawn)


def _spelling(analysis: Analysis, drawn: Sampled) -> Iterator[str]:
    design, (interface, task, _) = analysis.design, drawn.case
    for rival in spelling_rivals(design, interface):
        splits = [case.split for case in analysis.rival_cases() if case[:2] == (rival.name, task)]
        if not splits:
            continue
        split = drawn.case.split if drawn.case.split in splits else splits[0]
        number = drawn.number % len(design.splits[split])
        one = replace(
            drawn, case=Case(interface, task, split), number=number, fold=design.splits[split][number]
        )
        grams = {"analyzer": "char_wb", "ngram_range": (1, rival.longest)}
        counter = CountVectorizer(
            **grams if rival.longest else {"analyzer": placed}, lowercase=False, dtype=float
        )
        x = hstack([counter.fit_transform(design.keys(field)) for field in ("surface", *rival.fields)], "csr")
        fitted = RidgeClassifier(alpha=1.0, tol=1e-8).fit(x[one.train], one.labels[one.train])
        expected, (_, saved) = _decisions(fitted, x[one.test]), analysis.outcome(rival.name, *one.case[1:])
        if differ := (~_best(expected, one.labels[one.train], saved[one.test], _SPELLING_TOLERANCE)).sum():
            yield (
                f"{rival.name}, {', '.join(one.case[1:])}, fold {one.number}: {differ} of {len(one.test)} "
                "saved predictions are not those of a ridge fitted on training rows"
            )


def _looked_up(keys: list[str], labels: Labels, fold: Fold) -> list[int]:
    train = learnt_from(fold, labels)
    votes = by_key(zip((keys[row] for row in train.tolist()), labels[train].tolist(), strict=True))
    otherwise = commonest(labels[train].tolist())
    asked = (keys[row] for row in labelled(fold.test, labels))
    return [commonest(votes[key]) if key and key in votes else otherwise for key in asked]


def commonest(labels: list[int]) -> int:
    """The commonest label; the lower wins a tie."""
    seen = Counter(labels)
    return min(seen, key=lambda label: (-seen[label], label))


def _decisions(pipeline: RidgeClassifier, rows: NDArray) -> NDArray:
    """The decision function, (n_rows, n_classes), for one or two classes too."""
    scores, n_classes = pipeline.decision_function(rows), len(pipeline.classes_)
    return scores if n_classes > 2 else np.stack([-scores, scores], axis=1)[:, :n_classes]


def _best(scores: NDArray, trained_on: Labels, classes: Labels, tolerance: float) -> NDArray[np.bool_]:
    """Whether each row's class has its highest score."""
    best = scores >= scores.max(axis=1, keepdims=True) - tolerance
    return (best & (np.unique(trained_on) == classes[:, None])).any(axis=1)
