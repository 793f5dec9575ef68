"""Columns that would be passed over, but may hold the key, one more option or a passage."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.cells import switch, visible
from harness.data.layouts import OPTION_COLUMNS, key_columns
from harness.data.messages import counted, quoted, some
from harness.data.options import AnswerStyle, ReadOptions
from harness.data.questions.keys import AnswerKey, KeyColumn
from harness.data.questions.shapes.shape import Shaped
from harness.data.tables import Table

_VAGUE = {"key", "label", "correct"}
"""Names for a key that columns of ids, classes and marks also have."""
_UNNAMED = re.compile(r"(?:column|unnamed:)_\d+")
_NUMBERS = ("from-0", "from-1")
_NEVER_SHOWN = {"subject", "subset", "other", "cot_content", "solution", "explanation", "rationale"}
"""Long text that is no passage. Most of these give the answer away."""


def check_other_keys(
    file: Shaped,
    read: KeyColumn,
    style: AnswerStyle,
    keys_in: Callable[[str], Sequence[AnswerKey]],
    options: ReadOptions,
) -> list[str]:
    """Refuse a second column of keys that disagrees with those read. Returns warnings on lesser doubts."""
    table, warnings = file.table, []
    if "answer" in map(options.renames.get, table.headings):
        return []
    used = next(iter(key_columns(table.headings)), "answer")
    for name in (name for name in key_columns(table.columns) if name != "answer"):
        cells = {row.text(name) for row in table.rows} - {""}
        is_minor = name in _VAGUE and used not in _VAGUE
        if (is_minor or file.made_keys) and all(switch(cell) is not None for cell in cells):
            continue
        if not (rows := _disagreements(read, style, KeyColumn.of(keys_in(name), None, table.path))):
            continue
        said = (
            f"`{used}` and `{name}` name different options in {counted(len(rows), 'question')}: {some(rows)}"
        )
        are_classes = is_minor and style not in _NUMBERS and all(map(str.isdecimal, cells))
        if not (are_classes or name == file.spare_key):
            raise InputError(
                f"{table.path}: {said}. Say which is the key, with --columns=answer={used} or "
                f"--columns=answer={name}."
            )
        warnings.append(f"{said}. The key is `{used}`; for the other, give --columns=answer={name}.")
    return warnings


def _disagreements(read: KeyColumn, style: AnswerStyle, other: KeyColumn) -> list[str]:
    """The rows that differ, when the other column is read so as to agree most. Empty if it is no key."""
    golds, filled = read.golds(style), sum(bool(visible(key.text)) for key in other.keys)
    differing = (
        [
            key.where
            for key, gold, rival in zip(read.keys, golds, rivals, strict=True)
            if isinstance(gold, int) and isinstance(rival, int) and key.options[gold] != key.options[rival]
        ]
        for rivals in map(other.golds, other.readings)
        if sum(isinstance(rival, int) for rival in rivals) >= 0.8 * filled
    )
    return min(differing, key=len, default=[])


def check_next_column(table: Table, letters: Sequence[str]) -> None:
    """Refuse a filled column after the last option whose heading is blank, or nearly an option's."""
    if not 2 <= len(letters) < len(OPTION_COLUMNS):
        return
    place, letter = table.columns.index(letters[-1]), OPTION_COLUMNS[len(letters)]
    name, last = "".join(table.columns[place + 1 : place + 2]), "".join(table.headings[place : place + 1])
    is_mistyped = name in table.headings and not key_columns([name]) and _resembles(name, last, letter)
    if not (is_mistyped or _UNNAMED.fullmatch(name)):
        return
    cells, beside = ([t for row in table.rows if (t := visible(row.text(c)))] for c in (name, letters[-1]))
    are_counts = all(map(str.isdecimal, cells)) and not any(map(str.isdecimal, beside))
    if 2 * len(cells) > len(beside) and not are_counts:
        raise InputError(
            f"{table.path}: the column after option {letters[-1].upper()} holds {quoted(cells[0])}, but "
            + (f"is headed {quoted(name)}" if is_mistyped else "has no heading")
            + f". If it is an option, give --columns={letter.upper()}={name}; if not, --columns=note={name}."
        )


def _resembles(name: str, last: str, letter: str) -> bool:
    """Whether a heading could be a slip for the one that follows `last`: `optoin4` after `option3`."""
    if len(last) == 1:
        return len(name) == 1 or (len(name) == 2 and letter in name and name != "id")
    return abs(len(name) - len(last)) <= 2 and SequenceMatcher(None, name, last).ratio() >= 0.65


def unshown_text(extras: list[dict[str, str]]) -> list[str]:
    """A warning for each other column that reads like a passage: sentences, which differ from row to row."""
    columns = by_key(cell for extra in extras for cell in extra.items())
    return [
        f"`{name}` holds long text, such as {quoted(long[0])}, that the built-in prompts do not show. "
        f"If the questions need it, give --columns=context={name}."
        for name, values in columns.items()
        if name not in _NEVER_SHOWN
        and len(long := list(filter(_is_long, values))) > len(values) / 3
        and (len(set(long)) > len(long) / 20 or len(long[0]) > 200)
    ]


def _is_long(text: str) -> bool:
    return text.count(" ") >= 3 or (len(text) >= 30 and not text.isascii() and "://" not in text)
