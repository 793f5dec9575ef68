"""The fitted probes of one interface, for the real labels and both controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.grouping import by_key
from harness.probing import controls
from harness.probing.design import Design, Labels, labelled
from harness.probing.probes import FoldLabels, Prober, choose_layer
from harness.probing.ridge import Decisions, gather

REAL, SHUFFLED, WORD_TYPES = "real", "shuffled", "word-types"
"""The label sets: a task's own, the shuffled control's, and the control task's."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Fit:
    """The probes of one label set of one task, under one split."""

    curves: NDArray[np.float64]
    """(n_folds, n_blocks, 2): development accuracy and macro-F1."""
    layers: NDArray[np.intp]
    """The block chosen in each fold, from 1."""
    gold: Labels
    predicted: Labels
    """Each row's label and prediction in the fold that tests it."""
    scores: NDArray[np.float32]
    """(n_rows, n_classes): the decision function behind each prediction."""
    embedding: NDArray[np.float64]
    """(n_folds, 2): as `curves`, for the embedding layer. It is NaN for a control."""


class Job(NamedTuple):
    """What names one probe of an interface."""

    split: str
    task: str
    label_set: str
    fold: int


def fit_all(design: Design, prober: Prober) -> dict[str, NDArray]:
    """Every `Fit` of one interface, as arrays for the cache. `fit_of` reads them."""
    jobs = jobs_of(design, (REAL, SHUFFLED, WORD_TYPES))
    choosing = [key for key in jobs if key.label_set != WORD_TYPES]
    curves = dict(zip(choosing, prober.curves([jobs[key] for key in choosing]), strict=True))
    # Selectivity compares two tasks on one representation, so its control takes the real task's layer.
    curves |= {key: curves[key._replace(label_set=REAL)] for key in jobs if key not in curves}
    tested = prober.test(list(jobs.values()), [choose_layer(curves[key]) for key in jobs])
    real = [key for key in jobs if key.label_set == REAL]
    embedding = dict(zip(real, prober.embedding([jobs[key] for key in real]), strict=True))
    return as_arrays(design, jobs, curves, dict(zip(jobs, tested, strict=True)), embedding)


def jobs_of(design: Design, label_sets: Sequence[str]) -> dict[Job, FoldLabels]:
    """The fold and labels of every probe that the design has, for these label sets."""
    surfaces = design.keys("surface")
    by_type = {name: controls.by_word_type(task.labels, surfaces) for name, task in design.tasks.items()}
    jobs = {}
    for split, folds in design.splits.items():
        for (number, fold), (name, task) in product(enumerate(folds), design.tasks.items()):
            if design.has(task=name, split=split):
                shuffled = controls.shuffled(task.labels, fold)
                labels = {REAL: task.labels, SHUFFLED: shuffled, WORD_TYPES: by_type[name]}
                for one in label_sets:
                    jobs[Job(split, name, one, number)] = FoldLabels(fold=fold, labels=labels[one])
    return jobs


def as_arrays(
    design: Design,
    jobs: Mapping[Job, FoldLabels],
    curves: Mapping[Job, NDArray],
    tested: Mapping[Job, Decisions],
    embedding: Mapping[Job, NDArray] = MappingProxyType({}),
) -> dict[str, NDArray]:
    """The fields of each `Fit`, by "split/task/label set/field"."""
    arrays: dict[str, NDArray] = {}
    for (split, name, label_set), keys in by_key((key[:3], key) for key in jobs).items():
        gold, answers = np.full(len(design.words), -1, np.int8), []
        for key in keys:
            rows = labelled(jobs[key].fold.test, jobs[key].labels)
            gold[rows] = jobs[key].labels[rows]
            answers.append((rows, tested[key]))
        predicted, scores = gather(answers, len(gold), len(design.tasks[name].classes))
        own = [curves[key] for key in keys]
        at_embedding = [embedding.get(key, np.full(2, np.nan)) for key in keys]
        parts = own, list(map(choose_layer, own)), gold, predicted, scores, at_embedding
        for field, values in zip(fields(Fit), parts, strict=True):
            arrays[f"{split}/{name}/{label_set}/{field.name}"] = np.array(values)
    return arrays


def fit_of(arrays: Mapping[str, NDArray], split: str, task: str, label_set: str) -> Fit:
    parts = {field.name: arrays[f"{split}/{task}/{label_set}/{field.name}"] for field in fields(Fit)}
    parts |= {name: parts[name].astype(np.intp) for name in ("gold", "predicted")}
    return Fit(**parts)
