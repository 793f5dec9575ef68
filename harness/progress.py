"""Progress with time remaining, on a stream that pytest and its workers do not capture."""

import sys
from typing import TextIO

from tqdm import tqdm

from harness.text import printable

stream: TextIO | None = None
"""The plugin sets this to the real terminal; otherwise standard error is used."""


def progress(description: str, total: int, unit: str) -> tqdm:
    """Silent for quick work. In a log, it writes a line now and then instead of redrawing."""
    file = stream or sys.stderr
    line = "{desc}: {percentage:3.0f}% of {total} {unit}, {elapsed} spent, {remaining} remaining"
    return tqdm(
        desc=printable(description),
        total=total,
        unit=unit,
        file=file,
        delay=2,
        smoothing=0,
        leave=False,
        mininterval=0.5 if file.isatty() else 15,
        maxinterval=60,
        bar_format=line + (" {bar}" if file.isatty() else "\n"),
    )


def say(message: str) -> None:
    print(printable(message), file=stream or sys.stderr, flush=True)
