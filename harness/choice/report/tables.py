"""The tables of an audit, for the terminal and the report. The CSV files hold more columns, unrounded."""

from collections.abc import Iterator

from harness.core.records import Row
from harness.data.messages import clipped
from harness.report.grids import grid
from harness.report.parts import Part, defined, grouped, score, text_of
from harness.report.tables import Cells, Maker, heading, labels_of, plain

_METRICS = (
    "accuracy_all",
    "accuracy_parseable",
    "parse_failure_rate",
    "strict_accuracy",
    "strict_parse_failure_rate",
    "consistency_all_variants",
    "label_bias",
    "position_gap",
    "position_range",
)
_HEADINGS = {
    "accuracy_all": "accuracy",
    "accuracy_parseable": "accuracy if parsed",
    "parse_failure_rate": "unparsed",
    "strict_parse_failure_rate": "strict unparsed",
    "consistency_all_variants": "consistency",
}
_QUOTED = 200
"""Characters of a response. A thinking model writes pages."""


def terminal(part: Part) -> Iterator[str]:
    for (audit,), records in grouped(_summaries(part), "audit").items():
        header = [
            row["scoring"] + ("" if row["status"] == "valid" else f" ({row['status']})") for row in records
        ]
        rows = [(name, *cells) for name in _METRICS if any(cells := [score(row, name) for row in records])]
        yield grid(
            f"{audit}: {records[0]['n_questions']:,} questions, with 95% intervals", ["", *header], rows
        )


def _summaries(part: Part) -> list[Row]:
    """The table `choice`. A position gap replaces the range, which includes labels too rare to compare."""
    return [
        row | {"position_range": None} if defined(row, "position_gap") else row for row in part.rows("choice")
    ]


def _headed(*columns: str) -> dict[str, str]:
    """Each column's heading, in the words that the summary uses."""
    return {name: _HEADINGS.get(name, heading(name)) for name in columns}


def _stability(part: Part) -> Iterator[Cells]:
    names = ("consistency_all_variants", "label_bias", "position_gap", "position_range")
    for row in _summaries(part):
        if any(defined(row, name) for name in names):
            yield labels_of(row, _AUDIT) | {
                label: score(row, name) for name, label in _headed(*names).items()
            }


def _unparsed(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice_unparsed"):
        yield labels_of(row, ("audit", "scoring", "reason", "count")) | {
            "response": clipped(text_of(row, "example"), _QUOTED)
            or ("(empty)" if row["scoring"] == "text" else ""),
            "times": f"{row['example_count']:,}",
            "first at": f"{row['id']} {row['variant']}".strip(),
        }


_AUDIT = ("audit", "scoring")
TABLES: dict[str, tuple[str, Maker]] = {
    "choice": (
        "Accuracy, and the share of answers that are unparsed, with 95% intervals.",
        plain(
            "choice", _AUDIT, _headed("accuracy_all", "accuracy_parseable", "parse_failure_rate", "chance")
        ),
    ),
    "choice_strict": (
        "Accuracy and unparsed answers under the strict instruction, with 95% intervals.",
        plain("choice", _AUDIT, _headed("strict_accuracy", "strict_parse_failure_rate")),
    ),
    "choice_stability": (
        "Consistency (one option chosen, and parsed, under every variant), label bias, and the position gap "
        "or, without rotations, the position range, with 95% intervals. "
        "Outside option-position, label bias and range also reflect the keys and the questions.",
        _stability,
    ),
    "choice_variants": (
        "Accuracy under each variant, with 95% intervals.",
        plain(
            "choice_variants",
            ("scoring", "variant", "n_prompts"),
            _headed("accuracy", "chance", "parse_failure_rate"),
        ),
    ),
    "choice_unparsed": (
        "Unparsed answers: the count for each reason, and its commonest responses.",
        _unparsed,
    ),
}
