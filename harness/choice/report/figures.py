"""The figures of a multiple-choice audit."""

from collections.abc import Callable, Mapping, Sequence

from harness.choice.report.claims import ABOVE_CHANCE, FAVOURITE, NEEDS_QUESTION, POSITION, VARIANTS
from harness.choice.variants import ROTATED
from harness.core.claims import worst
from harness.core.records import Row
from harness.report.charts import Chart, Panel, Point, Series, point
from harness.report.evidence import Figure
from harness.report.parts import Part, defined, grouped
from harness.report.presentation import marked

_ACCURACY = "accuracy, with 95% intervals"


def variants(part: Part) -> Chart:
    def panel(rows: Sequence[Row]) -> list[Series]:
        shared = len({row["variant"] for row in rows}) < len(rows)
        names = [
            " ".join([row["audit"]] * (shared or not row["variant"]) + [row["variant"]]).strip()
            for row in rows
        ]
        return _against_chance(dict(zip(names, rows, strict=True)), "accuracy")

    return Chart(_ACCURACY, _by_scoring(part.rows("choice_variants"), panel), includes=(0, 1))


def positions(part: Part) -> Chart:
    def panel(rows: Sequence[Row]) -> list[Series]:
        noise = [
            Point(f"correct is {row['label']}", row["noise_low"], row["noise_low"], row["noise_high"])
            for row in rows
            if defined(row, "noise_low")
        ]
        points = [_numbered(f"correct is {row['label']}", row, "accuracy") for row in rows]
        return [Series("accuracy", points), Series("range if position did not matter", noise, "band")]

    return Chart(_ACCURACY, _by_scoring(_of_one_audit(part, "choice_positions"), panel), includes=(0, 1))


def labels(part: Part) -> Chart:
    def panel(rows: Sequence[Row]) -> list[Series]:
        chosen = [point(row["label"], row, "share", f"{row['count']:,}") for row in rows]
        uniform = [point(row["label"], row, "uniform_share") for row in rows if defined(row, "uniform_share")]
        return [Series("answers", chosen, "bars"), Series("uniform guessing", uniform, "reference")]

    return Chart(
        "share of all prompts", _by_scoring(_of_one_audit(part, "choice_labels"), panel), includes=(0, 1)
    )


def accuracies(parts: Sequence[Part]) -> Chart:
    """Every model's accuracy, with a panel for each audit and scoring."""
    rows = [row for part in parts for row in part.rows("choice")]
    panels = []
    for (audit, scoring), own in grouped(rows, "audit", "scoring").items():
        named = {row["model"] + marked(row): row for row in own}
        status = worst(row["status"] for row in own)
        panels.append(Panel(f"{audit}, by {scoring}", _against_chance(named, "accuracy_all"), status=status))
    return Chart(_ACCURACY, panels, includes=(0, 1))


def _of_one_audit(part: Part, table: str) -> list[Row]:
    """The rows of the rotations, where only labels differ; failing those, of the first audit."""
    rows = part.rows(table)
    return rows and (part.rows(table, audit=ROTATED.audit) or part.rows(table, audit=rows[0]["audit"]))


def _by_scoring(rows: Sequence[Row], panel: Callable[[Sequence[Row]], list[Series]]) -> list[Panel]:
    """A panel for each scoring. Rows with another status than the rest get one of their own."""
    audits = {row["audit"] for row in rows}
    where = f"{audits.pop()}, " if len(audits) == 1 else ""
    return [
        Panel(f"{where}by {scoring}", panel(own), status=status)
        for (scoring, status), own in grouped(rows, "scoring", "status").items()
    ]


def _against_chance(rows: Mapping[str, Row], column: str) -> list[Series]:
    return [
        Series("accuracy", [_numbered(name, row, column) for name, row in rows.items()]),
        Series("chance", [point(name, row, "chance") for name, row in rows.items()], "reference"),
    ]


def _numbered(name: str, row: Row, column: str) -> Point:
    return point(name, row, column, f"{row[column]:.3f}")


FIGURES = {
    "labels": Figure(
        "Which labels it chooses",
        labels,
        "The number is the count of answers. Only under option-position is each of a question's labels "
        "correct equally often. Elsewhere, a good model follows the keys.",
        (FAVOURITE, POSITION, ABOVE_CHANCE),
    ),
    "positions": Figure(
        "Accuracy by the correct answer's label",
        positions,
        "Under option-position, the correct answer of each question appears once under each label. If "
        "position did not matter, all the points would lie inside their grey bands 19 times in 20. Other "
        "audits have no band, as their questions differ between labels.",
        (POSITION, FAVOURITE),
    ),
    "variants": Figure(
        "Accuracy under each variant",
        variants,
        "The same questions, put in ways that should not matter; options-only, where it was run, is"
        " a control that should. A variant leaves out the questions that it would spoil.",
        (VARIANTS, ABOVE_CHANCE, NEEDS_QUESTION),
    ),
}
FIGURES_OF_ALL = {
    "accuracy": Figure(
        "Accuracy of each model",
        accuracies,
        "Unparsed answers count as wrong. The models share their questions, so two whose intervals overlap "
        "may still be shown to differ by a paired test.",
    )
}
