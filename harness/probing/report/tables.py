"""The tables of probing, for the terminal and the report. The CSV files hold more columns, unrounded."""

from collections.abc import Iterator

import pandas as pd

from harness.probing.report.sentences import best_rival, shuffled_control
from harness.report.grids import grid
from harness.report.parts import Part, defined, grouped, score
from harness.report.tables import Cells, Maker, heading, labels_of, plain


def terminal(part: Part) -> Iterator[str]:
    record = part.record
    scores, baselines = part.frame("probing"), part.frame("baselines")
    best = {(row["task"], best_rival(part, row)["baseline"]) for row in part.rows("probing")}
    leads = baselines.set_index(["task", "baseline"]).index.isin(best)
    shown = baselines[baselines.baseline.str.match("majority|char-") | leads]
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
    deltas = part.frame("deltas").dropna(axis=1, how="all")
    if names := [
        name for name in deltas if name.startswith("delta_") and f"{name}_low" in part.frame("deltas")
    ]:
        rows = [
            (row["task"], row["interface"], *(score(row, name, "+") for name in names))
            for task in scores.task.unique()
            for row in deltas[deltas.task == task].to_dict("records")
        ]
        yield grid(
            "Random minus held-out" + ", with 95% intervals" * record.get("has_intervals", True),
            ["task", "interface", *names],
            rows,
        )
    if len(published := part.frame("probing_published")):
        yield _whole(
            "Beside the study's figures", published[["task", "interface", "quantity", "published", "ours"]]
        )
    total = record["n_rows"]
    aligned = ", ".join(
        f"{count:,} of {total:,} under {prompt}" for prompt, count in record["alignment"]["aligned"].items()
    )
    yield f"Aligned: {aligned}.\n{shuffled_control(part)}"


def _whole(title: str, table: pd.DataFrame) -> str:
    return grid(
        title,
        list(table),
        table.map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else cell).values.tolist(),
    )


def _probing(part: Part) -> Iterator[Cells]:
    splits = part.record["splits"]
    for task in part.record["tasks"]:
        baselines = [
            row | {"interface": f"baseline: {row['baseline']}"}
            for row in part.rows("baselines", task=task)
            if row["split"] in splits
        ]
        size = part.record.get("task_rows", {}).get(task)
        for (name,), rows in grouped([*part.rows("probing", task=task), *baselines], "interface").items():
            scores = dict.fromkeys(splits, "") | {row["split"]: score(row, "macro_f1") for row in rows}
            count = f"{size:,}" if size and name in part.record["interfaces"] else ""
            yield labels_of(rows[0], ("task", "interface")) | scores | {"n": count}


def _deltas(part: Part) -> Iterator[Cells]:
    for task in part.record["tasks"]:
        for row in part.rows("deltas", task=task):
            names = [name for name in row if f"{name}_low" in row and defined(row, name)]
            if names:
                yield labels_of(row, ("task", "interface")) | {heading(n): score(row, n, "+") for n in names}


def _leakage(part: Part) -> Iterator[Cells]:
    for row in part.rows("probing_leakage"):
        if row["split"] in part.record["splits"]:
            names = [
                name for name in row if name.endswith("_seen") or (name.endswith("_unknown") and row[name])
            ]
            yield labels_of(row, ("split",)) | {heading(name): score(row, name) for name in names}


_PROBES = "with 95% intervals where there are enough words."
TABLES: dict[str, tuple[str, Maker]] = {
    "probing": (f"Macro-F1 of probes and baselines, {_PROBES} A probe has n labelled rows.", _probing),
    "deltas": (
        f"Macro-F1 under the random split less that under a held-out one, {_PROBES}",
        _deltas,
    ),
    "probing_gaps": (
        f"Each gap as repeated words plus lexical transfer, {_PROBES}",
        plain("probing_gaps", ("interface", "task", "split"), ("gap", "repeats", "transfer"), "+"),
    ),
    "probing_leakage": (
        "The share of test rows whose key also occurs in training, and of any whose key is unknown.",
        _leakage,
    ),
    "probing_published": (
        "Beside the figures that the study published.",
        plain("probing_published", ("interface", "task", "quantity"), ("published", "ours", "difference")),
    ),
}
