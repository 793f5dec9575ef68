"""Recorded replies that give an option's number. Only the whole file shows whether they count from 0 or 1."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from harness.choice.labels import LATIN
from harness.choice.recorded.rows import Fields
from harness.core.errors import InputError
from harness.data.messages import counted, quoted
from harness.data.spelling import folded

_NUMBER = re.compile(
    r"(?:\W*(?:the|correct|answer|option|choice|is|الاجابه|الصحيحه|الجواب|الخيار|رقم|هي|هو)\b){0,5}"
    r"[^\w−-]*(\d{1,2})(?:\.0+)?\W*"
)
_LONGEST = 60


def first_number(keys: Sequence[str], golds: Sequence[int]) -> int | None:
    """The number that the keys give to the first option; None unless they are all options' numbers."""
    numbers = [(_number(key), gold) for key, gold in set(zip(keys, golds, strict=True))]
    firsts = {None if number is None else number - gold for number, gold in numbers}
    return firsts.pop() if firsts in ({0}, {1}) else None


def label_replies(
    path: Path, places: Sequence[str], drafts: Sequence[Fields], keys_from: int | None
) -> list[str]:
    """Where most replies are options' numbers, as the keys are, put the labels in their place. Returns notes.

    The parser sees one reply at a time, and counts from 1.
    """
    written = {where: draft for where, draft in zip(places, drafts, strict=True) if draft["text"]}
    numbers = {where: n for where, draft in written.items() if (n := _number(draft["text"])) is not None}
    texts = sum(n in map(_number, written[where].get("options", ())) for where, n in numbers.items())
    if 2 * len(numbers) <= len(written):
        return []
    if 2 * texts > len(numbers):
        if keys_from is not None:
            _rule_out_positions(path, {where: written[where] for where in numbers}, keys_from)
        return []

    def doubt(where: str, why: str) -> InputError:
        return InputError(
            f"{path}, {where}: the response {quoted(written[where]['text'])} could count the options from 0 "
            f"or from 1, as {why}. Write the responses as letters, A for the first option."
        )

    zeros = [where for where, n in numbers.items() if n == 0]
    lasts = [where for where, n in numbers.items() if n == written[where]["n_options"]]
    if keys_from == 0:
        # A stray number is the model's slip, but only one end may be in real use.
        if 10 * min(len(zeros), len(lasts)) >= max(len(zeros), len(lasts)):
            raise doubt(next(iter(numbers)), "the answers count from 0 and the responses do not settle it")
        first = 0 if len(zeros) > len(lasts) else 1
    elif len(zeros) > len(lasts) and (keys_from or not written[zeros[0]].get("prompt")):
        raise doubt(zeros[0], "the answers do not count from 0")
    elif keys_from is None:
        return []
    else:
        first = 1
    for where, draft in written.items():
        if where not in numbers:
            if first == 0 and re.search(r"\d", draft["text"]):
                raise doubt(where, "the other responses count from 0 and this one is more than a number")
        elif 0 <= numbers[where] - first < len(LATIN):
            draft["text"] = LATIN[numbers[where] - first]
    return [
        f"Numbers were read as labels, {first} as A, in {counted(len(numbers), 'response')}. "
        f"In the answers, {keys_from} is A."
    ]


def _rule_out_positions(path: Path, drafts: Mapping[str, Fields], first: int) -> None:
    """Refuse numbers that could be options' positions as well as their texts, if it matters."""
    differing = []
    for where, draft in drafts.items():
        options = [_number(option) for option in draft.get("options", ())]
        number = _number(draft["text"]) or 0
        if not 0 <= number - first < draft["n_options"]:
            return
        if number in options and options[number - first] != number:
            differing.append(where)
    if differing:
        raise InputError(
            f"{path}, {differing[0]}: the response {quoted(drafts[differing[0]]['text'])} could be an "
            "option's number or another's text. Write the responses as letters, A for the first option."
        )


@lru_cache(maxsize=1024)
def _number(text: str) -> int | None:
    found = len(text) < _LONGEST and re.search(r"\d", text) and _NUMBER.fullmatch(folded(text))
    return int(found[1]) if found else None
