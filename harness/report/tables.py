"""A table for readers, and its Markdown. The page and LaTeX show the same cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.core.looks import caveat, had_looks
from harness.core.records import Row
from harness.report.markup import markdown, markdown_table
from harness.report.parts import WARNINGS, Part, defined, score, stop_of

Cells = dict[str, str]
"""One row, by column. Its `status` is that of the scores in it."""
Maker = Callable[[Part], Iterable[Cells]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    caption: str
    columns: Sequence[str]
    groups: Mapping[str, Sequence[Cells]]
    """Rows under the title of their evaluation."""

    @property
    def rows(self) -> list[Cells]:
        return [row for rows in self.groups.values() for row in rows]

    def column(self, name: str) -> list[str]:
        return [row[name] for row in self.rows]


def tabulate(caption: str, parts: Sequence[Part], make: Maker) -> Table | None:
    """The table of these parts. A row that states no status has its part's."""
    groups = {part.title: [{"status": part.status} | row for row in make(part)] for part in parts}
    stopped = (
        part.record["data"] for part in parts if groups[part.title] and had_looks(stop_of(part.record))
    )
    return table_of(caption + caveat(stopped), groups)


def table_of(caption: str, groups: Mapping[str, Sequence[Cells]]) -> Table | None:
    """The rows as a table, without empty columns, and without `status` while every row is valid."""
    every = [row for rows in groups.values() for row in rows]
    if not every:
        return None
    columns = [name for name in dict.fromkeys(name for row in every for name in row) if name != "status"]
    columns = [name for name in columns if any(row.get(name) for row in every)]
    if marks := [status for status in WARNINGS if any(row["status"] == status for row in every)]:
        columns.insert(0, "status")
        caption += "".join(f" {status.capitalize()}: {WARNINGS[status]}." for status in marks)
    blank = dict.fromkeys(columns, "")
    filled = {title: [blank | row for row in rows] for title, rows in groups.items() if rows}
    return Table(caption=caption.strip(), columns=columns, groups=filled)


def plain(
    table: str, labels: Sequence[str], scores: Sequence[str] | Mapping[str, str], sign: str = ""
) -> Maker:
    """The rows of a result table as they are, with these of its columns. A mapping gives their headings."""
    headings = scores if isinstance(scores, Mapping) else {name: heading(name) for name in scores}

    def make(part: Part) -> Iterator[Cells]:
        for row in part.rows(table):
            if any(defined(row, name) for name in scores):
                yield labels_of(row, labels) | {headings[name]: score(row, name, sign) for name in scores}

    return make


def labels_of(row: Row, columns: Sequence[str]) -> Cells:
    return {
        heading(name): row[name] if isinstance(row[name], str) else f"{row[name]:,.0f}"
        for name in (*columns, "status")
    }


def heading(column: str) -> str:
    return column.removeprefix("n_").replace("_", " ")


def as_markdown(table: Table) -> str:
    paragraphs = [markdown(table.caption)]
    for title, rows in table.groups.items():
        cells = [[row[column] for column in table.columns] for row in rows]
        paragraphs += [f"**{markdown(title)}**", markdown_table(table.columns, cells)]
    return "\n\n".join(paragraphs) + "\n"
