"""A file's header: where it is, and our name for each of its headings."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from harness.data import limits
from harness.data.cells import column_name
from harness.data.formats import headerless, textfiles
from harness.data.options import ReadOptions

IsHeader = Callable[[Collection[str]], bool]
Rename = Callable[[list[str]], list[str]]
Rows = list[tuple[int, list[str]]]


class Located(NamedTuple):
    """A grid's rows, parted at its header."""

    title: Rows
    number: int
    headings: list[str]
    body: Rows


@dataclass(frozen=True, slots=True)
class Header:
    """Turns a file's headings into our column names."""

    path: Path
    options: ReadOptions
    is_header: IsHeader
    rename: Rename

    def names(self, headings: Iterable[str]) -> list[str]:
        ours = self.options.renames
        found = [column_name(heading) or f"column_{place}" for place, heading in enumerate(headings, 1)]
        taken = {ours[name] for name in found if name in ours}
        return self.rename([ours.get(name, f"{name}_original" if name in taken else name) for name in found])

    def fits(self, headings: list[str]) -> bool:
        return self.is_header(set(self.names(headings[: limits.COLUMNS.most])))

    def locate(self, rows: Rows) -> Located | None:
        """The header that these rows have, imply or are given by --header; None if there is none."""
        given = self.options.header
        top = rows[: 1 if given else textfiles.HEADER_WITHIN]
        # A title, or the 0,1,2,... that pandas writes for columns that have no names.
        first = next(
            (i for i, (_, c) in enumerate(top) if sum(map(bool, c)) > 1 and c[:3] != ["0", "1", "2"]), 0
        )
        # This comes first, since a question's row passes for a header if it has the option "word".
        implied = None if given else headerless.implied_header([cells for _, cells in rows[first:]])
        if implied and self.fits(implied):
            return Located(top[:first], 1, implied, rows[first:])
        if fitting := [index for index, (_, cells) in enumerate(top) if self.fits(cells)]:
            # A title such as "Word" can pass for a header, but it has one cell.
            start = next((index for index in fitting if sum(map(bool, top[index][1])) > 1), fitting[0])
            (number, headings), body = top[start], rows[start + 1 :]
            if body and (joined := self._joined(headings, body[0][1])):
                headings, body = joined, body[1:]
            return Located(top[:start], number, headings, body)
        return Located([], 1, given.split(","), rows) if given else None

    def _joined(self, above: list[str], below: list[str]) -> list[str] | None:
        """The headings of a header in two rows, whose second labels the options; else None."""
        headings = [lower.strip() or upper for upper, lower in zip_longest(above, below, fillvalue="")]
        has_options = [
            {"question", "a", "b"} <= set(self.names(row[: limits.COLUMNS.most])) for row in (above, headings)
        ]
        return headings if has_options == [False, True] else None

    def splits(self, cells: list[str]) -> bool:
        """Whether a line was split by the right delimiter."""
        if self.options.header:
            return len(cells) == self.options.header.count(",") + 1
        return self.fits(cells) or headerless.ends_in_a_key(cells)

    def unused(self, headings: Iterable[str]) -> list[str]:
        """A warning for each --columns that names none of these headings."""
        found = set(map(column_name, headings))
        return [
            f"--columns maps {theirs!r}, but there is no such column."
            for _, theirs in self.options.columns
            if column_name(theirs) not in found
        ]
