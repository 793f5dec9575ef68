"""The comparison of two models' probes on the same words and folds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.compare.differences import Compared, Difference, Outcomes
from harness.compare.records import Fault
from harness.core.errors import NotApplicable
from harness.core.records import Row
from harness.data.cells import column_name
from harness.data.messages import counted
from harness.probing.analysis import Analysis
from harness.probing.design import Case, Design
from harness.probing.options import headline_split
from harness.stats.paired import Z_POWER, Z
from harness.stats.resampled import Resampled


def compare_probes(base: Analysis, new: Analysis, by: Sequence[str]) -> Compared:
    """Every case's change, led by the mean over interfaces and tasks, on unseen lemmas if possible."""
    unread = len(new.design.unknown - base.design.unknown)
    why = f"Only the baseline's tokenizer can read {counted(unread, 'word')}. They are left out"
    base, new = base.without(new.design.unknown), new.without(base.design.unknown)
    design, cases = new.design, [case for case in new.design.cases() if base.design.has(**case._asdict())]
    if not cases:
        raise NotApplicable("the two models have no interface and task in common")
    lost = [task for task in base.design.tasks if all(case.task != task for case in cases)]
    unfit = [f"{why}, which could hide a drop. Remove them from the data."] * bool(unread)
    unfit += [f"Only the baseline is probed for {task}, which could hide a drop." for task in lost]
    held_out = leading_split(design)
    pooled = [case for case in cases if case.split == held_out]
    unfit += [
        f"The task {task} is left out of {held_out}, which could hide a drop. Give it its own run."
        for task in design.tasks
        if not design.has(task=task, split=held_out)
    ]
    tables: dict[str, list[Row]] = {"compare_slices": [], "compare_flips": []}
    for task in dict.fromkeys(case.task for case in pooled):
        name, (outcomes, flip) = {"task": task, "split": held_out}, _outcomes(base, new, task, held_out)
        for column in map(column_name, by):
            if any(keys := design.keys(column)):
                tables["compare_slices"] += outcomes.slices(name, column, [keys[i] for i in outcomes.item])
        tables["compare_flips"] += outcomes.flips(name, flip)
    return Compared(
        headlines=[mean_difference(base, new, Case("all", "all", held_out), pooled)],
        details=[mean_difference(base, new, case, [case]) for case in cases],
        tables=tables,
        mismatches=[f"{why}."] * bool(unread) + [*_unlike(base.design, design)],
        unfit=[Fault(why=reason) for reason in unfit],
        notes=[
            f"{design.data.name} has no column {name}, so it is not sliced by it."
            for name in by
            if not any(design.keys(column_name(name)))
        ],
    )


def _unlike(base: Design, new: Design) -> Iterator[str]:
    """How the interfaces of an encoder and a decoder differ."""
    if base.axes.encoder != new.axes.encoder:
        yield (
            f"Only the {'baseline' if base.axes.encoder else 'new model'} is an encoder: its target states "
            "also see the text after the word."
        )
    if alone := sorted({case.interface for case in {*base.cases()} ^ {*new.cases()}}):
        yield f"What only one of the two is probed for is left out, under {', '.join(alone)}."


def leading_split(design: Design) -> str:
    """The headline's split. It must have every task, or a drop in one could pass the gate."""
    tasks = {
        split: sum(design.has(task=task, split=split) for task in design.tasks) for split in design.splits
    }
    return headline_split(split for split, count in tasks.items() if count == max(tasks.values()))


def mean_difference(base: Analysis, new: Analysis, name: Case, cases: Sequence[Case]) -> Difference:
    """The change in the mean macro-F1 over `cases`, which share a split."""

    def scores(side: Analysis, predictor: str = "") -> list[Resampled]:
        return [
            side.resample((predictor or interface, split), task)["macro_f1"]
            for interface, task, split in cases
        ]

    old, fresh = scores(base), scores(new)
    change = Resampled.mean([one - other for one, other in zip(fresh, old, strict=True)])
    labelled = np.any([new.design.tasks[task].labels >= 0 for _, task, _ in cases], axis=0)
    labelled &= new.design.fold_of(name.split) >= 0
    clusters = new.bootstrap(new.unit(name.split, task=name.task)).cluster[labelled]
    estimate = replace(change.estimate(), n_clusters=len(np.unique(clusters)))
    error = change.stretch * float(np.nanstd(change.values[1:]))

    def clusters_needed(bound: float) -> int:
        # The sampling error shrinks with the root of the size, and the unseen part with the size itself.
        gap, spread = abs(estimate.value - bound), ((Z + Z_POWER) * error) ** 2
        unseen = change.below if bound < estimate.value else change.above
        return math.ceil(estimate.n_clusters * (spread + math.hypot(spread, 2 * gap * unseen)) / 2 / gap**2)

    return Difference(
        name=name._asdict() | {"metric": "macro_f1"},
        base=float(Resampled.mean(old).values[0]),
        new=float(Resampled.mean(fresh).values[0]),
        estimate=estimate,
        p=estimate.p_against(0),
        n_items=int(labelled.sum()),
        clusters_needed=clusters_needed,
        counts={"majority": float(Resampled.mean(scores(new, "majority")).values[0])},
    )


def _outcomes(base: Analysis, new: Analysis, task: str, split: str) -> tuple[Outcomes, Callable[[int], Row]]:
    """A row for each interface and labelled word, and what describes one of them in `compare_flips`."""
    design, gold, classes = new.design, new.design.tasks[task].labels, new.design.tasks[task].classes
    interfaces = [
        name
        for name in design.interfaces
        if all(side.design.has(interface=name, task=task) for side in (base, new))
    ]
    words = np.flatnonzero((gold >= 0) & (design.fold_of(split) >= 0))
    item = np.tile(words, len(interfaces))
    old, fresh = (
        np.concatenate([side.outcome(one, task, split)[1][words] for one in interfaces])
        for side in (base, new)
    )

    def flip(row: int) -> Row:
        word = design.words[item[row]]
        return {
            "id": word.id,
            "text": word.fields["surface"],
            "under": interfaces[row // len(words)],
            "answer": word.key(task),
            "base_answer": classes[old[row]],
            "new_answer": classes[fresh[row]],
        }

    cluster = new.bootstrap(new.unit(split, task=task)).cluster[item]
    return Outcomes(base=old == gold[item], new=fresh == gold[item], item=item, cluster=cluster), flip
