"""The figure of the further analyses: what the states gain over spelling in each."""

from harness.report.charts import Chart, Level, Panel, Series, point
from harness.report.evidence import Figure
from harness.report.parts import Part, grouped

_GAINS = {
    "probing_transfer": ("{task}, {split}: macro-F1", ("task", "split")),
    "probing_patterns": ("pattern of unseen roots: macro-F1", ("task",)),
    "probing_roots": ("nearest word has the root: share of words", ("among",)),
    "probing_code_length": ("{task}: share of the uniform code saved", ("task",)),
}
"""By table, the title of each panel and the columns that tell its panels apart."""


def gains(part: Part) -> Chart:
    panels = [
        Panel(
            title.format(**rows[0]),
            [Series("", [point(r["interface"], r, "gain") for r in rows])],
            [Level("", 0)],
        )
        for table, (title, columns) in _GAINS.items()
        for rows in grouped(part.rows(table), *columns).values()
    ]
    return Chart("gain over the best rival", panels)


FIGURES = {
    "further": Figure(
        "Further analyses against spelling",
        gains,
        "What the states gain over the best rival that uses no model, with a 95% interval where there are "
        "enough words. A point left of the dashed line is behind that rival.",
        findings=(
            "test_hidden_states_transfer_better_than_spelling",
            "test_words_of_one_root_lie_together",
            "test_hidden_states_give_a_shorter_code_than_spelling",
        ),
    )
}
