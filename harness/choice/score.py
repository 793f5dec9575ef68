"""What `miqyas score` prints, as JSON or for a terminal. It uses no pandas, which would double the time."""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from harness.choice.audit import Audit
from harness.choice.metrics import METRICS, OF_ONE_AUDIT
from harness.choice.options import ChoiceOptions
from harness.choice.recorded.audits import audit_of
from harness.choice.recorded.recordings import Recording, recordings_at
from harness.choice.tables import predictions
from harness.choice.tool_scores import beside_ours
from harness.core.errors import InputError
from harness.core.looks import LAST_SHARE
from harness.core.records import Row
from harness.core.text import printable, with_interval
from harness.runtime.garbage import collector_paused

_DIFFERENCES_SHOWN = 3
_GLOSSES = {"accuracy_macro": ": the mean of the subsets, as the leaderboard takes it"}
_PARALLEL = {
    "supported": "the same, within the margin",
    "refuted": "they differ",
    "inconclusive": "inconclusive",
    None: "no verdict",
}


@collector_paused()
def score_file(path: Path, prompts: Path | None, options: ChoiceOptions) -> list[Row]:
    """A result for each model and data set of a file. It opens with the first row of the table `choice`."""
    return [_score(one, options) for one in recordings_at(path, options, prompts, excerpts=True)]


def _score(recording: Recording, options: ChoiceOptions) -> Row:
    gc.collect(0)  # The audit before holds cycles, and is all that has been made since the last collection.
    path, run, audit = recording.path, recording.run, audit_of(recording, options)
    if options.until_decided:
        from harness.compare.stopping import Contest, decided, of_audits

        audit = cast(Audit, decided(Contest([audit]), of_audits).models[0])
    if not (analysis := audit.analysis).answers:
        raise InputError(f"{path}: nothing can be scored. {' '.join(analysis.notes())}")
    failed = [claim for claim in audit.check_all() if claim.outcome == "failed"]
    return {
        "model": run[0] or None,
        "data": run[1] or None,
        **audit.rows["choice"][0],
        "predictions": predictions(analysis.answers[0]),
        "tool": audit.rows.get("choice_tool", []),
        "parser": audit.parser,
        "parse_tolerance": audit.parse_tolerance,
        "margin": options.margin,
        "invalid": [
            *({"scoring": claim.scoring or None, "why": " ".join(claim.detail.split())} for claim in failed),
            *(one.name | {"why": f"In {one.audit}, {one.why_no_evidence}"} for one in analysis.unusable),
        ],
        "until_decided": audit.stopped_at,
        "notes": [*audit.own_notes, *analysis.notes()],
        "tables": audit.rows,
    }


def describe(score: Row) -> str:
    tables, spoilt = score["tables"], {fault["scoring"] for fault in score["invalid"] if "audit" not in fault}
    unusable = {(fault.get("audit"), fault["scoring"]): " INVALID" for fault in score["invalid"]}
    mark = {scoring: " INVALID" * bool(spoilt & {scoring, None}) for scoring in ("text", "likelihood")}
    stop = score["until_decided"]
    sample = f"a sample of {stop['used']:,}" if stop and stop["error_share"] < LAST_SHARE else ""
    lines = [", ".join(filter(None, [" on ".join(filter(None, [score["model"], score["data"]])), sample]))]
    for row in tables["choice"]:
        key = row["audit"], row["scoring"]
        own = {name: [r for r in tables[name] if (r.get("audit"), r["scoring"]) == key] for name in tables}
        size = f"{row['n_prompts']:,} prompts, {row['n_questions']:,} questions"
        own_mark = unusable.get(key, mark[row["scoring"]])
        lines.append(f"{row['audit']}, by {row['scoring']} ({size}){own_mark}")
        # The note's consistency counts a question with one parsed answer as consistent.
        hidden = ("semantic_consistency", "position_range" if row["position_gap"] is not None else "")
        names = [name for name in (*METRICS, *OF_ONE_AUDIT) if row.get(name) is not None]
        lines += [_line(name, row, name) + _GLOSSES.get(name, "") for name in names if name not in hidden]
        if labels := own.get("choice_labels"):
            lines.append(f"  {'predictions':<30} " + "  ".join(f"{r['label']} {r['count']}" for r in labels))
        lines += _beside_tool(own)
        if len(own.get("choice_variants", [])) > 1:
            lines += [_line(f"under {r['variant']}", r, "accuracy") for r in own["choice_variants"]]
        lines += [_line(f"{r['column']} {r['value']}", r, "accuracy") for r in own.get("choice_slices", [])]
        lines += [
            _line(f"{r['value']} less {r['reference']}", r, "difference")
            + f" on {r['n_clusters']:,} parallel questions: {_PARALLEL[r['verdict']]}"
            for r in own.get("choice_parallel", [])
        ]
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


def _beside_tool(tables: dict[str, list[Row]]) -> Iterator[str]:
    for row in tables.get("choice_tool", []):
        yield f"  {beside_ours(row)}"
        differing = [
            one for one in tables.get("choice_tool_differences", []) if one["metric"] == row["metric"]
        ]
        for one in differing[:_DIFFERENCES_SHOWN]:
            yield (
                f"    {one['id']} (key {one['answer']}): {row['tool']} {one['tool_answer']}, scored "
                f"{one['tool_score']:g}; Miqyas {one['our_answer']}"
                + f"; it ends {one['response'][-60:]!r}"
                * bool(one["response"])
            )
        if len(differing) > _DIFFERENCES_SHOWN:
            yield f"    --json lists all {len(differing):,}, in choice_tool_differences."


def _line(title: str, row: Row, name: str) -> str:
    return f"  {title:<30} {_interval(row, name)}"


def _interval(row: Row, name: str) -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
