"""From a registry entry or a file to a data set."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.data.downloads import locate
from harness.data.layouts import kind_from, question_columns, word_columns
from harness.data.messages import quoted, some
from harness.data.options import DataEntry, DataOptions, Kind, ReadOptions
from harness.data.questions import questions_from, set_aside_examples
from harness.data.records import DataSet, Question, Row, Word
from harness.data.runs import runs_in
from harness.data.sampling import sample_rows
from harness.data.tables import Table, read_table
from harness.data.words import words_from
from harness.errors import InputError

__all__ = ["kind_of", "load_questions", "load_words", "locate"]


def kind_of(entry: DataEntry, options: ReadOptions) -> Kind:
    """What the entry says it holds, or else what its columns say."""
    if entry.kind:
        return entry.kind
    path = locate(entry)[0]
    if _is_treebank(path):
        return "words"
    if runs_in(path, entry.reading(options)):
        return "responses"
    table = read_table(path, entry.reading(options), lambda names: kind_from(names) is not None)
    if kind := kind_from(table.columns):
        return kind
    raise InputError(
        f"{path}: its columns are {some(map(quoted, table.columns), 20)}. Words need `surface`; questions "
        "need `question`, options and `answer`; responses need `response`. "
        "Map other names with --columns=OURS=YOURS."
    )


def load_words(entry: DataEntry, options: DataOptions) -> DataSet[Word]:
    path, reading = _only_file(entry), entry.reading(options)
    if _is_treebank(path):
        from harness.data.treebank import read_treebank

        table = read_treebank(path, reading)
    else:
        table = read_table(path, reading, lambda names: "surface" in names, word_columns)
    words, warnings = words_from(table, entry)
    return _data_set(entry, table, words, warnings, options.limit)


def load_questions(entry: DataEntry, options: DataOptions) -> DataSet[Question]:
    reading = entry.reading(options)
    table = read_table(_only_file(entry), reading, lambda names: "question" in names, question_columns)
    questions, warnings = questions_from(table, reading)
    tested, examples, notes = set_aside_examples(questions)
    data = _data_set(entry, table, tested, warnings + notes, options.limit)
    return replace(data, examples=tuple(examples))


def _is_treebank(path: Path) -> bool:
    return path.suffix.lower() == ".conllu"


def _only_file(entry: DataEntry) -> Path:
    if len(entry.files) > 1:
        raise InputError(f"{entry.id}: words and questions come from one file. Give each file its own entry.")
    return locate(entry)[0]


def _data_set(
    entry: DataEntry, table: Table, rows: list[Row], warnings: list[str], limit: int | None
) -> DataSet[Row]:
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
