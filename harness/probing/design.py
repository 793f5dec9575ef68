"""Everything that a words file decides before any model runs: prompts, labels and folds."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from harness.core.digests import digest
from harness.core.errors import InputError, NotApplicable
from harness.core.text import listed
from harness.data.examples import Target
from harness.data.messages import counted, some
from harness.data.records import DataSet, Word
from harness.probing import giveaways, prompts, sentences, splits
from harness.probing.classes import kept_classes
from harness.probing.groups import keys_of
from harness.probing.options import RUNNING_TEXT, SENTENCE, Axes, Interface
from harness.probing.splits import Fold, Rows
from harness.probing.transfers import transfer_fold
from harness.store.bundles import Bundle

Labels = NDArray[np.intp]
"""A class index for each row; -1 where the row has no label, and so takes no part."""
Part = TypeVar("Part")


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """A column of labels to probe for."""

    classes: tuple[str, ...]
    labels: Labels
    rare: tuple[str, ...] = ()
    """The classes that are left out, where a column has very many."""

    def coverage(self, values: Sequence[str]) -> str:
        """In words, how much of its column the classes that are kept cover."""
        kept, labelled_rows = (self.labels >= 0).sum(), sum(map(bool, values))
        return (
            f"keeps the commonest {len(self.classes)} of its {len(self.classes) + len(self.rare):,} classes, "
            f"which cover {kept:,} of its {labelled_rows:,} rows ({kept / labelled_rows:.0%})"
        )


class Case(NamedTuple):
    """What one score is of. A rival's name can stand for the interface."""

    interface: str
    task: str
    split: str


def labelled(rows: Rows, labels: Labels) -> Rows:
    return rows[labels[rows] >= 0]


class Design:
    """The prompts, interfaces, tasks and splits that a data set supports, of those asked for."""

    def __init__(self, data: DataSet[Word], axes: Axes, unknown: Collection[int] = ()) -> None:
        self.data, self.words, self.axes = data, data.rows, axes
        self.unknown = frozenset(unknown)
        """Rows that a model's tokenizer cannot read. They stay in the folds, and join no task."""
        self.left_out: dict[tuple[str, ...], str] = {}
        """Why a prompt, split or task is not run, by that word and its name; or a pair of them, by both."""
        self.targets: Mapping[str, Sequence[Target]] = self._supported("prompt", axes.prompts, self._targets)
        self.interfaces: Mapping[str, Interface] = {
            name: one for name, one in axes.interfaces.items() if one.prompt in self.targets
        }
        self._groups = cache(lambda column: splits.group_keys(self.words, column, data.exact_keys))
        self._shows = cache(lambda field, task: giveaways.shows(self.words, field, task))
        self.sentence_tasks = [task for task in axes.tasks if self._is_the_sentences(task)]
        """The tasks whose label belongs to the sentence, where an interface sees that sentence."""
        self.leaky: list[tuple[str, str]] = []
        """Each of those tasks with each split that it is left out of, for sharing sentences."""
        needed = [split for split in axes.splits if self.sentence_tasks or split not in axes.standby]
        self.splits: Mapping[str, Sequence[Fold]] = self._supported("split", needed, self._folds)
        self.tasks: Mapping[str, Task] = self._supported("task", axes.tasks, self._task)
        self.interfaces = {name: one for name, one in self.interfaces.items() if self.has(interface=name)}
        self.splits = {name: folds for name, folds in self.splits.items() if self.has(split=name)}
        explained = {*self.splits, *(split for _, split in self.leaky)}
        for name in () if self.unknown else axes.transfers.keys() - explained:
            why = self._why_left_out({"split": name})
            raise InputError(f"{data.name}: --transfer={axes.transfers[name]} has no task: {why}.")

    def without(self, unknown: Collection[int]) -> "Design":
        """The same prompts and folds, with these rows out of every task too."""
        return (
            self if self.unknown >= set(unknown) else Design(self.data, self.axes, {*self.unknown, *unknown})
        )

    def unknown_in(self, bundle: Bundle) -> set[int]:
        """The rows whose targets the bundle's tokenizer turned into `<unk>`, wholly or in part."""
        return {
            row
            for prompt in self.targets
            for row, example in enumerate(bundle.examples(prompt)[: len(self.words)])
            if example.unknown
        }

    def require(self, **names: str) -> None:
        """Raise NotApplicable unless this `prompt`, `interface`, `task` and `split` are run together."""
        if reason := self._why_left_out(names):
            raise NotApplicable(reason)

    def has(self, **names: str) -> bool:
        """Whether `require` would pass."""
        return not self._why_left_out(names)

    def cases(self) -> list[Case]:
        """Every interface, task and split that are run together."""
        cases = map(Case._make, product(self.interfaces, self.tasks, self.splits))
        return [case for case in cases if self.has(**case._asdict())]

    @property
    def lexical_splits(self) -> list[str]:
        return [split for split in self.axes.lexical_splits if split in self.splits]

    @property
    def key_columns(self) -> list[str]:
        """The columns of the data by which a test row can be known from training."""
        columns = ["surface", "lemma", "root", "pattern", *map(splits.column_of, self.lexical_splits)]
        columns += ["sentence"] * any(map(self._sees_sentence, self.interfaces))
        return [column for column in dict.fromkeys(columns) if any(self.keys(column))]

    def fields_seen(self, interface: str) -> list[str]:
        """All of the prompt's fields, except that a decoder's target sees only those up to itself."""
        one = self.interfaces[interface]
        fields = list(self.axes.prompts[one.prompt].fields)
        return fields if self.axes.sees_all(one) else fields[: fields.index("target") + 1]

    def keys(self, column: str) -> list[str]:
        return keys_of(self.words, column)

    def groups(self, column: str) -> list[str]:
        """For each row, the group that it is held out or resampled with."""
        return self._groups(column)

    def fold_of(self, split: str) -> Rows:
        """The fold in which each row is tested; -1 for a row that a transfer does not test."""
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

    def _sees_sentence(self, interface: str) -> bool:
        return not RUNNING_TEXT.isdisjoint(self.fields_seen(interface))

    def _field_showing(self, interface: str, task: str) -> str | None:
        return next((field for field in self.fields_seen(interface) if self._shows(field, task)), None)

    def _is_the_sentences(self, task: str) -> bool:
        in_context = list(filter(self._sees_sentence, self.interfaces))
        if not (in_context and sentences.label_is_the_sentences(self.words, task)):
            return False
        return not all(self._field_showing(name, task) for name in in_context)

    def _why_left_out(self, names: Mapping[str, str]) -> str:
        for axis, name in names.items():
            if name not in getattr(self.axes, f"{axis}s"):
                return f"the {axis} {name} is not part of this run"
            key = ("prompt", self.axes.interfaces[name].prompt) if axis == "interface" else (axis, name)
            if key in self.left_out:
                return self.left_out[key]
            if axis == "split" and name in self.axes.standby and not self.sentence_tasks:
                return f"no task needs the split {name}"
        for axis in ("interface", "split"):
            if axis in names:
                tasks = [names["task"]] if "task" in names else self.tasks
                reasons = [self.left_out.get((axis, names[axis], "task", task), "") for task in tasks]
                if all(reasons):
                    return reasons[0]
        return ""

    def _targets(self, prompt: str) -> list[Target]:
        return prompts.to_run(self.axes, prompt, self.words)

    def _folds(self, split: str) -> list[Fold]:
        if split in self.axes.transfers:
            return [transfer_fold(self.data, self.axes.transfers[split], self.axes.fold_seed)]
        return splits.make_folds(self.words, split, self.data.exact_keys, self.axes.fold_seed)

    def _supported(self, axis: str, names: Iterable[str], make: Callable[[str], Part]) -> dict[str, Part]:
        made, reasons = {}, []
        for name in names:
            try:
                made[name] = make(name)
            except NotApplicable as reason:
                self.left_out[axis, name] = f"the {axis} {name} is left out: {reason}"
                reasons.append(f"{name}: {reason}")
        if not made:
            remedy = _REMEDY["tokenizer" if self.unknown else axis]
            if axis == "task":
                remedy += (
                    f" The columns are {some(dict.fromkeys(n for w in self.words for n in w.fields), 20)}."
                )
            raise InputError(f"{self.data.name} supports no {axis} ({'; '.join(reasons)}). {remedy}")
        return made

    def _task(self, column: str) -> Task:
        if not any(values := self.keys(column)):
            raise NotApplicable(f"the data has no {column}")
        kept = kept_classes(self.data, column)
        rare = tuple(sorted(set(values) - kept - {""}))
        values = ["" if row in self.unknown else value for row, value in enumerate(values)]
        classes = tuple(sorted(kept.intersection(values)))
        if not classes:
            raise NotApplicable("the tokenizer reads every word as an unknown token")
        if len(classes) == 1:
            raise NotApplicable(f"its only class is {classes[0]}")
        number = {label: index for index, label in enumerate(classes)}
        labels = np.array([number.get(value, -1) for value in values])
        task = Task(classes=classes, labels=labels, rare=rare)
        try:
            self._leave_out_cells(column, labels)
        except NotApplicable as reason:
            raise NotApplicable(
                f"{reason}; it {task.coverage(self.keys(column))}" if rare else str(reason)
            ) from None
        return task

    def _leave_out_cells(self, task: str, labels: Labels) -> None:
        """Interfaces whose prompt shows the task's label, and splits under which it cannot be learnt."""
        shown, held_out, leaky = {}, {}, []
        for name in self.interfaces:
            if field := self._field_showing(name, task):
                shown[name] = f"the prompt shows the label, in {{{field}}}"
        for name, folds in self.splits.items():
            if (
                task in self.sentence_tasks
                and sentences.shared(self.words, task, folds) > sentences.FEW_SHARED
            ):
                leaky.append(name)
                held_out[name] = _SHARED_SENTENCES
            elif not _fills(labels, folds):
                held_out[name] = (
                    "it has no label in its training, development or test rows"
                    if name in self.axes.transfers
                    else f"its {counted(int((labels >= 0).sum()), 'labelled row')} leave part of a fold empty"
                )
            elif name in self.axes.transfers and len(set(labels[folds[0].test]) - {-1}) == 1:
                held_out[name] = "its test rows all have one class"
            elif (share := giveaways.unlearnable(labels, folds)) > giveaways.MOST:
                held_out[name] = f"{share:.0%} of its test rows have a class that training lacks"
        for reasons, all_of_them in ((shown, self.interfaces), (held_out, self.splits)):
            if len(reasons) == len(all_of_them):
                reason = next(iter(reasons.values()))
                too_few = ", and the sentences are too few to hold out. Bring more of them"
                raise NotApplicable(reason + too_few * (reason == _SHARED_SENTENCES))
        for axis, reasons in (("interface", shown), ("split", held_out)):
            for name, reason in reasons.items():
                self.left_out[axis, name, "task", task] = f"the task {task} is left out of {name}: {reason}"
        remedy = f"Report {SENTENCE}, or probe the words alone with --prompt=free"
        if self.axes.transfers.keys() & leaky:
            remedy += ". A transfer needs different sentences on its two sides"
        for name in leaky:
            why = f"the task {task} is left out of {listed(leaky)}: {_SHARED_SENTENCES}. {remedy}"
            self.left_out["split", name, "task", task] = why
            self.leaky.append((task, name))


def _fills(labels: Labels, folds: Sequence[Fold]) -> bool:
    """Whether every part of every fold has a labelled row."""
    return all(len(labelled(rows, labels)) for fold in folds for rows in fold.parts.values())


_SHARED_SENTENCES = (
    "its label belongs to the sentence, and test rows share sentences with training, so a probe could score "
    "by recognizing the sentence"
)
_REMEDY = {
    "prompt": "Choose one that needs only its columns, such as --prompt=free.",
    "split": "Probing needs more rows, or a larger --limit.",
    "task": "Name a column of labels with --task, choose a prompt that does not show it, or bring more rows.",
    "tokenizer": "Too many words are unknown tokens: choose a model whose tokenizer covers their script.",
}
