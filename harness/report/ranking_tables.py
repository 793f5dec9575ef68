"""The tables of rankings, for the page, Markdown and LaTeX."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from harness.core.looks import caveat
from harness.core.records import Row
from harness.core.text import p_text
from harness.report.parts import score
from harness.report.rankings import DIFFERENCES, ORDER, RANKING, RankingRecord
from harness.report.tables import Cells, Table, heading, table_of

_CAPTIONS = {
    RANKING: "Scores on the shared items, with 95% intervals, and the ranks that the data allows. The ranges "
    "hold together at 95%.",
    DIFFERENCES: "Each model less each one below it, paired, with 95% intervals and Holm-corrected p-values.",
    ORDER: "The same differences, with one factor changed.",
}


def ranking_tables(rankings: Sequence[RankingRecord]) -> dict[str, Table]:
    """The tables, by the stems of their files. The first caption repeats the mismatches: it travels alone."""
    captions = _CAPTIONS | {name: caption for one in rankings for name, caption in one.captions.items()}
    captions[RANKING] += "".join(f" {one.title}: {text}" for one in rankings for text in one.mismatches)
    makers: dict[str, Callable[[RankingRecord], Iterator[Cells]]] = {
        RANKING: _ranks,
        **{name: partial(_differences, table=name) for name in (DIFFERENCES, ORDER)},
    }
    made = {
        name: table_of(
            caption + caveat(one.data for one in rankings if one.had_looks and name in _CAPTIONS),
            {
                f"{one.title} ({one.of})": list(makers.get(name, partial(extra_cells, table=name))(one))
                for one in rankings
            },
        )
        for name, caption in captions.items()
    }
    return {name: table for name, table in made.items() if table}


def rank_range(row: Row) -> str:
    best, worst = row["rank_low"], row["rank_high"]
    return f"{best}" if best == worst else f"{best}–{worst}"


def rank_grid(ranking: RankingRecord) -> tuple[str, list[str], list[list[str]]]:
    """The title, header and rows of the ranked models, for a summary."""
    rows = list(_ranks(ranking))[: len(ranking.ranked)]
    header = [name for name in rows[0] if name not in ("n", "status") and rows[0][name]]
    setting = f" ({', '.join(ranking.setting.values())})" * bool(ranking.setting)
    title = f"Ranks that the data allows, together at 95%{setting}"
    return title, header, [[row[name] for name in header] for row in rows]


def _ranks(ranking: RankingRecord) -> Iterator[Cells]:
    for row in ranking.ranked:
        yield {
            "model": row["model"],
            "rank": rank_range(row),
            heading(ranking.metric): score(row, ranking.metric),
            "n": f"{row['n_items']:,}",
            "on its own items": f"{row['own_score']:.3f} of {row['n_own_items']:,}"
            * bool(ranking.n_left_out),
            "status": row["status"],
        }
    yield from ({"model": model, "rank": "not ranked", "status": "invalid"} for model in ranking.not_ranked)


def _differences(ranking: RankingRecord, table: str) -> Iterator[Cells]:
    for row in ranking.tables.get(table, ()):
        yield {
            **{name: row[name] for name in ("factor", "under", "model") if name in row},
            "less": row["other"],
            "difference": score(row, "difference", "+"),
            "Holm p": p_text(row["p_holm"]),
            "verdict": row["verdict"],
            "status": row["status"],
        }


def extra_cells(ranking: RankingRecord, table: str) -> Iterator[Cells]:
    """The rows of one of a kind's own tables, as text."""
    for row in ranking.tables.get(table, ()):
        yield {heading(name): _text(cell) for name, cell in row.items() if name not in ("data", "of")}


def _text(cell: object) -> str:
    return "" if cell is None else f"{cell:z.3f}" if isinstance(cell, float) else str(cell)
