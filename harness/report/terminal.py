"""The tables that close a run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import fill

import pandas as pd

from harness.report.claims import Claim
from harness.report.grids import grid
from harness.report.parts import score
from harness.report.results import Results
from harness.text import printable, with_interval

_CHOICE_METRICS = (
    "accuracy_all",
    "accuracy_parseable",
    "parse_failure_rate",
    "strict_accuracy",
    "strict_parse_failure_rate",
    "consistency_all_variants",
    "label_bias",
    "position_range",
)
_SHOWN = ("probing", "deltas", "baselines", "probing_published", "choice")


def sections(results: Results, width: int) -> Iterator[tuple[str, str]]:
    """A title and a text for each model and data set."""
    for record in results.record["evaluations"]:
        model, data = record["model"], record["data"]
        own = {
            name: table[(table.data == data) & (table.get("model", model) == model)]
            for name, table in results.tables.items()
            if name in _SHOWN
        }
        blocks = [*(_probing(own, record) if record["kind"] == "probing" else _choice(own))]
        blocks += _findings(
            [claim for claim in results.claims if (claim.model, claim.data) == (model, data)], width
        )
        blocks += [
            "\n".join(
                fill(note, width, initial_indent="- ", subsequent_indent="  ") for note in record["notes"]
            )
        ]
        sample = f", a sample of {record['limit']:,}" if record.get("limit") else ""
        yield (
            printable(f"{model} on {data}{sample}: {record['status']}"),
            printable("\n\n".join(filter(None, blocks))),
        )


def _probing(tables: dict[str, pd.DataFrame], record: dict) -> Iterator[str]:
    scores, baselines = tables["probing"], tables["baselines"]
    shown = baselines[baselines.baseline.str.match("majority|char-ngram")]
    rivals = shown.assign(interface="(" + shown.baseline + " baseline)")
    splits = list(scores.split.unique())
    by_task = pd.concat([scores, rivals[rivals.task.isin(scores.task)]]).sort_values(
        "task", kind="stable", key=lambda tasks: tasks.map(list(scores.task).index)
    )
    rows = [
        (*key, *(score(dict(zip(rows.split, rows.macro_f1, strict=True)), split) for split in splits))
        for key, rows in by_task.groupby(["task", "interface"], sort=False)
    ]
    yield grid(
        "Macro-F1",
        ["task", "interface", *(split.removesuffix("-heldout") for split in splits)],
        rows,
    )
    deltas = tables["deltas"].dropna(axis=1, how="all")
    if names := [name for name in deltas if name.startswith("delta_") and f"{name}_low" in tables["deltas"]]:
        rows = [
            (row["task"], row["interface"], *(score(row, name, "+") for name in names))
            for task in scores.task.unique()
            for row in deltas[deltas.task == task].to_dict("records")
        ]
        yield grid(
            "Random minus held-out, with 95% intervals",
            ["task", "interface", *names],
            rows,
        )
    if len(published := tables.get("probing_published", [])):
        yield frame(
            "Beside the study's figures", published[["task", "interface", "quantity", "published", "ours"]]
        )
    total, control = record["n_rows"], record["shuffled_control"]
    aligned = ", ".join(
        f"{count:,} of {total:,} under {prompt}" for prompt, count in record["alignment"]["aligned"].items()
    )
    yield (
        f"Aligned: {aligned}.\nShuffled labels: "
        f"{control['above_majority']} of {control['cells']} cells above the majority baseline."
    )


def _choice(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    for audit, table in tables["choice"].groupby("audit", sort=False):
        records = table.to_dict("records")
        header = [
            row["scoring"] + ("" if row["status"] == "valid" else f" ({row['status']})") for row in records
        ]
        rows = [
            (name, *(score(row, name) for row in records))
            for name in _CHOICE_METRICS
            if table[name].notna().any()
        ]
        yield grid(
            f"{audit}: {records[0]['n_questions']:,} questions, with 95% intervals", ["", *header], rows
        )


def _findings(claims: Sequence[Claim], width: int) -> Iterator[str]:
    by_statement = defaultdict(list)
    for claim in claims:
        if claim.kind == "finding" and claim.outcome in ("supported", "refuted", "inconclusive"):
            by_statement[claim.statement or claim.name].append(claim)
    lines = []
    for statement, cases in by_statement.items():
        counts = ", ".join(
            f"{count} {outcome}" for outcome, count in Counter(claim.outcome for claim in cases).most_common()
        )
        lines.append(fill(f"{statement} [{counts}]", width))
        for claim in cases:
            if claim.outcome != "supported":
                value = (
                    claim.detail
                    if claim.value is None or claim.low is None or claim.high is None
                    else with_interval(claim.value, claim.low, claim.high, "+")
                )
                lines.append(f"    {claim.outcome:<12}  {value}  {claim.case}".rstrip())
    yield "\n".join(lines)
    yield "\n".join(
        fill(f"Not frozen: {claim.detail}", width, subsequent_indent="  ")
        for claim in claims
        if claim.outcome == "not frozen"
    )


def frame(title: str, table: pd.DataFrame) -> str:
    return grid(
        title,
        list(table),
        table.map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else cell).values.tolist(),
    )
