"""From a registry entry or a file to a data set."""

import hashlib
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from harness.core.errors import InputError
from harness.data.downloads import locate
from harness.data.layouts import question_columns, word_columns
from harness.data.messages import quoted, some
from harness.data.options import DataEntry, DataOptions, ReadOptions
from harness.data.records import DataSet, Question, Word
from harness.data.runs import runs_in
from harness.data.sampling import sample_rows
from harness.data.tables import Table, read_table

Item = TypeVar("Item", Word, Question)


@dataclass(frozen=True, slots=True)
class Reader:
    """One sort of data file: how to tell it from the others, and how to read it."""

    name: str
    """As a registry entry's `kind` has it."""
    fits: Callable[[Collection[str]], bool]
    """Given a table's column names."""
    load: Callable[[DataEntry, DataOptions], DataSet[Any]] | None = None
    """None for recorded results, which need no model."""
    owns: Callable[[Path, ReadOptions], object] = lambda *_: False
    """For a file that is known without reading it as a table."""


def reader_of(entry: DataEntry, options: ReadOptions, readers: Sequence[Reader]) -> Reader:
    """The reader that the entry names, or else the last that fits its file."""
    if entry.kind:
        if not (named := [reader for reader in readers if reader.name == entry.kind]):
            names = ", ".join(reader.name for reader in readers)
            raise InputError(f"{entry.id}: there is no kind of data {entry.kind!r}. There are: {names}.")
        return named[-1]
    path, reading = locate(entry)[0], entry.reading(options)
    if found := [reader for reader in readers if reader.owns(path, reading)]:
        return found[-1]
    table = read_table(path, reading, lambda names: any(reader.fits(names) for reader in readers))
    if found := [reader for reader in readers if reader.fits(table.columns)]:
        return found[-1]
    raise InputError(
        f"{path}: its columns are {some(map(quoted, table.columns), 20)}. Words need `surface`; questions "
        "need `question`, options and `answer`; responses need `response`. "
        "Map other names with --columns=OURS=YOURS."
    )


def load_words(entry: DataEntry, options: DataOptions) -> DataSet[Word]:
    from harness.data.words import words_from

    path, reading = _only_file(entry), entry.reading(options)
    if _is_treebank(path):
        from harness.data.treebank import read_treebank

        table = read_treebank(path, reading)
    else:
        table = read_table(path, reading, lambda names: "surface" in names, word_columns)
    words, warnings = words_from(table, entry)
    return _data_set(entry, table, words, warnings, options.limit)


def load_questions(entry: DataEntry, options: DataOptions) -> DataSet[Question]:
    from harness.data.questions import questions_from, set_aside_examples

    reading = entry.reading(options)
    table = read_table(_only_file(entry), reading, lambda names: "question" in names, question_columns)
    questions, warnings = questions_from(table, reading)
    tested, examples, notes = set_aside_examples(questions)
    data = _data_set(entry, table, tested, warnings + notes, options.limit)
    return replace(data, examples=tuple(examples))


def _has_questions(names: Collection[str]) -> bool:
    asked = set(question_columns(list(names)))
    return "question" in asked and ("choices" in asked or {"a", "b"} <= asked)


def _is_treebank(path: Path) -> bool:
    return path.suffix.lower() == ".conllu"


def _only_file(entry: DataEntry) -> Path:
    if len(entry.files) > 1:
        raise InputError(f"{entry.id}: words and questions come from one file. Give each file its own entry.")
    return locate(entry)[0]


def _data_set(
    entry: DataEntry, table: Table, rows: list[Item], warnings: list[str], limit: int | None
) -> DataSet[Item]:
    if entry.rows not in (None, len(table.rows)):
        raise InputError(
            f"{table.path}: {len(table.rows):,} rows, but {entry.id} has {entry.rows:,}. "
            "The file is cut or is another version; delete it and fetch it again."
        )
    taken = sample_rows(rows, limit) if limit and limit < len(rows) else rows
    return DataSet(
        name=entry.id or table.path.stem,
        rows=tuple(taken),
        checksum=_checksum(rows, table.path),
        limit=len(taken) if len(taken) < len(rows) else None,
        exact_keys=entry.exact_keys,
        warnings=(*entry.notes, *table.warnings, *warnings),
    )


def _checksum(rows: Sequence[Word | Question], path: Path) -> str:
    total = hashlib.sha256()
    for row in rows:
        if isinstance(row, Word):
            content: list[object] = [row.id, row.fields]
        else:
            content = [row.id, row.text, row.options, row.gold, row.context, row.cluster, row.extra]
        try:
            total.update(json.dumps(content, sort_keys=True, ensure_ascii=False).encode())
        except UnicodeEncodeError:
            raise InputError(
                f"{path}, id {row.id!a}: a lone surrogate (\\ud800 to \\udfff) is not text. Delete it."
            ) from None
    return total.hexdigest()


WORDS = Reader(
    "words",
    lambda names: "surface" in word_columns(list(names)),
    load_words,
    lambda path, _: _is_treebank(path),
)
QUESTIONS = Reader("questions", _has_questions, load_questions)
RESPONSES = Reader(
    "responses",
    lambda names: bool({*names} & {"response", "logprobs", "filtered_resps", "resps"}),
    owns=runs_in,
)


def kind_of(entry: DataEntry, options: ReadOptions) -> str:
    """Which of the shipped sorts of data an entry holds."""
    return reader_of(entry, options, (WORDS, QUESTIONS, RESPONSES)).name
