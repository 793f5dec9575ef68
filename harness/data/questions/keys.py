"""Which option an answer key names. The whole column decides how it is read, and doubt is refused."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from string import ascii_uppercase
from typing import get_args

from harness.core.errors import InputError
from harness.data.layouts import ALPHABETICAL_LABELS, label_index
from harness.data.messages import quoted
from harness.data.options import AnswerStyle
from harness.data.spelling import comparable, folded, plain_digits

_MARK = re.compile(r"(?:option|choice|الخيار)?[ _]?[(\[]?(?:(\d{1,2})(?:\.0+)?|(\w))[)\].:-]?")
_LABELLED = re.compile(r"\(?(\w)ـ?\s?[).:-]\s*(.+)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class AnswerKey:
    """One row's answer as it is written, with that row's options."""

    where: str
    text: str
    options: Sequence[str]
    """As the file lays them out, empty ones included."""

    def points_at(self, style: AnswerStyle) -> int | None:
        """The place that this style reads, whether or not an option is there."""
        if style == "text":
            return self._by_text(self.text)
        if mark := _MARK.fullmatch(folded(self.text)):
            if style == "letters":
                return label_index(mark[2] or "")
            return int(mark[1]) - (style == "from-1") if mark[1] else None
        if style == "letters" and (both := _LABELLED.fullmatch(comparable(self.text))):
            index = label_index(folded(both[1]))
            return index if index is not None and self._is_nearest(both[2], index) else None
        return None

    def read(self, style: AnswerStyle) -> int | None:
        index = self.points_at(style)
        return index if index is not None and 0 <= index < len(self.options) and self.options[index] else None

    def _by_text(self, text: str) -> int | None:
        """The option that has this text. Case counts only where it tells options apart."""
        wanted, options = comparable(text), [comparable(option) for option in self.options]
        found = [index for index, option in enumerate(options) if option == wanted]
        found = found or [index for index, option in enumerate(options) if option.lower() == wanted.lower()]
        return found[0] if wanted and len({options[index] for index in found}) == 1 else None

    def _is_nearest(self, text: str, index: int) -> bool:
        """Whether the text after a key's label is that option's, if need be cut short or mistyped."""
        if (found := self._by_text(text)) is not None or index >= len(self.options):
            return found == index or (
                found is not None and self.options[found:][:1] == self.options[index:][:1]
            )
        wanted = folded(text)[:300]
        likeness = [
            SequenceMatcher(None, wanted, folded(o)[:300], autojunk=False).ratio() for o in self.options
        ]
        return likeness[index] >= 0.6 and sum(other >= likeness[index] for other in likeness) == 1

    def fault(self, style: AnswerStyle) -> str:
        if not self.text.strip():
            return "the answer is empty"
        index = self.points_at(style)
        if index is not None and index >= 0:
            return f"the answer {quoted(self.text)} points at option {index + 1}, which is empty or absent"
        return f"the answer {quoted(self.text)} names none of the options (answers were read as {style})"


@lru_cache(maxsize=1024)
def label_of(key: str) -> int | None:
    """The option that a key such as `B`, `(b)` or `ب` names; None for any other key."""
    return AnswerKey("", key, ()).points_at("letters") if _MARK.fullmatch(folded(key)) else None


def relabelled(key: str, labels: Sequence[str], options: Sequence[str]) -> str:
    """A key that names one of the options' own labels, with the Latin letter of its place instead."""
    labels = list(map(plain_digits, labels))
    mark, both = _MARK.fullmatch(folded(key)), _LABELLED.fullmatch(comparable(key))
    for label in (folded(key), (mark[1] or mark[2]) if mark else None):
        if label is not None and plain_digits(label) in labels:
            return ascii_uppercase[labels.index(plain_digits(label))]
    if both and comparable(key) not in map(comparable, options):
        label = plain_digits(folded(both[1]))
        return f"{ascii_uppercase[labels.index(label)]}. {both[2]}" if label in labels else key
    # B is the second option under any labels that are in order, unless they are letters that lack it.
    in_order = all(label_index(own) == place or own == str(place + 1) for place, own in enumerate(labels))
    in_order = in_order or (key.isascii() and ALPHABETICAL_LABELS.startswith("".join(labels)))
    return "" if label_index(folded(key)) is not None and not in_order else key


@dataclass(frozen=True, slots=True)
class KeyColumn:
    """One file's keys, read in each style that they could have."""

    file: object
    keys: Sequence[AnswerKey]
    readings: dict[AnswerStyle, list[int | None]]

    @classmethod
    def of(cls, keys: Sequence[AnswerKey], stated: AnswerStyle | None, file: object) -> "KeyColumn":
        styles: Sequence[AnswerStyle] = [stated] if stated else get_args(AnswerStyle)
        return cls(file, keys, {style: [key.read(style) for key in keys] for style in styles})

    def misses(self, style: AnswerStyle) -> int:
        return self.readings[style].count(None)

    def golds(self, style: AnswerStyle) -> list[int | str]:
        """For each key, the index of its option, or why it has none."""
        golds = self.readings[style]
        if style in ("letters", "text") and len(self.readings) > 1:
            spare = self.readings["text" if style == "letters" else "letters"]
            # A few keys may be written the other way. A bare number could also be a position, so is not read.
            golds = [
                other if gold is None and key.points_at("from-0") is None else gold
                for key, gold, other in zip(self.keys, golds, spare, strict=True)
            ]
        return [
            key.fault(style) if gold is None else gold for key, gold in zip(self.keys, golds, strict=True)
        ]


def read_keys(keys: Sequence[AnswerKey], stated: AnswerStyle | None, file: object) -> list[int | str]:
    """For each key, the index of its option, or why it has none."""
    column = KeyColumn.of(keys, stated, file)
    return column.golds(_style([column], None))


def styles_of(columns: Sequence[KeyColumn], usual: AnswerStyle | None) -> list[AnswerStyle]:
    """The style of each of several files that have one layout. They decide together, unless one disagrees."""
    shared = _ranked(columns, usual)[0]
    if all(column.misses(shared) == min(map(column.misses, column.readings)) for column in columns):
        return [_style(columns, usual)] * len(columns)
    return [_style([column], usual) for column in columns]


def _ranked(columns: Sequence[KeyColumn], usual: AnswerStyle | None) -> list[AnswerStyle]:
    return sorted(columns[0].readings, key=lambda style: (_misses(columns, style), style != usual))


def _misses(columns: Sequence[KeyColumn], style: AnswerStyle) -> int:
    return sum(column.misses(style) for column in columns)


def _style(columns: Sequence[KeyColumn], usual: AnswerStyle | None) -> AnswerStyle:
    """The style that reads the most keys. A tie goes to the benchmark's `usual` one, and is else refused."""
    best, *others = _ranked(columns, usual)
    for rival in sorted(others, key=lambda style: style != "text") if best != usual else ():
        refuse_doubt(columns, best, rival)
    return best


def refuse_doubt(columns: Sequence[KeyColumn], best: AnswerStyle, rival: AnswerStyle) -> None:
    """Refuse keys that two styles read differently, unless the other keys rule the rival out."""
    rows = [
        (column.file, key, first, second)
        for column in columns
        for key, first, second in zip(column.keys, column.readings[best], column.readings[rival], strict=True)
    ]
    for file, key, first, second in rows:
        if first is not None and second is not None and first != second:
            if _is_ruled_out(rival, best, [row[1:] for row in rows]):
                return
            raise InputError(
                f"{file}, {key.where}: the answer {quoted(key.text)} is option {first + 1} with "
                f"--answers={best}, but option {second + 1} with --answers={rival}, and the other rows do "
                "not settle it. Give the one that is meant."
            )


def _is_ruled_out(
    rival: AnswerStyle, best: AnswerStyle, rows: Sequence[tuple[AnswerKey, int | None, int | None]]
) -> bool:
    """Whether the keys show that `best` is meant. Each row is a key and its option under the two styles."""
    both = sum(first is not None and second is not None for _, first, second in rows)
    only_best = sum(first is not None for _, first, _ in rows) - both
    only_rival = sum(second is not None for _, _, second in rows) - both
    if only_best <= only_rival:
        return False
    if rival == "text":
        labels = [key for key, first, _ in rows if first is not None]
        return 9 * both < only_best or (both <= only_best and not _are_texts(labels, both, best))
    if best == "text":
        labels = [key for key, _, second in rows if second is not None]
        return both <= only_best or _are_texts(labels, both, rival)
    if {best, rival} == {"from-0", "from-1"}:  # About a quarter of the rows should tell 0 from 1.
        return only_best - only_rival >= 0.02 * len(rows) and only_best >= 4 * only_rival
    return True


def _are_texts(keys: Sequence[AnswerKey], matches: int, style: AnswerStyle) -> bool:
    """Whether more of these labels are also an option's text than chance gives, by two standard errors."""
    chances = [
        len({replace(key, text=option).read(style) for option in key.options} - {None})
        / sum(map(bool, key.options))
        for key in keys
    ]
    return matches - sum(chances) > 2 * math.sqrt(sum(chance * (1 - chance) for chance in chances))
