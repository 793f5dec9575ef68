"""One label typed in several ways is one class, and one slice of the results."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from harness.data.messages import quoted, some
from harness.data.spelling import comparable

MOST_LABELS = 50
"""A column with more values is text."""
MOST_SLICES = 250
"""The same, where columns only slice results, as subjects, countries and languages do."""


def merge_spellings(
    rows: Sequence[dict[str, str]], text_columns: Collection[str] = (), most: int = MOST_LABELS
) -> list[str]:
    """Give each label its commonest spelling, in place, and return a warning for each column changed."""
    columns: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for name, value in row.items():
            if name not in text_columns:
                columns[name][value] += 1
    warnings = []
    for name, counts in columns.items():
        if merged := _rarer_spellings(counts, most):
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
    """A single letter keeps its case: in transliteration, `t` and `T` are different consonants."""
    plain = comparable(unicodedata.normalize("NFKC", label))
    return plain.lower().removesuffix(".") if len(plain) > 1 else plain
