"""Users' text, made safe to show and to use in names."""

import math
import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
FORMULA = r"^([=+\-@\t\r'])"
"""A spreadsheet would run a cell that starts so. An apostrophe before it keeps it text."""


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a terminal shows them instead of obeying them."""
    return _CONTROL.sub(lambda match: repr(match.group())[1:-1], text)


def slug(name: str) -> str:
    """One path component that `-k` can also match: no separators, no leading dot."""
    return re.sub(r"[^\w.+-]+", "-", name.lower()).strip(".-")[:80] or "unnamed"


def size(count: int) -> str:
    """A number of bytes for a reader: `1.5 GiB`."""
    power = min(3, max(0, count.bit_length() - 1) // 10)
    return f"{count / 1024**power:.{min(power, 1)}f} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def natural(name: str) -> list[tuple[float, str]]:
    """A key that sorts the numbers in names by their value: `step-500` before `step-1000`."""
    parts = re.findall(r"(\d+(?:\.\d+)?)|(\D)", name.casefold())
    return [(float(number), "") if number else (math.inf, letter) for number, letter in parts]


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Items for a sentence: `a, b and c`."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def percent(share: float) -> str:
    """A share for a sentence. Rounding never turns some into 0%, nor most into 100%."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"


def points(difference: float) -> str:
    """A difference of two shares for a sentence: `5 points`, `0.5 points`."""
    shown = f"{100 * difference:{'.2g' if abs(difference) < 0.1 else '.0f'}}"
    return f"{shown} point{'' if shown == '1' else 's'}"


def with_interval(value: float, low: float | None, high: float | None, sign: str = "") -> str:
    """A value and its interval, if any: `0.728 [0.690, 0.764]`. `sign` is "+" for a difference."""
    if low is None or high is None or math.isnan(low):
        return f"{value:{sign}z.3f}"
    return f"{value:{sign}z.3f} [{low:{sign}z.3f}, {high:{sign}z.3f}]"


def p_text(p: float, name: str = "") -> str:
    """A p-value for a cell, `<0.001`; or with a name for a sentence, `Holm p < 0.001`.

    Rounding never makes it 0, nor lifts one that rejects to 0.050.
    """
    relation, shown = ("<", 0.001) if p < 0.001 else ("=", min(p, 0.049) if p < 0.05 else p)
    return f"{name} {relation} {shown:.3f}" if name else f"{relation.strip('=')}{shown:.3f}"


def rounded(count: float) -> str:
    """An estimate of a large count, to two significant digits: "1,200,000"."""
    return f"{float(f'{count:.2g}'):,.0f}"
