"""A data set of many files: the subset and split of each, and which splits are tested and shown."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.cells import FileRow
from harness.data.files.folders import DATA_SUFFIXES, contents, files_of
from harness.data.messages import counted, some
from harness.data.tables import Table

TESTED = ("test", "eval", "", "validation", "valid", "val", "dev", "train")
"""In order of preference. The empty name is that of files that belong to no split."""
SHOWN = ("dev", "validation", "valid", "val", "train")
"""The splits that solved examples come from, in order of preference."""
_SPLIT = "|".join(filter(None, TESTED))
_MARKED = re.compile(
    rf"(?P<first>{_SPLIT})(?:[-_. ](?P<rest>.+))?|(?P<start>.+)[-_. ](?P<last>{_SPLIT})", re.I
)
_SHARD = re.compile(r"(?:^data-|^|[-_])(?:\d+-of-\d+(?:-[0-9a-f]+)?|00\d{2,3})$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    """One file of a data set."""

    locate: Callable[[], Path]
    """Downloads the file if need be, so that a split that is not used is not fetched."""
    name: str = ""
    """For messages. Empty where the data set has no other file."""
    subset: str = ""
    split: str = ""

    def place(self, where: str) -> str:
        return f"{self.name} {where}" if self.name else where

    def placed(self, row: FileRow) -> FileRow:
        return FileRow(self.place(row.where), row.cells) if self.name else row

    def column_for(self, table: Table) -> dict[str, str]:
        """Its subset as a cell of each row: `subject`, or `subset` where the file has subjects of its own."""
        return {"subset" if "subject" in table.columns else "subject": self.subset} if self.subset else {}


@dataclass(frozen=True, slots=True, kw_only=True)
class Parts:
    """The files of a data set."""

    source: str
    """For messages: the file, folder, glob or hub name."""
    parts: Sequence[Part]
    split: str = ""
    """The split that the user named."""
    revision: str = ""
    notes: tuple[str, ...] = ()
    origin: tuple[str, ...] = ()
    """A sentence on where a hub data set is from."""

    def of(self, split: str | None) -> list[Part]:
        return [part for part in self.parts if part.split == split]

    @property
    def named(self) -> list[Part]:
        """The files of the split that the user named, or else of all."""
        return self.of(self.testable[0]) if self.split else list(self.parts)

    @property
    def testable(self) -> list[str]:
        """The splits that could be the test, the likeliest first."""
        found = list(dict.fromkeys(part.split for part in self.parts))
        named = [name for name in ([self.split] if self.split else TESTED) if name in found]
        if not named and (self.split or len(found) > 1):
            raise InputError(
                f"{self.source}: its splits are {some(found, 20)}. "
                f"Name one, as in hf:ORG/NAME:CONFIG:{found[0]}."
            )
        return named or found

    def shown_with(self, tested: str) -> str | None:
        """The split of the solved examples."""
        return next((name for name in SHOWN if name != tested and self.of(name)), None)

    def account(self, tested: str) -> tuple[list[str], list[str]]:
        """Sentences on which splits are tested, where some are not, and on files that are lost."""
        own, shown = self.of(tested), self.shown_with(tested)
        if not (others := [part for part in self.parts if part.split != tested and part.name]):
            return [], []
        splits = [name for name in dict.fromkeys(part.split for part in others) if name]
        said = f"{counted(len(own), 'file')} " + (f"of the split `{tested}`" if tested else "of no split")
        notes = [f"Tested: {said}. Not tested: {some(splits)}."] if splits else []
        if shown:
            notes[0] += f" --shots takes its examples from `{shown}`."
        subsets = {part.subset for part in own}
        lost = [
            p.name for p in others if not p.split or (p.subset not in {"", *subsets} and p.split != "train")
        ]
        return notes, [f"Left out, as no tested file has their subset: {some(lost)}."] * bool(lost)


def warnings_of(files: Sequence[tuple[Part, Table]]) -> list[str]:
    """The files' warnings. One that several have is given once."""
    names = by_key((warning, part.name) for part, table in files for warning in table.warnings)
    return [f"{some(own, 3)}: {warning}" if all(own) else warning for warning, own in names.items()]


def parts_in(path: str) -> Parts:
    """The parts of a folder or a glob. `dev/anatomy_dev.csv` is the subset `anatomy` of the split `dev`."""
    files = files_of(path)
    root = Path(os.path.commonpath([file.parent for file in files]))
    places = _places([file.relative_to(root) for file in files])
    parts = [
        Part(locate=file.absolute, name=file.relative_to(root).as_posix(), subset=subset, split=split)
        for file, (subset, split) in zip(files, places, strict=True)
    ]
    notes = []
    if unread := [file.name for file in contents(path) if file.suffix.lower() not in DATA_SUFFIXES]:
        notes.append(f"Left out {counted(len(unread), 'file')} of other formats: {some(unread)}.")
    if (whole := [part for part in parts if part.subset.lower() == "all"]) and len(whole) < len(parts):
        rest = [part.name for part in parts if part not in whole]
        parts, notes = whole, [*notes, f"Read only the subset `{whole[0].subset}`, and not {some(rest)}."]
    for same in by_key(((p.split, p.subset, Path(p.name).with_suffix("")), p) for p in parts).values():
        if len(same) > 1:
            raise InputError(
                f"{path}: {same[0].name} and {same[1].name} look like one table in two formats. "
                f"Choose one with a glob, as in --data='{root}/**/*{Path(same[0].name).suffix}'."
            )
    return Parts(source=path, parts=parts, notes=tuple(notes))


def _places(files: Sequence[Path]) -> list[tuple[str, str]]:
    """Each file's subset and split, from its path below the folder that holds them all."""
    stems = {file: _SHARD.sub("", file.stem) for file in files}
    marks = {file: _marked(stem) for file, stem in stems.items()}
    loose = [file for file in files if not _split_folder(file)]
    # `driving_test.csv` is a subject, unless every file has such a word or `driving_dev.csv` is there too.
    siblings = by_key(((file.parent, marks[file][0].lower()), marks[file][1]) for file in loose)
    are_marked = all(marks[file][1] for file in loose) or any(len(set(s)) > 1 for s in siblings.values())
    folders = by_key((file.parent, marks[file][1]) for file in files)
    found = {}
    for file in files:
        (name, split), folder = marks[file], _split_folder(file)
        if folder:
            is_repeated = set(folders[file.parent]) == {folder}
            name, split = name if is_repeated else stems[file], folder
        elif name and not are_marked:
            name, split = stems[file], ""
        found[file] = [part for part in file.parent.parts if not _split_named(part)], name, split
    beside_tests = {file.parent for file, (_, name, split) in found.items() if name and split == "test"}
    shared = _shared([above for above, _, split in found.values() if split] or [f[0] for f in found.values()])
    return [
        (
            "/".join(dict.fromkeys(filter(None, [*above[shared:], name]))),
            split or ("test" if file.parent in beside_tests else ""),
        )
        for file, (above, name, split) in found.items()
    ]


def _marked(stem: str) -> tuple[str, str]:
    """A file's name without the split that starts or ends it, and that split."""
    if not (found := _MARKED.fullmatch(stem)):
        return stem, ""
    return found["rest"] or found["start"] or "", (found["first"] or found["last"]).lower()


def _split_named(folder: str) -> str:
    name = folder.lower().removeprefix("auxiliary_")
    return name if name in TESTED else ""


def _split_folder(file: Path) -> str:
    return next(filter(None, map(_split_named, reversed(file.parent.parts))), "")


def _shared(paths: Collection[list[str]]) -> int:
    """How many folders all these paths start with."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))
