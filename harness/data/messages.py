"""Pieces of the sentences that name rows."""

from collections.abc import Iterable


def some(items: Iterable[str], most: int = 5) -> str:
    """The first few, and how many more there are."""
    listed = list(items)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
