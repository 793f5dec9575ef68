"""What a shape returns, and what shapes use to rewrite a table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from harness.data.cells import FileCell, FileRow
from harness.data.formats.literals import nested
from harness.data.options import AnswerStyle
from harness.data.records import Question
from harness.data.tables import Table

Changes = Mapping[str, FileCell | None]
"""New cells for a row. None removes one."""


@dataclass(frozen=True, slots=True)
class Shaped:
    """A table that has `question`, options and `answer`, and what its shape says of them."""

    table: Table
    name: str = ""
    keys: AnswerStyle | None = None
    """How this benchmark writes its keys. It settles only what the keys themselves leave open."""
    made_keys: bool = False
    """The shape wrote the keys itself, so --answers does not apply to them."""
    spare_key: str = ""
    """A second column of keys, which the benchmark's own loader passes over."""
    finish: Callable[[Question], Question] = lambda question: question
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a row cannot be scored, by its place."""


def has_columns(table: Table, *columns: str) -> bool:
    return set(columns) <= set(table.columns)


def changed(table: Table, change: Callable[[FileRow], Changes]) -> Table:
    """The table with each row's changes made."""
    rows, columns = [], dict.fromkeys(table.columns)
    for row in table.rows:
        changes = change(row)
        columns |= dict.fromkeys(changes)
        cells = {**row.cells, **changes}
        rows.append(FileRow(row.where, {name: cell for name, cell in cells.items() if cell is not None}))
    return replace(table, columns=tuple(columns), rows=rows)


def object_in(row: FileRow, column: str) -> dict[str, Any]:
    """The cell as an object; empty if it is none."""
    return cell if isinstance(cell := nested(row, column), dict) else {}


def continued(question: Question) -> Question:
    """The question as the start of a sentence, which its options complete."""
    stem = "\n\n".join(filter(None, [question.context, question.text]))
    return replace(question, stem=stem, endings=question.options)
