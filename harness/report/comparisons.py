"""How a comparison with a baseline is reported: its sentences, methods, tables and examples."""

from collections.abc import Iterator, Sequence
from functools import partial

from harness.core.kinds import kinds
from harness.core.looks import had_looks, method
from harness.core.records import COMPARISON, Row, labels_in
from harness.core.text import p_text
from harness.data.messages import clipped
from harness.report.evidence import Evidence
from harness.report.parts import Part, defined, of_kind, score, stop_of, text_of
from harness.report.presentation import Presentation, Takeaway, Weight, presentation_of
from harness.report.tables import Cells, Table, tabulate
from harness.stats.proportions import ALPHA

_FLIPS, _SLICES = 20, 3
_LESS = "The new model less the baseline, paired, with 95% intervals and Holm-corrected p-values"
_CAPTIONS = {
    "compare": f"{_LESS}.",
    "compare_slices": f"{_LESS}, by slice.",
    "compare_gain": "The parts of the difference, and what is left under rotation and rewording.",
}


def compare_tables(parts: Sequence[Part]) -> dict[str, Table]:
    """The tables, by the stems of their files. A caption repeats the mismatches, as a table travels alone."""
    parts = of_kind(parts, COMPARISON)
    warning = "".join(f" {part.title}: {text}" for part in parts for text in part.record["mismatches"])
    made = {
        name: tabulate(caption + warning, parts, partial(_cells, name)) for name, caption in _CAPTIONS.items()
    }
    return {name: table for name, table in made.items() if table}


def _cells(table: str, part: Part) -> Iterator[Cells]:
    for row in part.rows(table):
        yield {
            **{name: row[name] for name in ("status", *labels_in([row])) if defined(row, name)},
            "n": f"{row['n_items']:,.0f}" if defined(row, "n_items") else "",
            **({"majority": score(row, "majority")} if defined(row, "majority") else {}),
            "baseline": score(row, "base"),
            "new": score(row, "new"),
            "difference": score(row, "difference", "+"),
            "Holm p": p_text(row["p_holm"]) if defined(row, "p_holm") else "",
            **{name: row[name] for name in ("verdict", "cause", "gate") if defined(row, name)},
        }


def _flips(change: str, part: Part) -> Iterator[Cells]:
    frame = part.frame("compare_flips")
    rows = frame[frame.change == change].head(_FLIPS).to_dict("records") if len(frame) else []
    names = {"text": "item", "answer": "correct", "base_answer": "baseline", "new_answer": "new"}
    for row in rows:
        columns = {**names, **{name: name for name in (*labels_in(rows), "status")}}
        yield {label: clipped(str(row[name]), 200) for name, label in columns.items() if defined(row, name)}


def _takeaways(part: Part) -> Iterator[Takeaway]:
    record = part.record
    if (gate := record.get("gate")) and gate["verdict"] == "not worse":
        passed = f"Gate at --max-drop={gate['max_drop']:g}: not worse overall. {gate['reason']}"
        yield Takeaway(passed, Weight.ASKED_FOR)
    for mismatch in record["mismatches"]:
        yield Takeaway(f"The two were not measured alike. {mismatch}", Weight.DECISIVE)
    rows, explain = part.rows("compare"), presentation_of(record["of"]).cause_of_gain
    for row in rows:
        if row["headline"]:
            cause = explain(row["cause"]) if text_of(row, "cause") else ""
            yield Takeaway(f"{_difference(row, record['baseline'])} {cause}".strip(), Weight.ASKED_FOR)
    moved = [row for row in rows if not row["headline"] and _direction(row)]
    for row in sorted(moved, key=lambda row: row["difference"])[:2]:
        yield Takeaway(_difference(row, record["baseline"]))
    # An overall gain, and a gate that is passed, can hide a slice that has collapsed.
    fallen = [row for row in part.rows("compare_slices") if _direction(row) == "lower"]
    for row in sorted(fallen, key=lambda row: row["difference"])[:_SLICES]:
        advice = "See compare_slices.csv for every slice."
        yield Takeaway(_difference(row, record["baseline"]), Weight.DECISIVE, advice=advice)


def _direction(row: Row) -> str:
    """Whether the score is shown to be higher or lower, by its interval and the corrected test."""
    if defined(row, "difference_low") and defined(row, "p_holm") and row["p_holm"] < ALPHA:
        return "higher" if row["difference_low"] > 0 else "lower" if row["difference_high"] < 0 else ""
    return ""


def _difference(row: Row, baseline: str) -> str:
    labels = ", ".join(row[name] for name in labels_in([row]) if name != "metric")
    relation = f"is {direction} than" if (direction := _direction(row)) else "cannot be told from"
    return (
        f"Its {row['metric'].replace('_', ' ')} ({labels}) {relation} that of {baseline}: "
        f"{score(row, 'new')} against {score(row, 'base')}, a difference of {score(row, 'difference', '+')}."
    )


def _methods(record: Row) -> Iterator[str]:
    items = kinds()[record["of"]].items if record["of"] in kinds() else "items"
    yield f"on {record['data']}, paired on the same {items}."
    yield from method(stop := stop_of(record), items)
    yield presentation_of(record["of"]).comparison_methods(record["records"]["new"])
    yield "P-values were Holm-corrected among the headline scores, and among the others; intervals were not."
    if gate := record["gate"]:
        yield (
            f"Non-inferiority at a margin of {gate['max_drop']:g} needed the intervals of the headlines, "
            f"overall and on the {items} as given, to lie above −{gate['max_drop']:g}, and no other score's "
            "to lie below it."
            + " To pass before the last look, every score's had to lie above it."
            * had_looks(stop)
        )
    yield from record["mismatches"]


PRESENTATION = Presentation(
    verb="compared",
    takeaways=[_takeaways],
    methods=_methods,
    tables={name: (caption, partial(_cells, name)) for name, caption in _CAPTIONS.items()},
    evidence={
        change: Evidence(
            f"Answers that were {change}",
            partial(_flips, change),
            f"Up to {_FLIPS} items that only the {side} got right. compare_flips.csv has them all.",
        )
        for change, side in (("lost", "baseline"), ("gained", "new model"))
    },
)
