"""The tables of scores and of differences between them. docs/probing.md lists their columns."""

import csv
from collections.abc import Iterator
from itertools import combinations, product
from statistics import fmean
from typing import Any

import numpy as np

from harness.paths import FIXTURES
from harness.probing import metrics
from harness.probing.analysis import CHANCE, Analysis
from harness.probing.fits import REAL, SHUFFLED, WORD_TYPES
from harness.probing.options import LEMMA, RANDOM, ROOT, SURFACE, TASKS
from harness.probing.splits import column_of
from harness.stats.estimates import Estimate

Table = Iterator[dict[str, Any]]


def probing(analysis: Analysis) -> Table:
    for interface, task, split in analysis.design.cells():
        f1, accuracy = (
            analysis.score(interface, task, split, metric=metric) for metric in ("macro_f1", "accuracy")
        )
        majority, chance = (
            analysis.resample((rival, split), task, REAL, analysis.unit(split))
            for rival in ("majority", CHANCE)
        )
        gain, over_chance = (
            analysis.difference((interface, split), (rival, split), task, metric="accuracy")
            for rival in ("majority", CHANCE)
        )
        yield {
            "interface": interface,
            "task": task,
            "split": split,
            "macro_f1": f1.value,
            "accuracy": accuracy.value,
            "majority_accuracy": majority["accuracy"].values[0],
            **_columns("macro_f1", f1),
            **_columns("accuracy", accuracy),
            "resampled": analysis.unit(split),
            "majority_macro_f1": majority["macro_f1"].values[0],
            **_columns("accuracy_gain", gain),
            "chance_accuracy": chance["accuracy"].values[0],
            **_columns("accuracy_over_chance", over_chance),
        }


def deltas(analysis: Analysis) -> Table:
    design = analysis.design
    for interface, task in dict.fromkeys(cell[:2] for cell in design.cells()):
        row = {"interface": interface, "task": task, "delta_lemma": float("nan"), "delta_root": float("nan")}
        for split in design.lexical_splits:
            if _runs(analysis, interface, task, RANDOM, split):
                gap = analysis.difference((interface, RANDOM), (interface, split), task)
                row |= _columns(f"delta_{column_of(split)}", gap)
        yield row


def baselines(analysis: Analysis) -> Table:
    analysis = analysis.model_free
    for baseline, task, split in analysis.baseline_cells():
        accuracy = metrics.accuracy(analysis.fold_counts(baseline, task, split)).mean()
        yield {
            "baseline": baseline,
            "task": task,
            "split": split,
            **_columns("macro_f1", analysis.score(baseline, task, split)),
            "accuracy": accuracy,
        }


def probing_folds(analysis: Analysis) -> Table:
    for interface, task, split in analysis.design.cells():
        real, shuffled = (
            analysis.fold_counts(interface, task, split),
            analysis.fold_counts(interface, task, split, SHUFFLED),
        )
        columns = {
            "rows": real[:, 1].sum(axis=-1).astype(int),
            "layer": analysis.fit(interface, task, split).layers,
            "macro_f1": np.where(real[:, 1].all(axis=-1), metrics.macro_f1(real), np.nan),
            "accuracy": metrics.accuracy(real),
            "majority_accuracy": metrics.accuracy(analysis.fold_counts("majority", task, split)),
            "shuffled_layer": analysis.fit(interface, task, split, SHUFFLED).layers,
            "shuffled_accuracy": metrics.accuracy(shuffled),
        }
        for fold in range(len(real)):
            yield {"interface": interface, "task": task, "split": split, "fold": fold} | {
                name: values[fold] for name, values in columns.items()
            }


def probing_gaps(analysis: Analysis) -> Table:
    """Each gap is what repeated words give the random split, plus what other forms of a known word do."""
    design = analysis.design
    for interface, task, split in product(design.interfaces, design.tasks, design.lexical_splits):
        if not _runs(analysis, interface, task, RANDOM, SURFACE, split):
            continue
        random, surface, lexical = ((interface, name) for name in (RANDOM, SURFACE, split))
        row: dict[str, Any] = {"interface": interface, "task": task, "split": split}
        for part, sides in {
            "gap": (random, lexical),
            "repeats": (random, surface),
            "transfer": (surface, lexical),
        }.items():
            row |= _columns(part, analysis.difference(*sides, task))
        yield row


def probing_differences(analysis: Analysis) -> Table:
    design = analysis.design
    pairs = [
        *combinations(design.interfaces, 2),
        *((name, rival) for name in design.interfaces for rival in analysis.spelling_rivals(name)),
        *((name, rival) for name in design.interfaces for rival in analysis.lookups(name)),
    ]
    cells = {*design.cells(), *analysis.baseline_cells()}
    for (one, other), task, split in product(pairs, design.tasks, design.splits):
        if {(one, task, split), (other, task, split)} <= cells:
            gain = analysis.difference((one, split), (other, split), task)
            yield {"interface": one, "minus": other, "task": task, "split": split} | _columns(
                "difference", gain
            )


def probing_selectivity(analysis: Analysis) -> Table:
    """Accuracy less that on one random label for each word type. Spelling alone is selective too."""
    for interface, task, split in analysis.design.cells():
        side = interface, split
        selectivity = analysis.difference(side, side, task, metric="accuracy", other_kind=WORD_TYPES)
        control = analysis.score(interface, task, split, metric="accuracy", kind=WORD_TYPES)
        key = {"interface": interface, "task": task, "split": split}
        yield (key | _columns("selectivity", selectivity) | _columns("control_accuracy", control))


def published(analysis: Analysis, model: str) -> Table:
    """Ours beside the study's. Its deltas are means over its four interfaces and three tasks."""
    interfaces = ("full-prompt-final", "free-prompt-final", "target-final", "target-mean")
    splits = (RANDOM, LEMMA, ROOT)
    if not set(product(interfaces, TASKS, splits)) <= set(analysis.design.cells()):
        return
    ours = {cell: analysis.score(*cell).value for cell in product(interfaces, TASKS, splits)}

    def beside(
        quantity: str, theirs: str, own: float, interface: str = "mean", task: str = "mean"
    ) -> dict[str, Any]:
        values = {"published": float(theirs), "ours": own, "difference": own - float(theirs)}
        return {"interface": interface, "task": task, "quantity": quantity} | values

    for row, split in product(_study("deltas"), (LEMMA, ROOT)):
        if row["model"] == model:
            gap = fmean(ours[*cell, RANDOM] - ours[*cell, split] for cell in product(interfaces, TASKS))
            yield beside(f"delta_{column_of(split)}", row[f"delta_{column_of(split)}"], gap)
    for row, split in product(_study(model), splits):
        yield beside(
            split, row[split], ours[row["interface"], row["task"], split], row["interface"], row["task"]
        )


def _study(name: str) -> list[dict[str, str]]:
    path = FIXTURES / "published" / f"probing_{name}.csv"
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.is_file() else []


def _runs(analysis: Analysis, interface: str, task: str, *splits: str) -> bool:
    return all(analysis.design.has(interface=interface, task=task, split=split) for split in splits)


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


ALL = (probing, deltas, baselines, probing_folds, probing_gaps, probing_differences, probing_selectivity)
