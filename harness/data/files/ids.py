"""Row ids that do not depend on the file's format or on --limit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from harness.data import limits
from harness.data.cells import FileRow
from harness.data.files.splits import Part, Parts, warnings_of
from harness.data.messages import some
from harness.data.tables import Table


def ids_of(files: Sequence[tuple[Part, Table]]) -> tuple[list[str], list[str]]:
    """The ids of several files' rows, and warnings. They start with the subset, whose files count on."""
    ids, rows = [], []
    for subset, shards in groupby(files, key=lambda file: file[0].subset):
        tables = [replace(table, rows=list(map(part.placed, table.rows))) for part, table in shards]
        own = [row for table in tables for row in table.rows]
        ids += [f"{subset}:{name}" if subset else name for name in _names(replace(tables[0], rows=own))]
        rows += own
    return _unique(ids, rows)


def joined(parts: Parts, files: Sequence[tuple[Part, Table]]) -> Table:
    """Several files as one table, with each row's id, and its file's subset and split as columns."""
    if not files[0][0].name:
        return files[0][1]
    ids, warnings = ids_of(
        [(replace(p, subset="/".join(filter(None, [p.subset, p.split]))), t) for p, t in files]
    )
    rows = [
        FileRow(part.place(row.where), {"split": part.split, **row.cells, **part.column_for(table)})
        for part, table in files
        for row in table.rows
    ]
    limits.ROWS.check(len(rows), parts.source)
    for row, name in zip(rows, ids, strict=True):
        row.cells["id"] = name
    columns = dict.fromkeys(name for _, table in files for name in table.columns)
    columns |= dict.fromkeys(name for row in rows for name, cell in row.cells.items() if cell)
    return Table(
        Path(parts.source),
        tuple(columns),
        rows,
        (*parts.origin, *parts.notes, *warnings_of(files), *warnings),
    )


def row_ids(table: Table) -> tuple[list[str], list[str]]:
    """Each row's id, and warnings. Without an `id` column, the id counts data rows from 1.

    Where sheets number their rows separately, the id starts with the sheet.
    """
    return _unique(_names(table), table.rows)


def _names(table: Table) -> list[str]:
    seen: Counter[str] = Counter()
    ids, sheets = [], [row.text("sheet") for row in table.rows]
    for row, sheet in zip(table.rows, sheets, strict=True):
        seen[sheet] += 1
        ids.append(row.text("id").strip() or f"{'#' if 'id' in table.columns else ''}{seen[sheet]}")
    if len(set(ids)) < len(ids):
        ids = [f"{sheet}:{name}" if sheet else name for sheet, name in zip(sheets, ids, strict=True)]
    return ids


def _unique(ids: list[str], rows: Sequence[FileRow]) -> tuple[list[str], list[str]]:
    uses: Counter[str] = Counter()
    taken, repeats = set(ids), []
    for index, name in enumerate(ids):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}#{uses[name]}" in taken:
                uses[name] += 1
            ids[index] = f"{name}#{uses[name]}"
            repeats.append(rows[index].where)
    warning = f"An id is used again, so it was given a suffix such as #2: {some(repeats)}."
    return ids, [warning] if repeats else []
