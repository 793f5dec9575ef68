"""The plain values that cross packages and are saved as JSON or CSV."""

from collections.abc import Sequence
from typing import Any

Row = dict[str, Any]
"""One row of a result table, by column."""
OWNER = ("model", "data", "baseline")
"""The columns that tie a row to its evaluation. Only a comparison has a `baseline`."""
_NO_LABELS = (
    *OWNER,
    "status",
    "verdict",
    "cause",
    "gate",
    "change",
    "text",
    "answer",
    "base_answer",
    "new_answer",
)


def labels_in(rows: Sequence[Row]) -> tuple[str, ...]:
    """The columns that say which score a row of a comparison is. Each kind of evaluation has its own."""
    named = (name for row in rows for name, cell in row.items() if cell and isinstance(cell, str))
    return tuple(name for name in dict.fromkeys(named) if name not in _NO_LABELS)
