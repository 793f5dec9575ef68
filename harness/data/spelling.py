"""Spelling differences that do not change what was meant."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

from harness.core.grouping import by_key
from harness.data.cells import visible
from harness.data.messages import quoted, some

MOST_LABELS = 50
"""A column with more values is text."""
MOST_SLICES = 250
"""The same, where columns only slice results, as subjects, countries and languages do."""
_VOWEL_MARKS = re.compile("[\u064b-\u0652\u0670\u05b0-\u05bd\u05bf\u05c1\u05c2\u05c7]")
_LETTER = re.compile(f"(.)({_VOWEL_MARKS.pattern}*)", re.DOTALL)
_SHADDA = "\u0651"
_BARE_ALEF = str.maketrans("أإآٱ", "اااا", "ـ")
_NUMBERING = re.compile(
    r"\W*(?:(?:q|question|س|(?:ال)?سؤال)\W*(?:\d+|(?=[.:)/-]))\W*|(?:\d+|\w)\s?[.:)\]/–-]+|\d+\s)"
)
_LOOKALIKES = (*zip("أإآٱىیئةھک", "اااايييههك", strict=True), ("ـ", ""))


def without_diacritics(text: str) -> str:
    """The text without Arabic and Hebrew vowel marks. Hamza and other scripts' accents stay."""
    return _VOWEL_MARKS.sub("", text)


def is_arabic(texts: Collection[str]) -> bool:
    """Whether most of these texts have Arabic letters."""
    return 2 * sum(bool(re.search("[\u0621-\u064a]", text)) for text in texts) > len(texts)


def skeleton(word: str) -> str:
    """The letters that every way of typing a word shares: no vowel marks, tatweel or hamza on alef."""
    return without_diacritics(word).translate(_BARE_ALEF)


def may_be_one_word(one: str, other: str) -> bool:
    """Whether two spellings differ only in marks that one of them omits, as كتاب, كِتاب and كِتَاب do."""
    if skeleton(one) != skeleton(other):
        return False
    pairs = zip(*(_LETTER.findall(word.replace("ـ", "")) for word in (one, other)), strict=False)
    return all(
        (a == b or "ا" in (a, b) or "ٱ" in (a, b)) and _marks_agree(set(marks), set(more))
        for (a, marks), (b, more) in pairs
    )


def _marks_agree(one: set[str], other: set[str]) -> bool:
    """Whether two letters' marks agree. A vowel with no shadda is not doubled: دَرَس is not دَرَّس."""
    fewer, more = sorted((one, other), key=len)
    return fewer <= more and (not fewer or (_SHADDA in fewer) == (_SHADDA in more))


def comparable(text: str) -> str:
    """A key for texts that look the same: composition, invisible marks and spacing aside."""
    return " ".join(unicodedata.normalize("NFC", visible(text)).split())


def folded(text: str) -> str:
    """A key for headings, labels and set phrases, however they were typed. Never for showing."""
    text = without_diacritics(comparable(unicodedata.normalize("NFKC", text))).lower()
    for letter, usual in _LOOKALIKES:  # Several times faster than `translate`.
        text = text.replace(letter, usual)
    return text


def plain_digits(text: str) -> str:
    """The text with 0 to 9 for the digits of any script."""
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def wordings_of(question: str) -> set[str]:
    """A question's letters, digits and symbols, with and without its number. Copies share one form."""
    text = plain_digits(folded(question))
    numbered = _NUMBERING.match(text)
    return {
        "".join(letter for letter in form if unicodedata.category(letter)[0] in "LNS")
        for form in (text, text[numbered.end() :] if numbered and text[numbered.end() :].strip() else text)
    }


def merge_spellings(
    rows: Sequence[dict[str, str]], text_columns: Collection[str] = (), most: int = MOST_LABELS
) -> list[str]:
    """Give each label its commonest spelling, in place, and return a warning for each column changed."""
    cells = Counter(chain.from_iterable(map(dict.items, rows)))
    columns = by_key((name, (value, n)) for (name, value), n in cells.items() if name not in text_columns)
    warnings = []
    for name, values in columns.items():
        if merged := _rarer_spellings(Counter(dict(values)), most):
            for row in rows:
                if row.get(name) in merged:
                    row[name] = merged[row[name]]
            pairs = (f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merged.items())
            warnings.append(f"In `{name}`, spellings of one label were merged: {some(pairs)}.")
    return warnings


def _rarer_spellings(counts: Counter[str], most: int) -> dict[str, str]:
    usual: dict[str, str] = {}
    merged = {}
    for value, _ in counts.most_common():
        if (common := usual.setdefault(_meaning(value), value)) != value:
            merged[value] = common
        if len(usual) > most:
            return {}
    return merged


def _meaning(label: str) -> str:
    """A key for a label. One letter keeps its case: transliterated, `t` and `T` are two consonants."""
    plain = comparable(unicodedata.normalize("NFKC", label))
    return plain.lower().removesuffix(".") if len(plain) > 1 else plain
