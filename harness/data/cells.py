"""Cells and column names, the same whichever format held them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

FileCell = str | list[Any] | dict[str, Any]
"""Text as the file spells it, or a nested value. Numbers are text at every depth: "1.50", ["0", "1"]."""
Shorten = Callable[[str], str]
"""Applied to a text as soon as it is read, so that long responses need not stay in memory."""
_SWITCHES = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "نعم"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "لا"), False),
}


@dataclass(frozen=True, slots=True)
class FileRow:
    """One row of a table."""

    where: str
    """Its place in its file: "row 12", or "sheet 'Gulf', row 12"."""
    cells: dict[str, FileCell]
    """By column name. A null is absent."""

    def text(self, column: str) -> str:
        """The cell as text; empty when it is absent."""
        cell = self.cells.get(column, "")
        return cell if isinstance(cell, str) else as_text(cell)

    def nested(self, column: str) -> FileCell:
        """The cell as a list or object, also where a CSV or a workbook holds one as JSON; else its text."""
        cell = self.cells.get(column, "")
        if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
            try:
                return parse_json(cell)
            except (ValueError, RecursionError):
                return cell
        return cell


@dataclass(frozen=True, slots=True)
class Grid:
    """A sheet or a delimited file before its header is known: each row's number and cells."""

    rows: list[tuple[int, list[str]]]
    sheet: str = ""
    warnings: list[str] = field(default_factory=list)

    def place(self, number: int) -> str:
        return f"sheet {self.sheet!r}, row {number}" if self.sheet else f"row {number}"


def as_text(value: object) -> str:
    """A cell as text: JSON for a nested value, and empty for a null."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def shortened(record: Any, shorten: Shorten | None) -> Any:
    """A record with `shorten` applied to each of its texts."""
    if not (shorten and isinstance(record, dict)):
        return record
    return {name: shorten(cell) if isinstance(cell, str) else cell for name, cell in record.items()}


def visible(text: str) -> str:
    """The text without direction marks, other invisible characters and surrounding space."""
    if not text.isprintable():
        text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    return text.strip()


def switch(text: str) -> bool | None:
    """True or false, however it is spelt; None when it is neither."""
    return _SWITCHES.get(visible(text).lower())


def column_name(heading: str) -> str:
    """A heading in lower case, with underscores for spaces and hyphens: `answer_key`."""
    name = visible(unicodedata.normalize("NFKC", heading)).lower()
    return re.sub(r"[\s-]+", "_", name.rstrip(":* "))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {repeated!r} appears twice in one object")
    return members


def _constant(name: str) -> str | None:
    """A JSON constant as a cell. Python writes NaN for a missing value; Infinity is a number."""
    return None if name == "NaN" else name


CELLS = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_constant, object_pairs_hook=_object)
parse_json = CELLS.decode
