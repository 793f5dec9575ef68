"""One file of words as a table, in the layouts in which morphology data sets are published."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from harness.data import limits
from harness.data.cells import Grid, column_name
from harness.data.formats import textfiles
from harness.data.layouts import question_columns, word_columns
from harness.data.options import ReadOptions
from harness.data.tables import Table, check_file, read_table, table_of
from harness.data.words.positions import span_at
from harness.data.words.unimorph import is_unimorph

_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_KEY = re.compile(r'"([^"\\]+)"\s*:')
_JSON_SEARCHED = 1 << 20
"""Characters at the top of a JSON file in which a column of words must be named."""
_FORMS = {"surface": "full_form", "lemma": "base_form", "pattern": "template"}
"""Our columns in a table of forms built from roots and templates. Its own names stay too."""


def holds_words(path: Path, options: ReadOptions) -> bool:
    """Whether it is a file of words that the plain table reader would refuse."""
    if _is_treebank(path):
        return True
    if top := _tabbed(path, options, textfiles.HEADER_WITHIN):
        headings = options.header.split(",") if options.header else top[0][1]
        return bool(_header_for(top, options)) or _names_words(headings, options)
    return len(_lists(path, options)) > 1


def read_words(path: Path, options: ReadOptions) -> Table:
    """A treebank, a published layout or a plain table, as a table of words."""
    if _is_treebank(path):
        from harness.data.words.treebank import read_treebank

        return read_treebank(path, options)
    notes = []
    if header := _header_for(_tabbed(path, options, textfiles.HEADER_WITHIN), options):
        options = options.model_copy(update={"header": header})
        notes.append(f"The file has no header, and its columns are read as {header.replace(',', ', ')}.")
    if len(lists := _lists(path, options)) > 1:
        records = ({**row, "list": name} for name, rows in lists.items() for row in rows)
        table = table_of(enumerate(records, 1), path, options, _has_surface, word_columns)
        notes.append(f"The column `list` says which list each row is from: {', '.join(lists)}.")
    elif _is_unquoted(rows := _tabbed(path, options)):
        table = table_of(Grid(rows), path, options, _has_surface, word_columns)
    else:
        table = read_table(path, options, _has_surface, word_columns)
    copies = {ours: own for ours, own in _FORMS.items() if own in table.columns and ours not in table.columns}
    if "surface" in copies:
        for row in table.rows:
            row.cells.update({ours: row.text(own) for ours, own in copies.items()})
        notes.append(f"Read {', '.join(f'`{own}` as `{ours}`' for ours, own in copies.items())}.")
        table = replace(table, columns=(*table.columns, *copies))
    return replace(table, warnings=(*notes, *table.warnings))


def names_words(names: Collection[str]) -> bool:
    """Whether a table with these columns is one of words."""
    return _has_surface(word_columns(list(names)))


def _has_surface(names: Collection[str]) -> bool:
    return "surface" in names or _FORMS["surface"] in names


def _names_words(headings: Collection[str], options: ReadOptions) -> bool:
    """Whether a file's own headings name words, and not questions or responses about them."""
    ours = options.renames
    names = {ours.get(name, name) for name in map(column_name, headings)}
    return names_words(names) and {"question", "response", "sentence_good"}.isdisjoint(
        question_columns(list(names))
    )


def _is_treebank(path: Path) -> bool:
    return path.suffix.lower() == ".conllu"


def _tabbed(path: Path, options: ReadOptions, first: int | None = None) -> list[tuple[int, list[str]]]:
    """The numbered lines of a text file, split at every tab; none unless all have the same number."""
    if path.suffix.lower() not in (".tsv", ".txt", "") or not path.is_file():
        return []
    check_file(path)
    rows: list[tuple[int, list[str]]] = []
    lines = ((n, line) for n, line in enumerate(textfiles.lines(path, options.encoding), 1) if line.strip())
    for number, line in islice(lines, first):
        rows.append((number, cells := line.removesuffix("\n").split("\t")))
        if len(cells) == 1 or len(cells) != len(rows[0][1]):
            return []
        limits.ROWS.check(len(rows) - 1, path)
        limits.VALUES.check(len(rows) * len(cells), path)
    return rows


def _is_unquoted(rows: list[tuple[int, list[str]]]) -> bool:
    """Whether quotation marks are text. A program that quotes cells leaves no such mark outside of one."""
    return bool(rows) and not (
        (marked := [cell for _, cells in rows for cell in cells if '"' in cell])
        and all(map(_QUOTED.fullmatch, marked))
    )


def _header_for(top: list[tuple[int, list[str]]], options: ReadOptions) -> str | None:
    """The columns of a published layout that has no header, if the first row and most others fit it."""
    for header, fits in _HEADERLESS.items():
        if top and not options.header and len(top[0][1]) == len(header.split(",")):
            fitting = [fits(*cells) for _, cells in top]
            if 2 * sum(fitting) > len(top) and not _names_words(top[0][1], options):
                return header
    return None


def _is_indexed(sentence: str, word: str, index: str, _label: str) -> bool:
    number = re.fullmatch(r"\s*(\d{1,9})\s*", index)
    return bool(number and word) and any(span_at(sentence, word, int(index) - first) for first in (0, 1))


_HEADERLESS: dict[str, Callable[..., bool]] = {
    "lemma,surface,features": lambda _lemma, _surface, tags: ";" in tags and is_unimorph(tags),
    "sentence,surface,index,label": _is_indexed,
}
"""UniMorph's files, and the probing sets of Ács et al."""


def _lists(path: Path, options: ReadOptions) -> dict[str, list[dict[str, Any]]]:
    """A JSON object's lists of words, by name."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return {}
    check_file(path)
    with path.open(encoding=options.encoding, errors="replace") as file:
        top = file.read(_JSON_SEARCHED)
    if not (top.lstrip("\ufeff \t\r\n").startswith("{") and _names_words(_KEY.findall(top), options)):
        return {}
    return {
        name: rows
        for name, rows in textfiles.json_lists(path, options.encoding).items()
        if all(isinstance(row, dict) for row in rows) and _names_words(rows[0], options)
    }
