"""Aiken text, which Moodle imports: a question, its options on lines of their own, and `ANSWER: B`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from harness.core.errors import InputError
from harness.data.cells import visible
from harness.data.formats import textfiles
from harness.data.messages import quoted
from harness.data.questions.inline import EXPLANATION

_ANSWER = re.compile(
    r"(?:(?:correct )?answer|(?:ال)?(?:[إا]جاب[ةه]|جواب)(?: الصحيح[ةه]?)?)\s*[:：]\s*(\(?\w{1,2}(?:\W.*)?|)",
    re.IGNORECASE,
)
_OPTION = re.compile(r"\(?\wـ?\s?[.)-].*")
_FIRST_OPTION = re.compile(r"\(?[Aaأا]\s?[.)-]")
_FIRST_NUMBER = re.compile(r"\(?[1١]\s?[.)-]")
_EXPLANATION = re.compile(rf"{EXPLANATION}\s*[:：]\s*(.*)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Block:
    """The lines of one question, and its key. The key is None for what follows the file's last answer."""

    number: int
    lines: list[str]
    key: str | None
    touches_answer: bool = False
    """No blank line parts it from the answer above, or from that answer's explanation."""

    @property
    def stem(self) -> list[str]:
        """The lines before the options, less blank ones at their end."""
        lines = list(map(visible, self.lines))
        lettered = [place for place, line in enumerate(lines) if _FIRST_OPTION.match(line)]
        numbered = [place for place, line in enumerate(lines) if _FIRST_NUMBER.match(line)]
        end = next(iter(lettered or numbered[::-1]), None)
        return "\n".join(lines[:end]).strip().split("\n")


def is_aiken(path: Path, encoding: str) -> bool:
    top = islice(filter(None, map(visible, textfiles.lines(path, encoding))), textfiles.HEADER_WITHIN)
    return any(_OPTION.fullmatch(line) and _ANSWER.fullmatch(following) for line, following in pairwise(top))


def read_aiken(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each question, with its options still in its text, and the number of its first line."""
    blocks = list(_blocks(path, encoding))
    _refuse_unmarked_explanations(blocks, path)
    for block in blocks:
        yield block.number, {"question": "".join(block.lines), "answer": block.key or ""}


def _blocks(path: Path, encoding: str) -> Iterator[_Block]:
    first, lines = 1, list[str]()
    for number, line in enumerate(textfiles.lines(path, encoding), 1):
        if found := _ANSWER.fullmatch(visible(line)):
            yield _block(first, lines, found[1])
            first, lines = number + 1, []
        else:
            lines.append(line)
    if (rest := _block(first, lines, None)).lines:
        yield rest


def _block(first: int, written: list[str], key: str | None) -> _Block:
    """The question in the lines between two answers, less the earlier answer's explanation."""
    lines, answered = list(map(visible, written)), first > 1
    start = _next_filled(lines, 0)
    while answered and (end := _end_of_explanation(lines, start)):
        start = _next_filled(lines, end)
    return _Block(first + start, written[start:], key, answered and (start == 0 or bool(lines[start - 1])))


def _refuse_unmarked_explanations(blocks: list[_Block], path: Path) -> None:
    """Refuse a question whose opening may instead explain the answer above it."""
    ends_explained = any(block.key is None and not any(map(_OPTION.match, block.lines)) for block in blocks)
    stems = [block.stem for block in blocks]
    have_passages = all("" in stem for stem in stems) and not ends_explained
    have_two_lines = all(len(stem) > 1 and "" not in stem for stem in stems) and not ends_explained
    for block, stem in zip(blocks[1:], stems[1:], strict=True):
        is_apart = "" in stem and not have_passages
        is_joined = len(stem) > 1 and (block.touches_answer or ends_explained) and not have_two_lines
        if (is_apart or is_joined) and not stem[0].endswith(("?", "؟")):
            raise InputError(
                f"{path}, line {block.number}: {quoted(stem[0])} may explain the answer above it, or begin "
                "the next question. Begin each paragraph of an explanation with `Explanation:`; or put a "
                "blank line before each question, and none within it."
            )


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
