"""A reply as the parser's later stages see it, and the references and candidates that they find in it."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Literal
from unicodedata import normalize

from harness.choice.parser import words
from harness.choice.parser.normalize import pattern, plain_text
from harness.core.grouping import by_key

_WORD = re.compile(r"\w+")
_VOWELLED_WORD = re.compile(r"[\w\u064b-\u065f\u0670]+")
_LONE_LETTER = re.compile(r"\b(?!(?<![a-z] )A [a-z])\w\b")
_SENTENCE_START = re.compile(r"""[.!?]["']? |\n""")
_FIRST_LABEL = re.compile(r"(?m)^\(?(A|أ|1)[.):-] ?\S.*\n\(?(?:B|ب|2)[.):-]")


@dataclass(frozen=True, slots=True)
class Reference:
    """One or more options, as a stretch of the reply names them."""

    options: tuple[int, ...]
    """Their indices: several when it lists them, or when its label and its text are different options'."""
    start: int
    end: int
    by: Literal["label", "text", "position"]
    marked: bool = False
    """Whether brackets, a word such as "option", or the option's own text show it to be no ordinary word."""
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
    """Whether it is offered as one possibility."""
    verdict: bool = False
    """Whether the option is only called correct, which is no choice where the false one is asked for."""


@dataclass(frozen=True)
class Reply:
    """A response's text, with what is known of the question that it answers."""

    text: str
    """The reply, plain and normalized. Every position in the parser is an index into it."""
    written: str
    """The reply as the model wrote it, after its thinking."""
    n_options: int
    written_options: tuple[str, ...]
    """The options as shown; empty when they are unknown."""
    question: str
    prompt: str
    cut_off: bool

    @cached_property
    def options(self) -> tuple[str, ...]:
        """The options' texts, plain, normalized and in lower case."""
        return tuple(map(_option_text, self.written_options))

    @cached_property
    def options_by_initial(self) -> dict[str, list[tuple[int, str]]]:
        """Each option's index and text, by its first character."""
        return by_key((option[0], (index, option)) for index, option in enumerate(self.options) if option)

    @cached_property
    def spelt_exactly(self) -> set[int]:
        """The options that the reply writes letter for letter, with their vowels and case."""
        written = _as_written(self.written)
        return {i for i, option in enumerate(self.written_options) if _as_written(option) in written}

    @cached_property
    def first_label(self) -> str:
        """How the prompt labels its first option: A, أ or 1. Empty when it is unknown."""
        return "".join(_FIRST_LABEL.findall(self.prompt)[-1:])

    @cached_property
    def question_words(self) -> set[str]:
        return words_in(plain_text(self.question or self.prompt))

    @cached_property
    def asks_for_the_false(self) -> bool:
        return bool(pattern(rf"\b{words.ASKS_FOR_THE_FALSE}").search(plain_text(self.question)))

    @cached_property
    def letters_shown(self) -> set[str]:
        """The letters that the question or its options use as names: variables, blood groups, statements."""
        return set(_LONE_LETTER.findall("\n".join((self.question, *self.written_options))))

    def before(self, position: int, length: int = 100) -> str:
        """The text that leads up to `position`. Looking no further keeps the parser's time linear."""
        return self.text[max(0, position - length) : position]

    def line_from(self, position: int, length: int = 200) -> str:
        return self.text[position : position + length].partition("\n")[0]

    def sentence_to(self, position: int) -> str:
        """The start of the sentence that `position` is in."""
        return _SENTENCE_START.split(self.before(position, 300))[-1]

    def starts_line(self, position: int) -> bool:
        return self.before(position, 1) in ("", "\n")

    def ends_line(self, position: int) -> bool:
        """Whether only punctuation is left on the line."""
        return not self.line_from(position).strip(" .!,;\"'")

    def ends_sentence(self, position: int) -> bool:
        return self.ends_line(position) or self.text.startswith(". ", position)

    def ends_at(self, position: int) -> bool:
        """Whether only punctuation is left in the reply."""
        return len(self.text) - position < 5 and not self.text[position:].strip(" .!\n\"')")

    def options_in(self, text: str) -> set[int]:
        """The options whose text occurs in `text` as whole words, and not only within a longer option's."""
        found, left = set(), _spaced(text)
        for index, option in sorted(enumerate(map(_spaced, self.options)), key=lambda pair: -len(pair[1])):
            if option.strip() and option in left:
                found.add(index)
                left = left.replace(option, " | ")
        return found


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _spaced(text: str) -> str:
    """The text's words in lower case, each between spaces, so that `in` finds only whole words."""
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _as_written(text: str) -> str:
    """The words with their vowels, between spaces. NFC lets shadda and fatha come in either order."""
    return f" {' '.join(normalize('NFC', word[:100]) for word in _VOWELLED_WORD.findall(text))} "


@lru_cache(maxsize=1 << 16)
def _option_text(option: str) -> str:
    return plain_text(option).rstrip(". ").lower()
