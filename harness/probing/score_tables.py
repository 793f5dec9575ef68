"""The tables of scores and of differences between them. docs/probing.md lists their columns."""

import csv
from collections.abc import Callable, Iterator
from functools import wraps
from itertools import combinations, product
from statistics import fmean

import numpy as np

from harness.core.records import Row
from harness.paths import FIXTURES
from harness.probing import metrics
from harness.probing.analysis import CHANCE, Analysis
from harness.probing.design import Case
from harness.probing.fits import SHUFFLED, WORD_TYPES
from harness.probing.options import LEMMA, RANDOM, ROOT, SURFACE, TASKS
from harness.probing.splits import column_of
from harness.stats.estimates import Estimate

Table = Iterator[Row]


def by_case(rows_of: Callable[[Analysis, Case], Table]) -> Callable[[Analysis], Table]:
    """A table made of every case's rows, each opening with its interface, task and split."""

    @wraps(rows_of)
    def table(analysis: Analysis) -> Table:
        return (case._asdict() | row for case in analysis.design.cases() for row in rows_of(analysis, case))

    return table


@by_case
def probing(analysis: Analysis, case: Case) -> Table:
    interface, task, split = case
    f1, accuracy = analysis.score(*case), analysis.score(*case, metric="accuracy")
    gain, over_chance = (
        analysis.difference((interface, split), (rival, split), task, metric="accuracy")
        for rival in ("majority", CHANCE)
    )
    yield {
        "macro_f1": f1.value,
        "accuracy": accuracy.value,
        "majority_accuracy": analysis.observed("majority", task, split, "accuracy"),
        **_columns("macro_f1", f1),
        **_columns("accuracy", accuracy),
        "resampled": analysis.unit(split, task=task),
        "majority_macro_f1": analysis.observed("majority", task, split, "macro_f1"),
        **_columns("accuracy_gain", gain),
        "chance_accuracy": analysis.observed(CHANCE, task, split, "accuracy"),
        **_columns("accuracy_over_chance", over_chance),
    }


def deltas(analysis: Analysis) -> Table:
    design = analysis.design
    for interface, task in dict.fromkeys(case[:2] for case in design.cases()):
        row = {"interface": interface, "task": task, "delta_lemma": float("nan"), "delta_root": float("nan")}
        for split in design.lexical_splits:
            if _runs(analysis, interface, task, RANDOM, split):
                gap = analysis.difference((interface, RANDOM), (interface, split), task)
                row |= _columns(f"delta_{column_of(split)}", gap)
        yield row


def baselines(analysis: Analysis) -> Table:
    analysis = analysis.model_free
    for case in analysis.rival_cases():
        key = {"baseline": case.interface, "task": case.task, "split": case.split}
        accuracy = metrics.accuracy(analysis.fold_counts(*case)).mean()
        yield key | _columns("macro_f1", analysis.score(*case)) | {"accuracy": accuracy}


@by_case
def probing_folds(analysis: Analysis, case: Case) -> Table:
    real = analysis.fold_counts(*case)
    columns = {
        "rows": real[:, 1].sum(axis=-1).astype(int),
        "layer": analysis.fit(*case).layers,
        "macro_f1": np.where(real[:, 1].all(axis=-1), metrics.macro_f1(real), np.nan),
        "accuracy": metrics.accuracy(real),
        "majority_accuracy": metrics.accuracy(analysis.fold_counts("majority", case.task, case.split)),
        "shuffled_layer": analysis.fit(*case, SHUFFLED).layers,
        "shuffled_accuracy": metrics.accuracy(analysis.fold_counts(*case, SHUFFLED)),
    }
    for fold in range(len(real)):
        yield {"fold": fold} | {name: values[fold] for name, values in columns.items()}


@by_case
def probing_gaps(analysis: Analysis, case: Case) -> Table:
    """Each gap, as what repeated words give the random split plus what other forms of a known word do."""
    interface, task, split = case
    if split in analysis.design.lexical_splits and _runs(analysis, interface, task, RANDOM, SURFACE):
        random, surface, lexical = ((interface, name) for name in (RANDOM, SURFACE, split))
        yield (
            _columns("gap", analysis.difference(random, lexical, task))
            | _columns("repeats", analysis.difference(random, surface, task))
            | _columns("transfer", analysis.difference(surface, lexical, task))
        )


def probing_differences(analysis: Analysis) -> Table:
    design = analysis.design
    pairs = [
        *combinations(design.interfaces, 2),
        *((name, rival) for name in design.interfaces for rival in analysis.spelling_rivals(name)),
        *((name, rival) for name in design.interfaces for rival in analysis.lookups(name)),
    ]
    cases = {*design.cases(), *analysis.rival_cases()}
    for (one, other), task, split in product(pairs, design.tasks, design.splits):
        if {(one, task, split), (other, task, split)} <= cases:
            gain = analysis.difference((one, split), (other, split), task)
            key = {"interface": one, "minus": other, "task": task, "split": split}
            yield key | _columns("difference", gain)


@by_case
def probing_selectivity(analysis: Analysis, case: Case) -> Table:
    """Accuracy less that on one random label for each word type. Spelling alone is selective too."""
    side = case.interface, case.split
    selectivity = analysis.difference(side, side, case.task, metric="accuracy", other_label_set=WORD_TYPES)
    control = analysis.score(*case, metric="accuracy", label_set=WORD_TYPES)
    yield _columns("selectivity", selectivity) | _columns("control_accuracy", control)


def published(analysis: Analysis, model: str) -> Table:
    """Our scores beside the study's. Its deltas are means over its four interfaces and three tasks."""
    interfaces = ("full-prompt-final", "free-prompt-final", "target-final", "target-mean")
    splits = (RANDOM, LEMMA, ROOT)
    if not set(product(interfaces, TASKS, splits)) <= set(analysis.design.cases()):
        return
    ours = {case: analysis.score(*case).value for case in product(interfaces, TASKS, splits)}

    def beside(quantity: str, theirs: str, own: float, interface: str = "mean", task: str = "mean") -> Row:
        values = {"published": float(theirs), "ours": own, "difference": own - float(theirs)}
        return {"interface": interface, "task": task, "quantity": quantity} | values

    for row, split in product(_study("deltas"), (LEMMA, ROOT)):
        if row["model"] == model:
            gap = fmean(ours[*pair, RANDOM] - ours[*pair, split] for pair in product(interfaces, TASKS))
            yield beside(f"delta_{column_of(split)}", row[f"delta_{column_of(split)}"], gap)
    for row, split in product(_study(model), splits):
        interface, task = row["interface"], row["task"]
        yield beside(split, row[split], ours[interface, task, split], interface, task)


def _study(name: str) -> list[dict[str, str]]:
    path = FIXTURES / "published" / f"probing_{name}.csv"
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.is_file() else []


def _runs(analysis: Analysis, interface: str, task: str, *splits: str) -> bool:
    return all(analysis.design.has(interface=interface, task=task, split=split) for split in splits)


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


ALL = (probing, deltas, baselines, probing_folds, probing_gaps, probing_differences, probing_selectivity)
