"""A ranking for a terminal."""

from harness.core.text import p_text, printable
from harness.report.grids import grid, wrapped
from harness.report.parts import score
from harness.report.ranking_tables import extra_cells, rank_grid
from harness.report.rankings import DIFFERENCES, RankingRecord

_DIFFERENCES_SHOWN, _ROWS_SHOWN, _CELL = 15, 10, 30


def section(ranking: RankingRecord, width: int) -> str:
    """The ranks, the takeaways, and as much of the other tables as a screen holds."""
    said = (f"{takeaway.text} {takeaway.advice}" for takeaway in ranking.takeaways)
    blocks = [
        f"{ranking.title}: {ranking.status}",
        grid(*rank_grid(ranking)) if ranking.ranked else "",
        "\n".join(wrapped(text, width) for text in said),
        _differences(ranking),
        *(_first_rows(ranking, name) for name in ranking.captions if name in ranking.tables),
        "\n".join(wrapped(note, width, "- ") for note in ranking.notes),
    ]
    return printable("\n\n".join(filter(None, blocks)))


def _differences(ranking: RankingRecord) -> str:
    if not (rows := ranking.tables.get(DIFFERENCES)):
        return ""
    title = "Paired differences, with 95% intervals"
    if len(rows) > _DIFFERENCES_SHOWN:
        title += f". Those of neighbours; --json and --results give all {len(rows):,}"
        rows = list({row["model"]: row for row in reversed(rows)}.values())[::-1]
    return grid(
        title,
        ["model", "less", "difference", "Holm p", ""],
        [
            (row["model"], row["other"], score(row, "difference", "+"), p_text(row["p_holm"]), row["verdict"])
            for row in rows
        ],
    )


def _first_rows(ranking: RankingRecord, table: str) -> str:
    rows = list(extra_cells(ranking, table))
    more = f" The first {_ROWS_SHOWN} of {len(rows):,}; --json and --results give all." * (
        len(rows) > _ROWS_SHOWN
    )
    columns = [name for name in rows[0] if name != "status" and any(row[name] for row in rows)]
    cells = [[" ".join(row[name].split())[:_CELL] for name in columns] for row in rows[:_ROWS_SHOWN]]
    return grid(ranking.captions[table] + more, columns, cells)
