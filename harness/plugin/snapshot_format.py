"""A snapshot is a CSV table under comment lines that say what it is a measurement of."""

import csv
import json
import re
from collections.abc import Mapping
from io import StringIO
from typing import Any

from harness.core.evaluation import Freezable
from harness.core.text import FORMULA, printable

FORMAT = 1
Cells = dict[tuple[str, str], float | None]


def serialize(frozen: Freezable) -> str:
    """The snapshot's text. Text cells are quoted and numbers are not, so a reader needs no schema."""
    header = {"format": FORMAT, "tolerance": frozen.tolerance, **frozen.identity}
    text = StringIO()
    text.writelines(f"# {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in header.items())
    rows = [list(frozen.table), *frozen.table.round(4).astype(object).fillna("").values.tolist()]
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def _inert(text: str) -> str:
    """The text on one line, safe for a terminal and a spreadsheet alike."""
    return re.sub(FORMULA, r"'\1", printable(text).replace("\n", "\\n"))


def header(snapshot: str) -> Mapping[str, Any]:
    lines = (line[2:].partition(": ") for line in snapshot.split("\n") if line.startswith("# "))
    return {key: json.loads(value) for key, _, value in lines}


def moved(snapshot: str, current: str) -> list[str]:
    """The snapshot's cells that differ by more than the tolerance, and rows on one side only.

    A column that a later release adds is not a change.
    """
    before, after, tolerance = _cells(snapshot), _cells(current), header(current)["tolerance"]
    rows_before, rows_after = {row for row, _ in before}, {row for row, _ in after}
    changes = [f"{row}: this row is gone" for row in sorted(rows_before - rows_after)]
    changes += [f"{row}: this row is new" for row in sorted(rows_after - rows_before)]
    for (row, column), old in before.items():
        new = after.get((row, column))
        if row in rows_after and (
            old != new if old is None or new is None else not abs(old - new) <= tolerance
        ):
            changes.append(f"{row}: {column} was {old}, and is {new}")
    return changes


def _cells(snapshot: str) -> Cells:
    lines = [
        line for line in snapshot.splitlines(keepends=True) if line.strip() and not line.startswith("# ")
    ]
    table: list[list[Any]] = list(csv.reader(lines, quoting=csv.QUOTE_NONNUMERIC))
    names, *rows = table
    cells: Cells = {}
    seen: dict[str, int] = {}
    for row in rows:
        key = " ".join(cell for cell in row if isinstance(cell, str) and cell)
        seen[key] = seen.get(key, 0) + 1
        key += f" (row {seen[key]})" if seen[key] > 1 else ""
        cells |= {
            (key, name): None if cell == "" else cell
            for name, cell in zip(names, row, strict=True)
            if cell == "" or not isinstance(cell, str)
        }
    return cells
