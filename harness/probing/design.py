"""Everything that a words file decides before any model runs: prompts, labels and folds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from harness.data.examples import Target
from harness.data.records import DataSet, Word
from harness.digests import digest
from harness.errors import InputError, NotApplicable
from harness.probing import prompts, splits
from harness.probing.options import Axes, Interface
from harness.probing.splits import Fold, Rows

MAX_CLASSES = 100
Labels = NDArray[np.intp]
"""A class index for each row; -1 where the row has no label, and so takes no part."""
Part = TypeVar("Part")


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    classes: tuple[str, ...]
    labels: Labels


def labelled(rows: Rows, labels: Labels) -> Rows:
    return rows[labels[rows] >= 0]


class Design:
    def __init__(self, data: DataSet[Word], axes: Axes) -> None:
        self.data, self.words, self.axes = data, data.rows, axes
        self.left_out: dict[tuple[str, str], str] = {}
        """Why the data cannot support a prompt, split or task, by that word and its name."""
        self.targets: Mapping[str, Sequence[Target]] = self._supported(
            "prompt", axes.prompts, lambda name: prompts.targets(axes.prompts[name], self.words)
        )
        self.splits: Mapping[str, Sequence[Fold]] = self._supported(
            "split", axes.splits, lambda name: splits.make_folds(self.words, name)
        )
        self.tasks: Mapping[str, Task] = self._supported("task", axes.tasks, self._task)
        self.interfaces: Mapping[str, Interface] = {
            name: one for name, one in axes.interfaces.items() if one.prompt in self.targets
        }

    def require(self, **names: str) -> None:
        """Raises NotApplicable, with the reason, for a `prompt`, `interface`, `task` or `split` left out."""
        for kind, name in names.items():
            if name not in getattr(self.axes, f"{kind}s"):
                raise NotApplicable(f"the {kind} {name} is not part of this run")
            key = ("prompt", self.axes.interfaces[name].prompt) if kind == "interface" else (kind, name)
            if key in self.left_out:
                raise NotApplicable(self.left_out[key])

    def cells(self) -> list[tuple[str, str, str]]:
        """Every interface, task and split."""
        return list(product(self.interfaces, self.tasks, self.splits))

    @property
    def lexical_splits(self) -> list[str]:
        return [split for split in self.axes.lexical_splits if split in self.splits]

    def keys(self, column: str) -> list[str]:
        return [word.key(column) for word in self.words]

    def fold_of(self, split: str) -> Rows:
        """The fold in which each row is tested."""
        numbers = np.full(len(self.words), -1)
        for number, fold in enumerate(self.splits[split]):
            numbers[fold.test] = number
        return numbers

    @cached_property
    def folds_checksum(self) -> str:
        return digest(
            {
                split: [[rows.tolist() for rows in fold.parts.values()] for fold in folds]
                for split, folds in self.splits.items()
            }
        )

    def notes(self) -> list[str]:
        """What a reader of the scores must know about them."""
        notes = [
            *self.data.warnings,
            *(f"{reason[0].upper()}{reason[1:]}." for reason in self.left_out.values()),
        ]
        for prompt in self.targets:
            for field, count in prompts.blanks(self.axes.prompts[prompt], self.words).items():
                notes.append(f"The prompt {prompt} shows an empty {field} for {count:,} rows.")
        for split, folds in self.splits.items():
            for name, task in self.tasks.items():
                unlearnt = {
                    task.classes[c]
                    for fold in folds
                    for c in np.setdiff1d(task.labels[fold.test], task.labels[fold.fitted])
                    if c >= 0
                }
                if unlearnt:
                    notes.append(
                        f"Under {split}, {name} {', '.join(sorted(unlearnt))} is tested in a fold "
                        "whose training rows lack it."
                    )
        return notes

    def _supported(self, kind: str, names: Iterable[str], make: Callable[[str], Part]) -> dict[str, Part]:
        made, reasons = {}, []
        for name in names:
            try:
                made[name] = make(name)
            except NotApplicable as reason:
                self.left_out[kind, name] = f"the {kind} {name} is left out: {reason}"
                reasons.append(f"{name}: {reason}")
        if not made:
            raise InputError(f"{self.data.name} supports no {kind} ({'; '.join(reasons)}). {_REMEDY[kind]}")
        return made

    def _task(self, column: str) -> Task:
        values = self.keys(column)
        classes = tuple(sorted(set(values) - {""}))
        if not classes:
            raise NotApplicable(f"the data has no {column}")
        if len(classes) == 1:
            raise NotApplicable(f"its only class is {classes[0]}")
        if len(classes) > MAX_CLASSES:
            raise NotApplicable(f"it has {len(classes):,} classes, and the limit is {MAX_CLASSES}")
        number = {label: index for index, label in enumerate(classes)}
        labels = np.array([number.get(value, -1) for value in values])
        for split, folds in self.splits.items():
            if not all(len(labelled(rows, labels)) for fold in folds for rows in fold.parts.values()):
                raise NotApplicable(
                    f"its {(labels >= 0).sum()} labelled rows leave part of a {split} fold empty"
                )
        return Task(classes=classes, labels=labels)


_REMEDY = {
    "prompt": "Choose one that needs only its columns, such as --prompt=free.",
    "split": "Probing needs more rows, or a larger --limit.",
    "task": "Name a column of labels with --task, or bring more rows.",
}
