"""A reply as the parser's later stages see it, with what the model was shown."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from unicodedata import normalize

from harness.choice.parser import words
from harness.choice.parser.markup import plain_text
from harness.choice.parser.normalize import pattern

_WORD = re.compile(r"\w+")
_VOWELLED_WORD = re.compile(r"[\w\u064b-\u065f\u0670]+")
_LONE_LETTER = re.compile(r"\b(?!(?<![a-z] )A [a-z])\w\b")
_SENTENCE_START = re.compile(r"""[.!?]["']? |\n""")
_ASKS_FOR_THE_FALSE = pattern(rf"\b{words.ASKS_FOR_THE_FALSE}")
_FIRST_LABEL = re.compile(r"(?m)^\(?(A|أ|1)[.):-] ?\S.*\n\(?(?:B|ب|2)[.):-]")


@dataclass(frozen=True)
class Reply:
    text: str
    """Plain and normalized. Every position in the parser is an index into it."""
    written: str
    """As the model wrote it, after its thinking."""
    n_options: int
    written_options: tuple[str, ...]
    """Empty when they are unknown."""
    question: str
    prompt: str
    cut_off: bool

    @cached_property
    def options(self) -> tuple[str, ...]:
        """The options' texts, plain, normalized and in lower case."""
        return tuple(map(_option_text, self.written_options))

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
        return bool(_ASKS_FOR_THE_FALSE.search(plain_text(self.question)))

    @cached_property
    def letters_shown(self) -> set[str]:
        """The letters that the question or its options use as names: variables, blood groups, statements."""
        return set(_LONE_LETTER.findall("\n".join((self.question, *self.written_options))))

    def up_to(self, end: int) -> "Reply":
        """The reply without its run-on. What is left is whole, even if the run-on was cut off."""
        return replace(self, text=self.text[:end].rstrip(), cut_off=False)

    def before(self, position: int, length: int = 100) -> str:
        """The text that leads up to `position`. Looking no further keeps the parser's time linear."""
        return self.text[max(0, position - length) : position]

    def line_from(self, position: int, length: int = 200) -> str:
        """The rest of the line, as far as `length`."""
        return self.text[position : position + length].partition("\n")[0]

    def sentence_to(self, position: int) -> str:
        """The start of the sentence that `position` is in."""
        return _SENTENCE_START.split(self.before(position, 300))[-1]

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
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _as_written(text: str) -> str:
    """Its words, spaced. NFC lets shadda and fatha come in either order."""
    return f" {' '.join(normalize('NFC', word[:100]) for word in _VOWELLED_WORD.findall(text))} "


@lru_cache(maxsize=1 << 16)
def _option_text(option: str) -> str:
    return plain_text(option).rstrip(". ").lower()
