"""Spelling differences that do not change what was meant."""

import re
import unicodedata

from harness.data.cells import visible

_VOWEL_MARKS = re.compile("[\u064b-\u0652\u0670\u05b0-\u05bd\u05bf\u05c1\u05c2\u05c7]")
_LOOKALIKES = str.maketrans("أإآٱىیئةھک", "اااايييههك", "ـ")


def without_diacritics(text: str) -> str:
    """Without Arabic and Hebrew vowel marks. Hamza, and the accents of other scripts, are spelling."""
    return _VOWEL_MARKS.sub("", text)


def comparable(text: str) -> str:
    """Equal for texts that look the same: composition, invisible marks and spacing aside."""
    return " ".join(unicodedata.normalize("NFC", visible(text)).split())


def folded(text: str) -> str:
    """For recognising headings, labels and set phrases however they were typed. Never for showing."""
    return without_diacritics(comparable(unicodedata.normalize("NFKC", text))).lower().translate(_LOOKALIKES)
