"""Plain tables and wrapped sentences for a terminal."""

from collections.abc import Iterable, Sequence
from io import StringIO
from textwrap import fill

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.core.text import printable


def grid(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table as text. It is never wrapped or cut: a number is whole, or the terminal folds the line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in header:
        table.add_column(Text(name))
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    text = StringIO()
    Console(file=text, width=1000, color_system=None).print(table)
    return "\n".join([title, *(line.rstrip() for line in text.getvalue().splitlines())])


def wrapped(text: str, width: int, bullet: str = "") -> str:
    """A sentence in lines. A name, an option or a path is never split, so that it can be copied."""
    return fill(
        printable(text),
        width,
        initial_indent=bullet,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
