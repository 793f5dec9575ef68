"""How another tool's own score is reported beside ours."""

from collections.abc import Iterator

from harness.choice.tool_scores import beside_ours
from harness.report.parts import Part, score, text_of
from harness.report.presentation import Takeaway, Weight
from harness.report.tables import Cells, Maker, labels_of

_ROWS_SHOWN = 20
_ADVICE = "See the answers that the two tools read differently in choice_tool_differences.csv."


def takeaways(part: Part) -> Iterator[Takeaway]:
    """The first metric of each scoring. The table has the others."""
    for scoring in ("text", "likelihood"):
        for row in part.rows("choice_tool", scoring=scoring)[:1]:
            advice = _ADVICE * bool(row["n_differing"])
            yield Takeaway(beside_ours(row), Weight.ASKED_FOR, advice=advice)


def _scores(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice_tool"):
        yield labels_of(row, ("scoring", "tool", "metric", "n_scored")) | {
            "its score": score(row, "tool_score"),
            "Miqyas": score(row, "accuracy"),
            "read differently": f"{row['n_differing']:,.0f}",
        }


def _differences(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice_tool_differences")[:_ROWS_SHOWN]:
        yield {
            "status": row["status"],
            "id": str(row["id"]),
            "metric": row["metric"],
            "key": row["answer"],
            "the tool read": f"{row['tool_answer']} (scored {row['tool_score']:g})",
            "Miqyas read": row["our_answer"],
            "response": text_of(row, "response"),
        }


TABLES: dict[str, tuple[str, Maker]] = {
    "choice_tool": ("The score of the tool that wrote the log, beside ours on the same answers.", _scores),
    "choice_tool_differences": (
        f"Answers that the tool and Miqyas read differently: the first {_ROWS_SHOWN}. "
        "choice_tool_differences.csv has them all.",
        _differences,
    ),
}
