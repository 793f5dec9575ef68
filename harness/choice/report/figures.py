"""The pictures of a multiple-choice audit. Each gives None where the results hold nothing for it."""

from collections.abc import Callable, Sequence

from harness.core.records import Row
from harness.report.canvas import BAND, INK, Canvas, Style, series
from harness.report.charts import Bar, Line, Panel, Point, draw_rows
from harness.report.parts import Part, defined, grouped
from harness.report.presentation import Figure

_ACCURACY, _CHANCE, _NOISE = series(0), Style(INK, "tick"), Style(BAND)
_CHOSEN, _UNPARSED = Style("#7db8dc"), Style("#8a4a12")
_INTERVAL = ("accuracy, with its 95% interval", _ACCURACY)


def variants(part: Part) -> Canvas | None:
    def line(row: Row) -> Line:
        return Line([Point(row["chance"], _CHANCE), _accuracy(row)], f"{row['accuracy']:.3f}")

    panels = [
        Panel(
            f"by {scoring}",
            {(row["audit"], row["variant"] or "as given"): line(row) for row in rows},
            rows[0]["status"],
        )
        for (scoring,), rows in grouped(part.rows("choice_variants"), "scoring").items()
    ]
    return _figure(part, "Accuracy under every prompt", [_INTERVAL, ("chance", _CHANCE)], panels)


def positions(part: Part) -> Canvas | None:
    def line(row: Row) -> Line:
        band = [Bar(row["noise_low"], row["noise_high"], _NOISE, (-7, 7))] if rotated else []
        return Line([*band, _accuracy(row)], f"{row['accuracy']:.3f}")

    # Only rotations have a band. Elsewhere, other labels also mean other questions.
    rows = part.rows("choice_positions")
    rotated = [row for row in rows if defined(row, "noise_low")]
    if rotated:
        legend = [_INTERVAL, ("noise band, were position irrelevant", _NOISE)]
        return _figure(part, "Accuracy by the correct answer's label", legend, _by_label(rotated, line))
    subtitle = "Accuracy by the correct answer's label; no noise band, as the questions differ between labels"
    return _figure(part, subtitle, [_INTERVAL], _by_label(rows, line))


def labels(part: Part) -> Canvas | None:
    def line(row: Row) -> Line:
        marks: list[Bar | Point] = [Bar(0, row["share"], _UNPARSED)]
        if defined(row, "uniform_share"):
            marks = [Bar(0, row["share"], _CHOSEN), Point(row["uniform_share"], _CHANCE)]
        return Line(marks, f"{row['count']:,}")

    legend = [("chosen", _CHOSEN), ("unparsed", _UNPARSED), ("had the parsed answers been guesses", _CHANCE)]
    subtitle = "Predicted labels, as shares of all prompts; the number is the count"
    return _figure(part, subtitle, legend, _by_label(part.rows("choice_labels"), line))


def _accuracy(row: Row) -> Point:
    interval = (row["accuracy_low"], row["accuracy_high"]) if defined(row, "accuracy_low") else None
    return Point(row["accuracy"], _ACCURACY, interval)


def _by_label(rows: Sequence[Row], line: Callable[[Row], Line]) -> list[Panel]:
    return [
        Panel(f"{audit}, by {scoring}", {("", row["label"]): line(row) for row in own}, own[0]["status"])
        for (audit, scoring), own in grouped(rows, "audit", "scoring").items()
    ]


def _figure(
    part: Part, subtitle: str, legend: Sequence[tuple[str, Style]], panels: Sequence[Panel]
) -> Canvas | None:
    if not panels:
        return None
    canvas = Canvas(part.title, subtitle, [panel.status for panel in panels])
    canvas.legend(legend)
    draw_rows(canvas, panels, also=(0, 1))
    return canvas


FIGURES = {
    "variants": Figure(
        "One model under every wording and order",
        variants,
        "The same questions, put in ways that should not matter; options-only, where it was run, is"
        " a control that should. A variant leaves out the questions that it would spoil.",
    ),
    "positions": Figure(
        "Accuracy by answer position",
        positions,
        "Under option-position, the correct answer of each question appears once under each label. "
        "If position did not matter, all the points would lie inside their grey bands 19 times in "
        "20.",
    ),
    "labels": Figure(
        "Predicted labels",
        labels,
        "Only under option-position is each of a question's labels correct equally often. "
        "Elsewhere, a good model follows the keys.",
    ),
}
