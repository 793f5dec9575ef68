"""Reads the label that a response names, or says why it names none."""

import re
import unicodedata
from functools import lru_cache

from harness.choice.labels import LATIN
from harness.choice.options import ParserName
from harness.choice.records import Response

_INDEX = {letter: i for i, letter in enumerate(LATIN)} | {"أ": 0, "ا": 0, "ب": 1, "ج": 2, "د": 3, "ه": 4}
_DECORATION = re.compile(r"[*`$\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]|\\(?:text|math)\w*")

# Diacritics are not \w, so \b would find a label in دَرس. U+FFFD is a letter cut in half.
_IN_WORD = r"[\w\u0300-\u036f\u0610-\u061a\u064b-\u065f\u0670\ufffd]"
_OPEN = r"""[ \t(\[{<"'«“_\\]*+"""
_CLOSE = r"""[ \t)\]}>"'»”_\\]*+"""
_STOP = r"""(?=['_]*[ \t]*(?:$|[\r\n)\]}>"»”:,;،؛!\\]|\.(?![A-Za-z]\.)|[-–—](?![A-Za-z])))"""
_JOIN = rf"(?:[,،/&+]|(?:(?i:or|and)|أو|او|أم|و)(?!{_IN_WORD}))"
_GOES_ON = rf"""(?!{_IN_WORD}|[-'’.][A-Za-z]|[+#])"""
_PROSE = r"(?![ \t]+(?!(?:is|because|since|as|or|and)\b)[a-z])"

_LETTER = r"(?P<label>[A-Za-z]|[أابجده])ـ?"
_LABEL = rf"{_LETTER}(?:{_STOP}|(?<![a-zAI]){_GOES_ON}|(?<![b-z]){_GOES_ON}{_PROSE})"
"""A letter on its own. "A" and "I" before an ordinary word are English, not labels."""

_OPTION = r"(?:(?i:option|choice|letter)|الخيار|الاختيار|الحرف|حرف)"
_CUE = (
    r"(?:(?i:(?<!wrong )(?<!incorrect )\b(?:answer|(?:correct|right|best) (?:option|choice))"
    r"""(?:[ \t]+(?:is|would be)\b[ \t]*+:?|["']?[ \t]*[:=]))"""
    r"|(?i:\bI(?: would)? (?:choose|pick|select)\b)"
    r"|(?:ال[إا]جاب[ةه]|الجواب|(?:الخيار|الاختيار)(?= الصحيح))(?: (?:الصحيح|النهائي)[ةه]?)?"
    rf"(?!{_IN_WORD})(?: ه[يو](?!{_IN_WORD}))?[ \t]*+:?"
    r"|\\boxed|<answer>)"
)
_CUED = re.compile(rf"{_CUE}\s*+{_OPEN}(?:{_OPTION}{_OPEN})?{_LABEL}")
_LEADING = re.compile(
    rf"[\s#>•-]*+{_OPEN}(?:{_OPTION}{_OPEN})?{_LETTER}"
    rf"(?:{_STOP}|(?=[ \t]+(?:[^\sA-Za-z]|is (?:the )?(?:correct|right|answer)|because\b|{_JOIN}|[A-Z]\b))"
    r"|(?=[/&]))"
)
_ANOTHER = re.compile(rf"(?:{_CLOSE}(?:\.?[ \t]*{_JOIN})++|[ \t]++و?){_OPEN}{_LABEL}")
"""و may touch the next label, as in أ وب, but not after punctuation: there it starts the option's text."""
_NEXT_LINE = re.compile(rf"[^\n]*+\s++{_OPEN}(?=[A-Eأبجده]){_LETTER}{_STOP}")
"""Not Q:, which starts another question, nor ا, which starts most Arabic words that are cut off."""


def read_response(response: Response, parser: ParserName) -> int | str:
    """The index of the label that a response's text chooses, or why there is none."""
    if response.text is None:
        return "unanswered" if response.error else "no response"
    return read_answer(response.text, response.n_options, parser)


def read_answer(text: str, n_options: int, parser: ParserName) -> int | str:
    """The index of the chosen label, or why there is none: no label, ambiguous, cut off, out of range."""
    answer = text.rpartition("</think>")[2]
    if "<think>" in answer:
        return "cut off"
    named = _named(answer)
    if not named:
        return "no label"
    if len(set(named)) > 1 and parser != "first-label":
        return "ambiguous"
    return named[0] if named[0] < n_options else "out of range"


@lru_cache(maxsize=1 << 17)
def _named(text: str) -> tuple[int, ...]:
    """The labels given as the answer, in order: at the start, and after words such as "the answer is"."""
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text))
    letters = [letter for cued in _CUED.finditer(text) for letter in _run(cued, _ANOTHER)]
    if leading := _LEADING.match(text):
        # Lines that each begin with a label repeat the options. They count only if no answer follows.
        script = leading["label"].isascii()
        lines = [letter for letter in _run(leading, _NEXT_LINE) if letter.isascii() == script]
        if len(set(lines)) == 1:
            letters = _run(leading, _ANOTHER) + letters
        elif not letters:
            letters = lines
    return tuple(_INDEX[letter.upper()] for letter in letters)


def _run(first: re.Match[str], following: re.Pattern[str]) -> list[str]:
    """The letter of `first`, and those that `following` finds one after another from there."""
    letters, match = [first["label"]], first
    while found := following.match(first.string, match.end()):
        letters.append(found["label"])
        match = found
    return letters
