"""A table for readers, and its Markdown and LaTeX. The page shows the same cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.core.records import Row
from harness.report.markup import latex, markdown
from harness.report.parts import WARNINGS, Part, defined, score

Cells = dict[str, str]
"""One row, by column. Its `status` is that of the scores in it."""
Maker = Callable[[Part], Iterable[Cells]]
_WRAPPED = 40
"""A column with a longer cell holds prose, and LaTeX must be told to wrap it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    caption: str
    columns: Sequence[str]
    groups: Mapping[str, Sequence[Cells]]
    """Rows under the title of their evaluation."""

    def is_prose(self, column: str) -> bool:
        return any(len(row[column]) > _WRAPPED for rows in self.groups.values() for row in rows)


def tabulate(caption: str, parts: Iterable[Part], make: Maker) -> Table | None:
    """The table of these parts, without empty columns, and without `status` while every row is valid."""
    groups = {part.title: rows for part in parts if (rows := list(make(part)))}
    every = [row for rows in groups.values() for row in rows]
    if not every:
        return None
    columns = [name for name in dict.fromkeys(name for row in every for name in row) if name != "status"]
    columns = [name for name in columns if any(row.get(name) for row in every)]
    if marks := [status for status in WARNINGS if any(row["status"] == status for row in every)]:
        columns.insert(0, "status")
        caption += "".join(f" {status.capitalize()}: {WARNINGS[status]}." for status in marks)
    filled = {title: [dict.fromkeys(columns, "") | row for row in rows] for title, rows in groups.items()}
    return Table(caption=caption, columns=columns, groups=filled)


def plain(table: str, labels: Sequence[str], scores: Sequence[str], sign: str = "") -> Maker:
    """The rows of a result table as they are, with these of its columns."""

    def make(part: Part) -> Iterator[Cells]:
        for row in part.rows(table):
            if any(defined(row, name) for name in scores):
                yield labels_of(row, labels) | {heading(name): score(row, name, sign) for name in scores}

    return make


def labels_of(row: Row, columns: Sequence[str]) -> Cells:
    return {
        heading(name): row[name] if isinstance(row[name], str) else f"{row[name]:,.0f}"
        for name in (*columns, "status")
    }


def heading(column: str) -> str:
    return column.removeprefix("n_").replace("_", " ")


def as_markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(markdown, cells))} |"

    lines = [markdown(table.caption)]
    for title, rows in table.groups.items():
        lines += ["", f"**{markdown(title)}**", "", line(table.columns), "|---" * len(table.columns) + "|"]
        lines += [line(row[column] for column in table.columns) for row in rows]
    return "\n".join([*lines, ""])


def as_latex(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    prose = [column for column in table.columns if table.is_prose(column)]
    wrapped = rf"p{{{0.5 / max(len(prose), 2):.2f}\linewidth}}"
    layout = "".join(wrapped if column in prose else "l" for column in table.columns)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}. Arabic cells need LuaLaTeX and babel's arabic.",
        r"{\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{layout}}}",
        rf"\caption{{{latex(table.caption)}}} \\",
        header := "\n".join([r"\toprule", line(map(latex, table.columns))]),
        r"\endfirsthead",
        header,
        r"\midrule\endhead",
    ]
    for title, rows in table.groups.items():
        lines += [r"\midrule", rf"\multicolumn{{{len(table.columns)}}}{{l}}{{\textbf{{{latex(title)}}}}} \\*"]
        lines += [line(latex(row[column]) for column in table.columns) for row in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{longtable}}", ""])
