"""Gives replies, options and the parser's own words one spelling."""

import re
import unicodedata

_SAME = {
    "ه": "ةھہە",
    "ي": "ىیے",
    "ك": "ک",
    "أ": "إآٱ",
    ",": "،٬",
    ";": "؛",
    "?": "؟",
    ".": "٫。۔",
    "%": "٪",
    "'": "‘’",
    '"': "“”„«»「」",
    "-": "‐‑–—−",
    "(": "﴿",
    ")": "﴾",
    "[": "【",
    "]": "】",
    "/": "⁄",
    " ": "\t",
    "\n": "\u2028\u2029",
    "": "\r",
    "✓": "✔✅☑",
    "✗": "✘❌✖",
    # Greek and Cyrillic capitals that are drawn as Latin ones.
    "A": "ΑА",
    "B": "ΒВ",
    "C": "С",
    "E": "ΕЕ",
}
_PLAIN = {variant: plain for plain, variants in _SAME.items() for variant in variants}


class _Characters(dict[int, str]):
    """A table for `str.translate`. NFKC goes one character at a time: on runs of marks it is quadratic."""

    def __missing__(self, code: int) -> str:
        raised = "^" if unicodedata.decomposition(chr(code)).startswith("<super>") else ""
        self[code] = raised + "".join(
            str(unicodedata.decimal(char, _PLAIN.get(char, char)))
            for char in unicodedata.normalize("NFKC", chr(code))
            if unicodedata.category(char) not in ("Mn", "Me", "Cf")
        )
        return self[code]


_CHARACTERS = _Characters()
_TATWEEL = re.compile(r"""(?<!\bب)ـ|ـ(?! ?["(]| \w)""")
"""It stays on the preposition بـ, which is no label."""
_HAMZA_IN_WORD = re.compile(r"أ(?:(?=\w)|(?<=\w\w))")
"""A lone أ keeps its hamza: it is a label, where a lone ا may be the start of any word."""


def normalize(text: str) -> str:
    """Without vowels, direction marks and variant letters, digits or punctuation. Case is kept."""
    text = text.replace("ا\u0654", "أ").translate(_CHARACTERS)
    return text if text.isascii() else _HAMZA_IN_WORD.sub("ا", _TATWEEL.sub("", text))


def pattern(source: str) -> re.Pattern[str]:
    """Compiles a pattern for normalized text, in any case. Its Arabic words may be in ordinary spelling."""
    return re.compile(normalize(source), re.IGNORECASE)
