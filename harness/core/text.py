"""Users' text, made safe to show and to use in names."""

import math
import re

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
