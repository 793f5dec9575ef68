"""Where a word stands in its sentence: by its index, or else by searching for it."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import product
from typing import Literal

from harness.core.grouping import by_key
from harness.data.messages import counted, some
from harness.data.spelling import skeleton

Fields = dict[str, str]
Span = tuple[int, int]
Trouble = Literal["", "unclear", "astray", "moved"]

_INDEX_COLUMNS = ("index", "word_index", "token_index", "target_index", "target_idx", "idx", "position")


def place_words(rows: Sequence[Fields], names: Sequence[str]) -> list[str]:
    """Set `before` and `after`. Returns warnings, which call each row by its name."""
    column, first = _index_of(rows)
    numbers = [_number(row, column, first) for row in rows]
    troubles = by_key(zip(map(_place, rows, numbers), names, strict=True))
    unused = next((name for name in _INDEX_COLUMNS if any(name in row for row in rows)), "")
    remedy = "give an `index` column"
    if column:
        remedy = f"fill in `{column}`"
    elif unused:
        remedy = f"correct `{unused}`, which does not point at most of the words"
    astray = f"`{column}`, counted from {first} between spaces, does not point at the word in {{}}."
    warnings: dict[Trouble, str] = {
        "unclear": "The sentence does not hold the word exactly once in {}. To show those words in context, "
        f"{remedy}, or give `before` and `after`.",
        "astray": f"{astray} Those words are shown without their sentences. Correct it, "
        "or give `before` and `after`.",
        "moved": f"{astray} Each is read at the only place where its sentence has it.",
    }
    return [
        text.format(f"{counted(len(own), 'row')}: {some(own)}")
        for trouble, text in warnings.items()
        if (own := troubles.get(trouble))
    ]


def span_at(sentence: str, surface: str, number: int, *, whole: bool = True) -> Span | None:
    """Where the surface is, if it is the sentence's word of that number, counting from 0 between spaces.

    Unless `whole`, it may be a part of that word, as a stem beside its clitics is.
    """
    words = list(re.finditer(r"\S+", sentence))
    if 0 <= number < len(words):
        spans = _occurrences(words[number][0], surface, whole=True)
        if len(spans := spans or _occurrences(words[number][0], surface, whole=whole)) == 1:
            return words[number].start() + spans[0][0], words[number].start() + spans[0][1]
    return None


def _number(row: Fields, column: str, first: int) -> int | None:
    index = row.get(column, "") if column else ""
    return int(index) - first if re.fullmatch(r"\d{1,9}", index) else None


def _index_of(rows: Sequence[Fields]) -> tuple[str, int]:
    """The index column, and whether it counts from 0 or from 1: whichever finds more of the words.

    A column that does not find most of those that it numbers is something else, such as a row number.
    """
    found = {}
    for column, first in product(_INDEX_COLUMNS, (0, 1)):
        numbered = [
            (row["sentence"], row["surface"], number)
            for row in rows
            if row.get("sentence") and (number := _number(row, column, first)) is not None
        ]
        hits = [sum(bool(span_at(*one, whole=whole)) for one in numbered) for whole in (False, True)]
        if 2 * hits[0] > len(numbered):
            found[column, first] = hits
    return max(found, key=found.__getitem__, default=("", 0))


def _place(fields: Fields, number: int | None) -> Trouble:
    sentence, surface = fields.get("sentence", ""), fields["surface"]
    given = {side: fields.pop(side) for side in ("before", "after") if side in fields}
    if any(given.values()) or (given and not sentence):
        fields.update(before=given.get("before", ""), after=given.get("after", ""))
        return ""
    if not sentence.strip():
        return ""
    trouble: Trouble = ""
    if number is None:
        found = _occurrences(sentence, surface, whole=True) or _occurrences(sentence, surface, whole=False)
        if len(found) != 1:
            return "unclear"
    elif indexed := span_at(sentence, surface, number, whole=False):
        found = [indexed]
    else:
        # A wrong index is overruled only where no other word, however it is spelt, can be the one meant.
        found, trouble = _occurrences(sentence, surface, whole=False), "moved"
        if len(found) != 1 or skeleton(sentence).count(skeleton(surface)) != 1:
            return "astray"
    fields.update(before=sentence[: found[0][0]], after=sentence[found[0][1] :])
    return trouble


def _occurrences(text: str, surface: str, *, whole: bool) -> list[Span]:
    spans = [match.span(1) for match in re.finditer(f"(?=({re.escape(surface)}))", text)]
    return [
        (a, b) for a, b in spans if not (whole and _has_letter(text[max(a - 1, 0) : a] + text[b : b + 1]))
    ]


def _has_letter(text: str) -> bool:
    return any(unicodedata.category(character)[0] in "LMN" for character in text)
