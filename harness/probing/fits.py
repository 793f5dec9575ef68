"""The whole protocol on one interface, for the real labels and both controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from harness.probing import controls
from harness.probing.design import Design, Labels, labelled
from harness.probing.probes import Cell, Prober, choose_layer
from harness.probing.ridge import gather

REAL, SHUFFLED, WORD_TYPES = "real", "shuffled", "word-types"


@dataclass(frozen=True, slots=True, kw_only=True)
class Fit:
    """One label set of one task, under one split."""

    curves: NDArray[np.float64]
    """(n_folds, n_blocks, 2): development accuracy and macro-F1."""
    layers: NDArray[np.intp]
    """The block chosen in each fold, from 1."""
    gold: Labels
    predicted: Labels
    """Each row's label and prediction in the fold that tests it."""
    scores: NDArray[np.float32]
    """(n_rows, n_classes): the decision function behind each prediction."""


def fit_all(design: Design, prober: Prober) -> dict[str, NDArray]:
    """Arrays for the cache, which `fit_of` reads."""
    surfaces = design.keys("surface")
    by_type = {name: controls.by_word_type(task.labels, surfaces) for name, task in design.tasks.items()}
    cells = {}
    for split, folds in design.splits.items():
        for (number, fold), (name, task) in product(enumerate(folds), design.tasks.items()):
            if not design.has(task=name, split=split):
                continue
            label_sets = {
                REAL: task.labels,
                SHUFFLED: controls.shuffled(task.labels, fold),
                WORD_TYPES: by_type[name],
            }
            for kind, labels in label_sets.items():
                cells[split, name, kind, number] = Cell(fold=fold, labels=labels)
    choosing = [key for key in cells if key[2] != WORD_TYPES]
    curves = dict(zip(choosing, prober.curves([cells[key] for key in choosing]), strict=True))
    # Selectivity compares two tasks on one representation, so its control takes the real task's layer.
    curves |= {
        (split, task, kind, fold): curves[split, task, REAL, fold]
        for split, task, kind, fold in cells
        if kind == WORD_TYPES
    }
    layers = {key: choose_layer(curves[key]) for key in cells}
    tested = dict(zip(cells, prober.test(list(cells.values()), list(layers.values())), strict=True))

    arrays: dict[str, NDArray] = {}
    for split, name, kind in dict.fromkeys(key[:3] for key in cells):
        keys = [(split, name, kind, fold) for fold in range(len(design.splits[split]))]
        gold, answers = np.full(len(design.words), -1, np.int8), []
        for key in keys:
            rows = labelled(cells[key].fold.test, cells[key].labels)
            gold[rows] = cells[key].labels[rows]
            answers.append((rows, tested[key]))
        predicted, scores = gather(answers, len(gold), len(design.tasks[name].classes))
        parts = {
            "curves": [curves[key] for key in keys],
            "layers": [layers[key] for key in keys],
            "gold": gold,
            "predicted": predicted,
            "scores": scores,
        }
        arrays |= {f"{split}/{name}/{kind}/{part}": np.array(values) for part, values in parts.items()}
    return arrays


def fit_of(arrays: Mapping[str, NDArray], split: str, task: str, kind: str) -> Fit:
    curves, layers, gold, predicted, scores = (
        arrays[f"{split}/{task}/{kind}/{part}"]
        for part in ("curves", "layers", "gold", "predicted", "scores")
    )
    gold, predicted = gold.astype(np.intp), predicted.astype(np.intp)
    return Fit(curves=curves, layers=layers, gold=gold, predicted=predicted, scores=scores)
