"""Columns that an export took apart or put elsewhere. They are mended before a shape is looked for."""

import re

from harness.core.errors import InputError
from harness.data.formats import textfiles
from harness.data.formats.literals import nested
from harness.data.questions.shapes.shape import changed, has_columns
from harness.data.tables import Table


def unflattened(table: Table) -> Table:
    """The table, with the lists that an export put in columns of their own in one cell again."""
    if has_columns(table, "choices", "choices.label"):
        return changed(
            table,
            lambda row: {
                "choices": {"text": nested(row, "choices"), "label": nested(row, "choices.label")},
                "choices.label": None,
            },
        )
    if marks := next((name for name in table.columns if re.fullmatch("mc1_targets[._]labels", name)), ""):
        spent = dict.fromkeys(name for name in table.columns if re.match(r"mc\d_targets", name))
        return changed(
            table,
            lambda row: {
                **spent,
                "mc1_targets": {"choices": nested(row, "choices"), "labels": nested(row, marks)},
            },
        )
    return table


def with_keys(table: Table) -> Table:
    """The table, with keys that are elsewhere: in AGIEval's `label`, or in PIQA's `valid-labels.lst`."""
    if any(row.text("answer") for row in table.rows):
        return table
    if "label" in table.columns:
        return changed(table, lambda row: {"answer": row.cells.get("label"), "label": None})
    if not (path := table.path.with_name(f"{table.path.stem}-labels.lst")).is_file():
        return table
    keys = [line.strip() for line in textfiles.lines(path, "utf-8") if line.strip()]
    if len(keys) != len(table.rows):
        raise InputError(
            f"{path}: {len(keys):,} keys for {len(table.rows):,} questions. Fetch both files again."
        )
    remaining = iter(keys)
    return changed(table, lambda _: {"answer": next(remaining)})
