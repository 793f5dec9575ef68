"""Text that was damaged before it reached the file: by a wrong encoding, or by being copied from a PDF."""

import re


def _misread(encoding: str, first: int, last: int) -> str:
    """A pattern for these bytes, as a program that assumed this encoding shows them."""
    return f"[{re.escape(bytes(range(first, last + 1)).decode(encoding, 'ignore'))}]"


def _two_characters(encoding: str) -> str:
    """Two-byte UTF-8, as Arabic and Hebrew are. One pair alone could be a letter and a quotation mark."""
    return f"(?:{_misread(encoding, 0xD7, 0xDB)}{_misread(encoding, 0x80, 0xBF)}){{2}}"


_MOJIBAKE = re.compile(
    "|".join(
        [
            *map(_two_characters, ("cp1252", "latin-1", "cp1256", "mac-roman")),
            "Ã[\x80-\xaa\xac-\xba\xbc-\xbf]|â€",  # Accents and quotation marks, likewise.
            "[À-ÖØ-öø-ÿ]{5}",  # Windows-1256 read as Windows-1252.
            r"\ufffd|\?{3,} \?{2,}",  # Letters that are gone.
        ]
    )
)
_LETTER = "[\u0621-\u064a]"
_SPLIT_LETTERS = re.compile(
    "|".join(
        [
            rf"{_LETTER} [ةى]",  # These only end words.
            rf"{_LETTER} +[\u064b-\u0652]+{_LETTER}",  # A vowel mark on a space.
            rf"[\u064c\u064d]{_LETTER}|(?<!\S){_LETTER}[\u064c\u064d]",  # Tanwin, put for ي.
            r"(?<!\S)ا ل \S ",  # A word spelt out.
            r"ا[أإآ]ل",  # The ligature لأ, taken apart backwards.
            r"[\ufe70-\ufefc]{2}",  # Glyphs in place of letters.
        ]
    )
)


def mojibake(text: str) -> str:
    """The first stretch that a wrong encoding made, with a little on each side; empty when there is none."""
    return _around(_MOJIBAKE.search(text))


def split_letters(text: str) -> str:
    """The first Arabic word whose letters came apart, with a little on each side; empty if none did."""
    return _around(_SPLIT_LETTERS.search(text))


def _around(found: re.Match[str] | None) -> str:
    return found.string[max(found.start() - 8, 0) : found.end() + 8] if found else ""
