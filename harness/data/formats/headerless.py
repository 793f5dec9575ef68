"""Files laid out as MMLU's are: no header, and in each row a question, its options and the key's letter."""

from collections.abc import Sequence
from string import ascii_uppercase

from harness.data.cells import column_name, visible
from harness.data.layouts import label_index, question_columns
from harness.data.spelling import folded

_MMLU_OPTIONS = 4
_FEW_ROWS = 25
"""The most rows in which it may be chance that no key names the last of four options."""


def ends_in_a_key(cells: Sequence[str]) -> bool:
    cells = _trimmed(cells)
    return len(cells) > 3 and _key(cells) in range(len(cells) - 2)


def implied_header(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """The header that these rows lack, or None unless they show where the options begin.

    An id, a subject or a passage in the first column would move every key to the wrong option.
    """
    if not (rows and ends_in_a_key(rows[0])):
        return None
    if {"question", "answer"} <= set(question_columns(list(map(column_name, rows[0])))):
        return None
    rows = list(map(_trimmed, rows))
    width = len(rows[0])
    keys = [_key(row) for row in rows if len(row) == width and ends_in_a_key(row)]
    if len(keys) < 0.9 * len(rows):
        return None
    options = width - 2
    if options - 1 not in keys and not (options == _MMLU_OPTIONS and len(rows) <= _FEW_ROWS):
        return None
    first, second = ([visible(row[place]) for row in rows if len(row) == width] for place in (0, 1))
    are_sentences = 2 * sum(len(text.split()) > 1 or not text.isascii() for text in first) > len(first)
    asks_later = 2 * sum(text.endswith(("?", "؟", ":")) for text in second) >= len(second)
    if not are_sentences or asks_later or 2 * len(set(first)) <= len(first):
        return None
    return ["question", *ascii_uppercase[:options], "answer"]


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    """The cells without the empty ones that a separator at the line's end makes."""
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)]


def _key(cells: Sequence[str]) -> int | None:
    return label_index(folded(cells[-1])) if len(cells[-1]) < 9 else None
