"""From a registry entry or a file to a data set."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from harness.core.errors import InputError
from harness.data.files.downloads import locate, parts_of
from harness.data.files.ids import joined
from harness.data.files.splits import Part, Parts
from harness.data.formats.runs import runs_in
from harness.data.layouts import NEEDED, has_options, question_columns
from harness.data.logs import holds_results
from harness.data.messages import quoted, some
from harness.data.minimal_pairs import MinimalPair
from harness.data.options import DataEntry, DataOptions, ReadOptions
from harness.data.pairs.reading import has_pairs, pair_columns, pairs_from
from harness.data.records import DataSet, Question, Word
from harness.data.response_columns import has_responses
from harness.data.selection import in_short_sentences, selected
from harness.data.tables import read_table
from harness.data.words.files import holds_words, names_words, read_words

Item = TypeVar("Item", Word, Question, MinimalPair)


@dataclass(frozen=True, slots=True)
class Reader:
    """One sort of data file: how to tell it from the others, and how to read it."""

    name: str
    """As a registry entry's `kind` has it."""
    fits: Callable[[Collection[str]], bool]
    """Given a table's column names."""
    load: Callable[[DataEntry, DataOptions], DataSet[Any]] | None = None
    """Gives every row that --where keeps. None for recorded results, which need no model."""
    owns: Callable[[Path, ReadOptions], object] = lambda *_: False
    """For a file that is known without reading it as a table."""


def reader_of(entry: DataEntry, options: ReadOptions, readers: Sequence[Reader]) -> Reader:
    """The reader that the entry names, or else the last that fits its file."""
    if entry.kind:
        if not (named := [reader for reader in readers if reader.name == entry.kind]):
            names = ", ".join(reader.name for reader in readers)
            raise InputError(f"{entry.id}: there is no kind of data {entry.kind!r}. There are: {names}.")
        return named[-1]
    reading = entry.reading(options)
    if entry.path and (found := [reader for reader in readers if reader.owns(Path(entry.path), reading)]):
        return found[-1]
    parts = (
        Parts(source=entry.id, parts=[Part(locate=locate(entry)[0].absolute)])
        if entry.files
        else parts_of(entry)
    )
    path = parts.of(parts.testable[0])[0].locate()
    if found := [reader for reader in readers if reader.owns(path, reading)]:
        return found[-1]
    table = read_table(path, reading, lambda names: any(reader.fits(names) for reader in readers))
    if found := [reader for reader in readers if reader.fits(table.columns)]:
        return found[-1]
    raise InputError(f"{path}: its columns are {some(map(quoted, table.columns), 20)}. {NEEDED}.")


def load_words(entry: DataEntry, options: DataOptions) -> DataSet[Word]:
    """The words of every file, whatever its split: probing makes its own."""
    from harness.data.words.reading import words_from

    parts, reading = parts_of(entry), entry.reading(options)
    table = joined(parts, [(part, read_words(part.locate(), reading)) for part in parts.named])
    words, warnings = words_from(table, entry)
    _check_rows(entry, len(table.rows), parts)
    return _data_set(entry, parts, words, [*table.warnings, *warnings], options)


def load_questions(entry: DataEntry, options: DataOptions) -> DataSet[Question]:
    from harness.data.questions.sets import read_questions

    # A run passes all its settings. Under --stored-only, a dev split is not fetched when first used either.
    parts = parts_of(entry, offline=getattr(options, "stored_only", False))
    found = read_questions(parts, entry.reading(options))
    _check_rows(entry, found.rows, parts)
    data = _data_set(entry, parts, found.tested, found.warnings, options)
    return replace(
        data,
        read_examples=found.examples,
        shape=found.shape,
        routine=found.routine,
        leaderboard=entry.leaderboard,
    )


def load_pairs(entry: DataEntry, options: DataOptions) -> DataSet[MinimalPair]:
    """The minimal pairs of every file, whatever its split: BLiMP and MultiBLiMP call theirs `train`."""
    parts, reading = parts_of(entry), entry.reading(options)
    tables = [(part, read_table(part.locate(), reading, has_pairs, pair_columns)) for part in parts.named]
    table = joined(parts, tables)
    pairs, warnings = pairs_from(table, skip_invalid=reading.skip_invalid)
    _check_rows(entry, len(table.rows), parts)
    return _data_set(entry, parts, pairs, [*table.warnings, *warnings], options)


def _has_questions(names: Collection[str]) -> bool:
    """Whether there is a question, and options or something that could stand for them."""
    asked = set(question_columns(list(names)))
    lists_options = has_options(asked) or bool({"mc1_targets", "target_scores"} & asked)
    return "question" in asked and (lists_options or ("answer" in asked and not WORDS.fits(names)))


def _check_rows(entry: DataEntry, rows: int, parts: Parts) -> None:
    if entry.rows not in (None, rows):
        raise InputError(
            f"{parts.source}: {rows:,} rows, but {entry.id} has {entry.rows:,}. "
            "The file is cut or is another version; delete it and fetch it again."
        )


def _data_set(
    entry: DataEntry, parts: Parts, rows: list[Item], warnings: list[str], options: DataOptions
) -> DataSet[Item]:
    chosen: list[str]
    short: list[str]
    rows, chosen = selected(rows, options.where, _cells, parts.source)
    rows, short = in_short_sentences(rows, options.longest_sentence, _cells, parts.source)
    return DataSet(
        name=entry.id or Path(parts.source).stem,
        rows=tuple(rows),
        checksum=_checksum(rows, parts.source),
        where=options.where,
        revision=parts.revision,
        exact_keys=entry.exact_keys,
        warnings=(*entry.notes, *warnings, *chosen, *short),
    )


def _cells(row: Word | Question | MinimalPair) -> Mapping[str, str]:
    return row.fields if isinstance(row, Word) else {"id": row.id, "cluster": row.cluster, **row.extra}


def _checksum(rows: Sequence[Word | Question | MinimalPair], source: str) -> str:
    total = hashlib.sha256()
    for row in rows:
        if isinstance(row, Word):
            content: list[object] = [row.id, row.fields]
        elif isinstance(row, MinimalPair):
            content = [getattr(row, field.name) for field in fields(row) if field.compare]
        else:
            content = [row.id, row.text, row.options, row.gold, row.context, row.cluster, row.extra]
            content += [row.stem] if row.stem else []
        try:
            total.update(json.dumps(content, sort_keys=True, ensure_ascii=False).encode())
        except UnicodeEncodeError:
            raise InputError(
                f"{source}, id {row.id!a}: a lone surrogate (\\ud800 to \\udfff) is not text. Delete it."
            ) from None
    return total.hexdigest()


WORDS = Reader("words", names_words, load_words, holds_words)
QUESTIONS = Reader("questions", _has_questions, load_questions)
PAIRS = Reader("pairs", has_pairs, load_pairs)
RESPONSES = Reader(
    "responses",
    has_responses,
    owns=lambda path, options: runs_in(path, options) or holds_results(path, options),
)


def kind_of(entry: DataEntry, options: ReadOptions) -> str:
    """Which of the shipped sorts of data an entry holds."""
    return reader_of(entry, options, (WORDS, QUESTIONS, RESPONSES, PAIRS)).name
