"""What the parser finds in a reply."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal


@dataclass(frozen=True, slots=True)
class Reference:
    """One or more options, as a stretch of the reply names them."""

    options: tuple[int, ...]
    """Several when it lists them, or when its label and its text are different options'."""
    start: int
    end: int
    by: Literal["label", "text", "position"]
    marked: bool = False
    """Brackets, a word such as "option", or the option's own text show that it is no ordinary word."""
    letter: str = ""


class Strength(IntEnum):
    """How firmly a reply chooses an option."""

    REJECTED = 0
    """As in "not B" and "B is wrong"."""
    LISTED = 1
    """An item in a list of the options, or an alternative, as in "or B"."""
    IMPLIED = 2
    """As in "so B" and "B is correct"."""
    ALONE = 3
    """It opens the reply, or is its last line."""
    STATED = 4
    """As in "the answer is B"."""
    FINAL = 5
    """Called final, or put in a box, a tag or a JSON field."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A place where a reply chooses or rejects an option."""

    reference: Reference
    strength: Strength
    start: int
    """Where its cue starts."""
    hedged: bool = False
    """It is offered as one possibility."""
    verdict: bool = False
    """The option is only called correct, which in a question that asks for the false one is no choice."""
