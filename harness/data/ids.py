"""Row ids that do not depend on the file's format or on --limit."""

from collections import Counter

from harness.data.messages import some
from harness.data.tables import Table


def row_ids(table: Table) -> tuple[list[str], list[str]]:
    """Each row's id, and warnings. Without an `id` column, the id counts data rows from 1.

    Where sheets number their rows separately, the id starts with the sheet.
    """
    seen: Counter[str] = Counter()
    ids, sheets = [], [row.text("sheet") for row in table.rows]
    for row, sheet in zip(table.rows, sheets, strict=True):
        seen[sheet] += 1
        ids.append(row.text("id").strip() or f"{'#' if 'id' in table.columns else ''}{seen[sheet]}")
    if len(set(ids)) < len(ids):
        ids = [f"{sheet}:{name}" if sheet else name for sheet, name in zip(sheets, ids, strict=True)]
    uses: Counter[str] = Counter()
    taken, repeats = set(ids), []
    for index, name in enumerate(ids):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}#{uses[name]}" in taken:
                uses[name] += 1
            ids[index] = f"{name}#{uses[name]}"
            repeats.append(table.rows[index].where)
    warning = f"An id is used again, so it was given a suffix such as #2: {some(repeats)}."
    return ids, [warning] if repeats else []
