"""Two models' probes on the same words and folds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from harness.compare.differences import Compared, Difference, Outcomes
from harness.compare.records import Fault
from harness.core.records import Row
from harness.data.cells import column_name
from harness.data.messages import counted
from harness.probing.analysis import Analysis
from harness.probing.fits import REAL
from harness.probing.intervals import Resampled
from harness.probing.options import headline_split
from harness.stats.paired import Z_POWER, Z

Cell = tuple[str, str, str]
"""An interface, a task and a split."""


def compare_probes(base: Analysis, new: Analysis, by: Sequence[str]) -> Compared:
    """The headline is the mean over interfaces and tasks, on unseen lemmas where the data allows."""
    unread = len(new.design.unknown - base.design.unknown)
    lost = [f"Only the baseline's tokenizer can read {counted(unread, 'word')}. They are left out"] * bool(
        unread
    )
    base, new = base.without(new.design.unknown), new.without(base.design.unknown)
    design, cells = new.design, new.design.cells()
    # The headline's split must have every task, or a drop in one could pass the gate.
    tasks = {
        split: sum(design.has(task=task, split=split) for task in design.tasks) for split in design.splits
    }
    held_out = headline_split(split for split, count in tasks.items() if count == max(tasks.values()))
    pooled = [cell for cell in cells if cell[2] == held_out]
    tables: dict[str, list[Row]] = {"compare_slices": [], "compare_flips": []}
    for task in dict.fromkeys(cell[1] for cell in pooled):
        name, (outcomes, predicted) = {"task": task, "split": held_out}, _outcomes(base, new, task, held_out)
        for column in map(column_name, by):
            if any(keys := design.keys(column)):
                tables["compare_slices"] += outcomes.slices(name, column, [keys[i] for i in outcomes.item])
        tables["compare_flips"] += outcomes.flips(name, partial(_flip, new, task, outcomes, predicted))
    return Compared(
        headlines=[mean_difference(base, new, ("all", "all", held_out), pooled)],
        details=[mean_difference(base, new, cell, [cell]) for cell in cells],
        tables=tables,
        mismatches=[f"{why}." for why in lost],
        unfit=[Fault(why=f"{why}, which could hide a drop. Remove them from the data.") for why in lost],
        notes=[
            f"{design.data.name} has no column {name}, so it is not sliced by it."
            for name in by
            if not any(design.keys(column_name(name)))
        ],
    )


def mean_difference(base: Analysis, new: Analysis, name: Cell, cells: Sequence[Cell]) -> Difference:
    """The change in the mean macro-F1 over `cells`, which share a split."""

    def scores(side: Analysis, subject: str = "") -> list[Resampled]:
        return [
            side.resample((subject or interface, split), task, REAL, new.unit(split))["macro_f1"]
            for interface, task, split in cells
        ]

    old, fresh = scores(base), scores(new)
    change = Resampled.mean([one - other for one, other in zip(fresh, old, strict=True)])
    labelled = np.any([new.design.tasks[task].labels >= 0 for _, task, _ in cells], axis=0)
    clusters = new.bootstrap(new.unit(name[2])).cluster[labelled]
    estimate = replace(change.estimate(), n_clusters=len(np.unique(clusters)))
    error = change.stretch * float(np.nanstd(change.values[1:]))

    def clusters_needed(bound: float) -> int:
        """The sampling error shrinks with the root of the size, and the unseen part with the size itself."""
        gap, spread = abs(estimate.value - bound), ((Z + Z_POWER) * error) ** 2
        unseen = change.below if bound < estimate.value else change.above
        return math.ceil(estimate.n_clusters * (spread + math.hypot(spread, 2 * gap * unseen)) / 2 / gap**2)

    return Difference(
        name=dict(zip(("interface", "task", "split"), name, strict=True)) | {"metric": "macro_f1"},
        base=float(Resampled.mean(old).values[0]),
        new=float(Resampled.mean(fresh).values[0]),
        estimate=estimate,
        p=estimate.p_against(0),
        n_items=int(labelled.sum()),
        clusters_needed=clusters_needed,
        counts={"majority": float(Resampled.mean(scores(new, "majority")).values[0])},
    )


def _interfaces(analysis: Analysis, task: str) -> list[str]:
    return [name for name in analysis.design.interfaces if analysis.design.has(interface=name, task=task)]


def _outcomes(base: Analysis, new: Analysis, task: str, split: str) -> tuple[Outcomes, NDArray]:
    """A row for each interface and labelled word, and the (2, n_rows) classes that the two predict."""
    interfaces, gold = _interfaces(new, task), new.design.tasks[task].labels
    words = np.flatnonzero(gold >= 0)
    predicted = np.array(
        [
            np.concatenate([side.outcome(one, task, split)[1][words] for one in interfaces])
            for side in (base, new)
        ]
    )
    item = np.tile(words, len(interfaces))
    old, fresh = predicted == gold[item]
    cluster = np.unique(new.clusters(new.unit(split)), return_inverse=True)[1][item]
    return Outcomes(base=old, new=fresh, item=item, cluster=cluster), predicted


def _flip(analysis: Analysis, task: str, outcomes: Outcomes, predicted: NDArray, row: int) -> Row:
    design, interfaces = analysis.design, _interfaces(analysis, task)
    word, classes = design.words[outcomes.item[row]], design.tasks[task].classes
    return {
        "id": word.id,
        "text": word.fields["surface"],
        "under": interfaces[row * len(interfaces) // len(outcomes.item)],
        "answer": word.key(task),
        "base_answer": classes[predicted[0, row]],
        "new_answer": classes[predicted[1, row]],
    }
