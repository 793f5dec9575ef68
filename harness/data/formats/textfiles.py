"""Delimited text, JSON and JSON Lines."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.data import limits
from harness.data.cells import CELLS, Grid, Shorten, as_text, parse_json, shortened
from harness.data.formats import streams

_DELIMITERS = ",\t;|،؛"
_SEVERAL = object()
"""Stands for a file of several JSON documents."""
HEADER_WITHIN = 50
"""Rows searched for the header."""


def lines(path: Path, encoding: str, longest: limits.Limit = limits.LINE) -> Iterator[str]:
    """Each line, ending in "\\n" whatever the file's line ends are."""
    with _decoding(path, encoding), path.open(encoding=encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest.most + 1), ""), 1):
            if len(line) > longest.most or number > limits.LINES.most:
                limits.LINES.check(number, path)
                longest.check(len(line), f"{path}, line {number}")
            yield line.removeprefix("\ufeff")


@contextmanager
def _long_cells() -> Iterator[None]:
    """Raise the csv module's limit on a cell for a while: it is process-wide."""
    before = csv.field_size_limit(limits.LINE.most)
    try:
        yield
    finally:
        csv.field_size_limit(before)


@_long_cells()
def read_delimited(
    path: Path, encoding: str, is_header: Callable[[list[str]], bool], shorten: Shorten | None = None
) -> Grid:
    """Read CSV or TSV. The delimiter is the one that splits a line near the top into a header."""
    top = list(islice(filter(str.strip, lines(path, encoding)), HEADER_WITHIN))
    splits = ((line, mark) for line in top for mark in _DELIMITERS)
    found = (
        (line, mark)
        for line, mark in splits
        if mark in line and is_header(next(csv.reader([line], delimiter=mark, skipinitialspace=True)))
    )
    header, delimiter = next(found, ("", max(_DELIMITERS, key="".join(top[:1]).count)))
    typed_with_spaces = f"{delimiter} " in header and header.count(f"{delimiter} ") == header.count(delimiter)
    reader = csv.reader(
        lines(path, encoding), delimiter=delimiter, strict=True, skipinitialspace=typed_with_spaces
    )
    rows: list[tuple[int, list[str]]] = []
    number = values = 0
    try:
        for number, cells in enumerate(reader, 1):
            if "".join(cells).strip():
                rows.append((number, list(map(shorten, cells)) if shorten else cells))
                values += len(cells)
                limits.VALUES.check(values, path)
                limits.ROWS.check(len(rows) - 1, path)
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: a quotation mark is not closed, or text follows it ({error}). "
            'Put the whole cell in quotation marks and write each one inside it twice: "".'
        ) from None
    return Grid(rows)


def read_json_lines(path: Path, encoding: str, shorten: Shorten | None = None) -> Iterator[tuple[int, Any]]:
    size = values = 0
    for number, line in enumerate(lines(path, encoding, longest=limits.RESPONSE), 1):
        if not line.strip():
            continue
        record = shortened(parsed := _parsed(line, path, number), shorten)
        kept = line if record == parsed else as_text(record)
        limits.BYTES.check(size := size + len(kept), path)
        limits.VALUES.check(values := values + _values(kept), path)
        yield number, record


def read_own_lines(
    path: Path, numbered: Iterable[tuple[int, bytes]], encoding: str
) -> Iterator[tuple[int, Any]]:
    """Lines that Miqyas wrote, however many. `encoding`, meant for other files, is only a second try."""
    for number, content in numbered:
        try:
            line = content.decode()
        except UnicodeError:
            with _decoding(path, encoding):
                line = content.decode(encoding)
        if line.strip():
            yield number, _parsed(line, path, number)


def _parsed(line: str, path: Path, number: int) -> Any:
    if len(line) > limits.LINE.most:
        limits.VALUES.check(_values(line), f"{path}, line {number}")
        if '"response"' not in line:
            limits.LINE.check(len(line), f"{path}, line {number}")
    try:
        return parse_json(line)
    except (ValueError, RecursionError) as error:
        raise _not_json(f"{path}, row {number}", error) from None


def read_json(path: Path, encoding: str, shorten: Shorten | None = None) -> Iterable[tuple[int, Any]]:
    """A list of objects, alone or as the only such list in an object. The file may also be JSON Lines."""
    if shorten and (items := _list_items(path, encoding, shorten)):
        return items
    if (document := _document(path, encoding)) is _SEVERAL:
        return read_json_lines(path, encoding, shorten)
    if isinstance(document, dict):
        tables = list(_lists_in(document).values())
        document = tables[0] if len(tables) == 1 else None
    if not isinstance(document, list):
        raise InputError(
            f"{path}: expected one list of objects, a row each. Save the rows as [{{...}}, ...]."
        )
    return enumerate(document, 1)


def json_lists(path: Path, encoding: str) -> dict[str, list[Any]]:
    """The lists of objects in a file that is one JSON object, by name."""
    return _lists_in(document) if isinstance(document := _document(path, encoding), dict) else {}


def _lists_in(document: dict[str, Any]) -> dict[str, list[Any]]:
    return {key: v for key, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)}


def _document(path: Path, encoding: str) -> Any:
    text = "".join(_within_limits(lines(path, encoding, longest=limits.BYTES), path))
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return _SEVERAL
        raise _not_json(f"{path}, line {error.lineno}", error) from None
    except (ValueError, RecursionError) as error:
        raise _not_json(str(path), error) from None


def _list_items(path: Path, encoding: str, shorten: Shorten) -> list[tuple[int, Any]]:
    """The items of a file that is one list, read one at a time. Empty for any other, or a damaged one."""
    items, values = [], 0
    with suppress(InputError, ValueError):
        if next(streams.members(path, encoding), streams.Member("?", 0, 0)).name:
            return []
        for number, item in enumerate(streams.json_records(path, encoding, CELLS), 1):
            items.append((number, record := shortened(item, shorten)))
            limits.VALUES.check(values := values + _values(as_text(record)), path)
        return items
    return []


def _within_limits(text: Iterable[str], path: Path) -> Iterator[str]:
    """The lines, with their values counted first: parsed JSON can take 30 times the room of its text."""
    values = 0
    for line in text:
        values += _values(line)
        limits.VALUES.check(values, path)
        yield line


def _values(line: str) -> int:
    """An upper bound on the JSON values in a line."""
    return line.count(",") + line.count("[") + line.count("{") + 1


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{path}: the text is not {encoding.upper()}. Save it as UTF-8, or name its encoding: "
            "--encoding=cp1256 for Arabic Windows (Windows-1256), --encoding=utf-16 for Excel's Unicode text."
        ) from None


def _not_json(where: str, error: Exception) -> InputError:
    problem = f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    return InputError(
        f"{where}: not valid JSON ({problem}). Mend it, or save the file again if it was cut. "
        "A .jsonl file holds one object on each line; a .json file holds a list of them."
    )
