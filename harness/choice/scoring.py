"""What `miqyas score` says of a responses file. It needs no pandas, which would double its time."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.choice import checks
from harness.choice.analysis import Analysis
from harness.choice.metrics import SHOWN
from harness.choice.options import DEFAULT_PARSER, ScoreOptions
from harness.choice.recorded import read_transcripts
from harness.choice.records import Transcript, slice_columns
from harness.choice.tables import Row, predictions, result_tables
from harness.data.messages import some
from harness.data.tables import collector_paused
from harness.errors import InputError, NotApplicable
from harness.text import printable, with_interval

Score = dict[str, Any]


@collector_paused()
def score_file(path: Path, options: ScoreOptions, prompts: Path | None = None) -> list[Score]:
    """One for each model and data set in the file. Its first keys are the first row of the table `choice`."""
    transcripts = read_transcripts(path, options, prompts)
    return [
        {"model": model or None, "data": data or None} | _score(path, transcript, options)
        for (model, data), transcript in transcripts.items()
    ]


def _score(path: Path, transcript: Transcript, options: ScoreOptions) -> Score:
    if faults := checks.unmatched(transcript):
        raise InputError(
            f"{path}: {some(faults, 3)}. Every prompt needs exactly one: remove repeats or tell them apart "
            "with a `variant` column, and fill or remove rows with no response."
        )
    analysis = Analysis(transcript.responses, options.parser or DEFAULT_PARSER, options.margin)
    if not analysis.marks:
        raise InputError(f"{path}: nothing can be scored. {' '.join(analysis.notes())}")
    tables = result_tables(analysis, slice_columns(options.by, transcript.responses))
    tolerance = options.parse_tolerance or 0
    return tables["choice"][0] | {
        "predictions": predictions(analysis.marks[0]),
        "parser": analysis.parser,
        "parse_tolerance": tolerance,
        "margin": options.margin,
        "invalid": list(_invalid(analysis, tolerance)),
        "notes": [*transcript.notes, *analysis.notes()],
        "tables": tables,
    }


def _invalid(analysis: Analysis, tolerance: float) -> Iterator[Row]:
    """The invariants that fail, each with the scoring that it spoils, or None for both."""
    with suppress(NotApplicable):
        if (failures := checks.strict_failures(analysis.responses, analysis.parser)).rate > tolerance:
            yield {"scoring": "text", "why": str(failures)}
    for marks in analysis.scored_by("likelihood"):
        if marks.why_no_evidence:
            yield marks.name | {"why": f"In {marks.audit}, {marks.why_no_evidence}"}
    for check in (checks.unbalanced, checks.altered):
        with suppress(NotApplicable):
            if faults := check(analysis.responses):
                yield {"scoring": None, "why": f"{some(faults, 3)}."}


def describe(score: Score) -> str:
    """For a terminal."""
    tables, spoilt = score["tables"], {fault["scoring"] for fault in score["invalid"] if "audit" not in fault}
    unusable = {(fault.get("audit"), fault["scoring"]): " INVALID" for fault in score["invalid"]}
    mark = {scoring: " INVALID" * bool(spoilt & {scoring, None}) for scoring in ("text", "likelihood")}
    lines = [" on ".join(filter(None, [score["model"], score["data"]]))]
    for row in tables["choice"]:
        own = {name: _rows_of(row, rows) for name, rows in tables.items()}
        size = f"{row['n_prompts']:,} prompts, {row['n_questions']:,} questions"
        own_mark = unusable.get((row["audit"], row["scoring"]), mark[row["scoring"]])
        lines.append(f"{row['audit']}, by {row['scoring']} ({size}){own_mark}")
        lines += [_line(name, row, name) for name in SHOWN if row[name] is not None]
        lines.append(
            f"  {'predictions':<30} " + "  ".join(f"{r['label']} {r['count']}" for r in own["choice_labels"])
        )
        if len(own["choice_variants"]) > 1:
            lines += [_line(f"under {r['variant']}", r, "accuracy") for r in own["choice_variants"]]
        lines += [_line(f"{r['column']} {r['value']}", r, "accuracy") for r in own.get("choice_slices", [])]
        lines += [
            f"  unparsed, {r['reason']}: {r['example_count']} of {r['count']}"
            + ("" if r["example"] is None else f" are {r['example'][:60]!r}")
            for r in own.get("choice_unparsed", [])
        ]
    lines += [
        f"{r['verdict']}{mark[r['scoring']]}: {r['finding']}, by {r['scoring']}: {r['quantity']} is "
        + "; ".join(filter(None, [_interval(r, "estimate"), r["note"]]))
        for r in tables.get("choice_findings", [])
    ]
    # The notes say why an audit's likelihoods are invalid.
    lines += [f"INVALID: {fault['why']}" for fault in score["invalid"] if "audit" not in fault]
    lines.append(
        f"Parser: {score['parser']}. Parse tolerance: {score['parse_tolerance']:g}. Intervals are 95%."
    )
    return "\n".join(printable(line.replace("\n", "\\n")) for line in [*lines, *score["notes"]] if line)


def _rows_of(audit: Row, rows: list[Row]) -> list[Row]:
    return [row for row in rows if (row.get("audit"), row["scoring"]) == (audit["audit"], audit["scoring"])]


def _line(title: str, row: Row, name: str) -> str:
    return f"  {title:<30} {_interval(row, name)}"


def _interval(row: Row, name: str) -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
