"""How differences between parallel questions are reported."""

from collections.abc import Iterator

from harness.core.records import Row
from harness.report.parts import Part, defined, grouped, score, text_of
from harness.report.presentation import Takeaway, Weight
from harness.report.tables import Cells, Maker, labels_of

CLAIM = "test_accuracy_is_the_same_on_parallel_questions"
_WEAKEST_FIRST = ("refuted", "", "inconclusive", "supported")


def takeaways(part: Part) -> Iterator[Takeaway]:
    """For each column, the comparison that tells most against sameness: by text, if that has a verdict."""
    for rows in grouped(part.rows("choice_parallel"), "column").values():
        by_scoring = grouped(rows, "scoring").values()
        own = min(by_scoring, key=lambda one: (one[0]["status"] == "invalid", not any(map(_verdict, one))))
        row = min(own, key=lambda one: (_WEAKEST_FIRST.index(_verdict(one)), -_size(one)))
        yield Takeaway(_sentence(row, own), Weight.ASKED_FOR, CLAIM)


def _verdict(row: Row) -> str:
    return text_of(row, "verdict")


def _size(row: Row) -> float:
    return abs(row["difference"]) if defined(row, "difference") else 0


def _sentence(row: Row, rows: list[Row]) -> str:
    value, reference = f"{row['column']} {row['value']}", row["reference"]
    if not _verdict(row):
        return f"There is no verdict on {value} against {reference}: {row['note']}."
    scores = (
        f"On {row['n_clusters']:,.0f} parallel questions it scores {row['accuracy']:.0%} under {value} and "
        f"{row['reference_accuracy']:.0%} under {reference}, by {row['scoring']}"
    )
    gap = " to ".join(f"{100 * row[f'difference_{end}']:+z.1f}" for end in ("low", "high"))
    meaning = {
        "refuted": "the difference is real",
        "supported": "the same, within the margin",
        "inconclusive": "too few questions to tell whether they differ",
    }[row["verdict"]]
    alike = sum(one["verdict"] == row["verdict"] for one in rows)
    others = f" That holds for {alike} of the {len(rows)} pairs compared." * (len(rows) > 1)
    return f"{scores}: {meaning} ({gap} points).{others}"


def _differences(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice_parallel"):
        yield labels_of(row, ("audit", "scoring", "column")) | {
            "value": str(row["value"]),
            "reference": str(row["reference"]),
            "clusters": f"{row['n_clusters']:,.0f}",
            "accuracy": score(row, "accuracy"),
            "reference accuracy": score(row, "reference_accuracy"),
            "difference": score(row, "difference", "+"),
            "the same?": _verdict(row) or "no verdict",
        }


TABLES: dict[str, tuple[str, Maker]] = {
    "choice_parallel": (
        "Accuracy on parallel questions: each value less its reference, on the clusters that have both, with "
        "95% intervals and Holm's correction.",
        _differences,
    )
}
