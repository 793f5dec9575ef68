"""Limits on input, far above what users bring. Past one, the refusal comes before the memory is spent."""

from dataclasses import dataclass

from harness.core.errors import InputError


@dataclass(frozen=True, slots=True)
class Limit:
    """The most of something that an input may have, and what to do about more."""

    most: int
    unit: str
    remedy: str = "Split the file, or save a part of it."

    def check(self, found: int, where: object) -> None:
        if found > self.most:
            raise InputError(f"{where}: over the limit of {self.most:,} {self.unit}. {self.remedy}")


BYTES = Limit(256 * 2**20, "bytes, once unpacked")
ROWS = Limit(500_000, "rows")
COLUMNS = Limit(1_000, "columns", "Delete the columns that are not needed.")
VALUES = Limit(10_000_000, "cells or values")
LINES = Limit(5_000_000, "lines, blank ones included")
LINE = Limit(2**20, "characters in a line", "Put each row on a line of its own.")
RESPONSE = Limit(64 * 2**20, "bytes in a line that holds a response", LINE.remedy)
"""In place of `LINE`: a model's reasoning can run to millions of characters."""
LOG = Limit(16 * 2**30, "bytes in another tool's log, once unpacked")
"""In place of `BYTES`: a log is read a record at a time."""
RECORD = Limit(64 * 2**20, "characters in one record of a log", "Check that the file is whole, and is a log.")
OPTIONS = Limit(26, "options", "Keep one option for each letter at most.")
SENTENCE = Limit(2**20, "characters in a sentence's lines", "End each sentence with a blank line.")
