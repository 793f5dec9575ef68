"""The figures of a probing evaluation."""

from collections.abc import Sequence

from harness.core.claims import worst
from harness.core.grouping import by_key
from harness.core.records import Row
from harness.probing.options import RANDOM, SURFACE
from harness.probing.report import claims
from harness.probing.report.sentences import best_rival, case_of, leading_rows, scores_of, spelling_rivals
from harness.probing.report.tables import GAP_PARTS
from harness.probing.splits import column_of
from harness.report.charts import Chart, Level, Panel, Point, Series, point
from harness.report.evidence import Figure
from harness.report.parts import Part, grouped
from harness.report.presentation import marked


def layers(part: Part) -> Chart:
    """A panel for each task, at its headline's interface and split."""
    panels = []
    for row in leading_rows(part):
        case, rival = case_of(row), best_rival(part, row, lookups=False)
        blocks, embedding = part.rows("probing_layers", **case), part.rows("probing_embedding", **case)
        best = max(blocks, key=lambda block: block["development_accuracy"])
        series = [
            Series("probe, development rows", [_at_layer(one) for one in (*embedding, *blocks)], "line"),
            Series("best layer", [_at_layer(best, f"layer {best['layer']}")]),
            Series("embedding layer", [_at_layer(one) for one in embedding]),
        ]
        levels = [Level("spelling, test rows", rival["accuracy"]), Level("probe, test rows", row["accuracy"])]
        panels.append(Panel(", ".join(row[name] for name in ("task", "interface", "split")), series, levels))
    return Chart("accuracy by layer", panels, along="layer")


def _at_layer(row: Row, note: str = "") -> Point:
    return point(row["layer"], row, "development_accuracy", note)


def gaps(part: Part) -> Chart:
    """The gap at each task's leading split, and its two parts where they were measured."""
    panels = []
    for lead in leading_rows(part):
        task, split = lead["task"], lead["split"]
        if rows := part.rows("probing_gaps", task=task, split=split):
            columns = GAP_PARTS
        else:
            rows, columns = _whole_gaps(part, task, split), {"gap": "gap"}
        series = [
            Series(
                name,
                [
                    point(row["interface"], row, column, f"{row['gap']:+z.3f}" * (column == "gap"))
                    for row in rows
                ],
            )
            for column, name in columns.items()
        ]
        panels.append(Panel(f"{task}: {RANDOM} less {split}", series, [Level("", 0)]))
    return Chart(
        "macro-F1 lost, with 95% intervals" if part.record.get("has_intervals", True) else "macro-F1 lost",
        panels,
    )


def _whole_gaps(part: Part, task: str, split: str) -> list[Row]:
    """Each interface's gap, with the interval that `deltas` has for it, if any."""
    name, rows = f"delta_{column_of(split)}", []
    for (interface,), own in grouped(part.rows("probing", task=task), "interface").items():
        f1 = {row["split"]: row["macro_f1"] for row in own}
        deltas = part.rows("deltas", task=task, interface=interface)
        ends = {f"gap{end}": row.get(name + end) for row in deltas for end in ("_low", "_high")}
        if split != RANDOM and {RANDOM, split} <= f1.keys():
            rows.append({"interface": interface, "gap": f1[RANDOM] - f1[split], **ends})
    return rows


def scores(part: Part) -> Chart:
    panels = []
    for task in part.record["tasks"]:
        every = scores_of(part, task)
        probes = [name for name in every if name in part.record["interfaces"]]
        rivals = dict.fromkeys(spelling_rivals(part, name)[0] for name in probes)
        labels = {name: name for name in probes} | {
            name: f"rival: {name.replace('+', ' +')}" for name in rivals
        }
        by_split = by_key(
            (row["split"], point(label, row, "macro_f1"))
            for name, label in labels.items()
            for row in every[name]
        )
        panels.append(Panel(task, [Series(split, points) for split, points in by_split.items()]))
    return Chart(_measure([part]), panels)


def models(parts: Sequence[Part]) -> Chart:
    """Every model's headline scores, each beside its strongest rival."""
    leading = by_key(
        (tuple(case_of(row).values()), (part, row)) for part in parts for row in leading_rows(part)
    )
    panels = []
    for (interface, task, split), own in leading.items():
        probes = [
            point(row["model"] + marked(row), row, "macro_f1", f"{row['macro_f1']:.3f}") for _, row in own
        ]
        rivals = [point(row["model"] + marked(row), best_rival(part, row), "macro_f1") for part, row in own]
        series = [
            Series("probe", probes),
            Series("strongest rival", [Point(one.at, one.value) for one in rivals], "reference"),
        ]
        status = worst(row["status"] for _, row in own)
        panels.append(Panel(f"{task}, {interface}, {split}", series, status=status))
    return Chart(_measure(parts), panels)


def _measure(parts: Sequence[Part]) -> str:
    return "macro-F1" + ", with 95% intervals" * any(part.record.get("has_intervals", True) for part in parts)


FIGURES = {
    "layers": Figure(
        "The best layer",
        layers,
        "The curve is the accuracy on development rows, as a mean over folds; each fold chooses its layer "
        "from such a curve. Where it is flat, the best layer says little. Whether the probe beats spelling "
        "shows in the two level lines, which are on the same test rows.",
        (claims.SPELLING,),
    ),
    "gaps": Figure(
        "What the random split adds",
        gaps,
        "The gap is the macro-F1 that is lost when words are held out. One part of it came from words that "
        f"were repeated in training ({RANDOM} less {SURFACE}), and the rest from related words, such as "
        "other forms of a lemma. Either part can be negative.",
        (claims.OPTIMISM,),
    ),
    "scores": Figure(
        "One model under every split and interface",
        scores,
        "Every probe in a panel is the same model on the same words: the spread comes from how it "
        "was measured. Scores share their rows, so judge a difference by its paired interval, not "
        "by whether two intervals overlap.",
        (claims.PATTERN_LINE, claims.OPTIMISM, claims.SPELLING),
    ),
}
FIGURES_OF_ALL = {
    "probes": Figure(
        "Headline scores of each model",
        models,
        "A point to the left of its tick is below a rival that uses no model.",
    )
}
