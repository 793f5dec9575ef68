"""Which option an answer key names. The whole column decides how it is read, and doubt is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

from harness.core.errors import InputError
from harness.data.layouts import label_index
from harness.data.messages import quoted
from harness.data.options import AnswerStyle
from harness.data.spelling import comparable, folded

_MARK = re.compile(r"(?:option|choice|الخيار)?[ _]?[(\[]?(?:(\d{1,2})(?:\.0+)?|(\w))[)\].:-]?")
_LABELLED = re.compile(r"\(?(\w)ـ?\s?[).:-]\s*(.+)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class AnswerKey:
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
        if style == "letters" and (both := _LABELLED.fullmatch(self.text.strip())):
            index = label_index(folded(both[1]))
            return index if index == self._by_text(both[2]) else None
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


def read_keys(keys: Sequence[AnswerKey], stated: AnswerStyle | None, file: object) -> list[int | str]:
    """For each key, the index of its option, or why it has none."""
    styles: Sequence[AnswerStyle] = [stated] if stated else get_args(AnswerStyle)
    readings = {style: [key.read(style) for key in keys] for style in styles}
    best, *others = sorted(styles, key=lambda style: readings[style].count(None))
    for rival in others:
        # A number or two that fit only one way could be typing slips, so near ties are doubt as well.
        tied = readings[rival].count(None) == readings[best].count(None)
        near = {best, rival} == {"from-0", "from-1"} and _rests_on_a_slip(readings[best], readings[rival])
        for key, first, second in zip(keys, readings[best], readings[rival], strict=True):
            if (tied or near) and first is not None and second is not None and first != second:
                raise InputError(
                    f"{file}, {key.where}: the answer {quoted(key.text)} is option {first + 1} with "
                    f"--answers={best}, but option {second + 1} with --answers={rival}, and the other rows "
                    "do not settle it. Give the one that is meant."
                )
    golds = readings[best]
    if not stated and best in ("letters", "text"):
        # A few keys may be written the other way. A bare number could also be a position, so it is not read.
        spare = readings["text" if best == "letters" else "letters"]
        golds = [
            other if gold is None and key.points_at("from-0") is None else gold
            for key, gold, other in zip(keys, golds, spare, strict=True)
        ]
    return [key.fault(best) if gold is None else gold for key, gold in zip(keys, golds, strict=True)]


def _rests_on_a_slip(best: list[int | None], rival: list[int | None]) -> bool:
    """Whether under 2% of the rows tell the two readings apart; about a quarter should."""
    return rival.count(None) - best.count(None) < 0.02 * len(best)
