"""Aiken text, which Moodle imports: a question, its options on lines of their own, and `ANSWER: B`."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from harness.data.cells import visible
from harness.data.formats import textfiles
from harness.data.questions.inline import EXPLANATION

_ANSWER = re.compile(
    r"(?:(?:correct )?answer|(?:ال)?(?:[إا]جاب[ةه]|جواب)(?: الصحيح[ةه]?)?)\s*[:：]\s*(\(?\w{1,2}(?:\W.*)?|)",
    re.IGNORECASE,
)
_OPTION = re.compile(r"\(?\wـ?\s?[.)-].*")
_FIRST_OPTION = re.compile(r"\(?[Aaأا]\s?[.)-]")
_EXPLANATION = re.compile(rf"{EXPLANATION}\s*[:：]\s*(.*)", re.IGNORECASE)


def is_aiken(path: Path, encoding: str) -> bool:
    top = islice(filter(None, map(visible, textfiles.lines(path, encoding))), textfiles.HEADER_WITHIN)
    return any(_OPTION.fullmatch(line) and _ANSWER.fullmatch(following) for line, following in pairwise(top))


def read_aiken(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each question, with its options still in its text, and the number of its first line."""
    block: list[tuple[int, str]] = []
    answered = False
    for number, line in enumerate(textfiles.lines(path, encoding), 1):
        if found := _ANSWER.fullmatch(visible(line)):
            first, text = _question(block, answered)
            yield first or number, {"question": text, "answer": found[1]}
            block, answered = [], True
        else:
            block.append((number, line))
    first, text = _question(block, answered)
    if text:
        yield first, {"question": text, "answer": ""}


def _question(block: list[tuple[int, str]], answered: bool) -> tuple[int, str]:
    """The number of a question's first line, and its text, less the last answer's explanation."""
    lines = [visible(line) for _, line in block]
    start = _next_filled(lines, 0)
    while answered and (end := _end_of_explanation(lines, start)):
        start = _next_filled(lines, end)
    return block[start][0] if block[start:] else 0, "".join(line for _, line in block[start:])


def _end_of_explanation(lines: list[str], start: int) -> int:
    """Where an explanation that begins here ends: with its paragraph, or its line. 0 if none begins."""
    if not (cue := _EXPLANATION.fullmatch(lines[start] if start < len(lines) else "")):
        return 0
    text = start if cue[1] else _next_filled(lines, start + 1)
    end = next((place for place in range(text, len(lines)) if not lines[place]), len(lines))
    is_whole = _next_filled(lines, end) == len(lines)
    if is_whole and not any(map(_OPTION.fullmatch, lines[text:end])):
        return end
    # After a blank line, `Solution: ...` may open a question.
    ends = [end] * (not is_whole) + [text + 1] * (start == 0 or bool(lines[start - 1]))
    return next((own for own in ends if _opens_a_question(lines, _next_filled(lines, own))), 0)


def _opens_a_question(lines: list[str], place: int) -> bool:
    return place < len(lines) and not _FIRST_OPTION.match(lines[place])


def _next_filled(lines: list[str], start: int) -> int:
    return next((place for place in range(start, len(lines)) if lines[place]), len(lines))
