"""Which tables the report has, and their cells. The CSV files hold more columns, unrounded."""

from collections.abc import Callable, Iterator, Sequence

from harness.report.parts import Part, Row, defined, grouped, of_kind, score
from harness.report.tables import Cells, Table, tabulate
from harness.report.verdict import DECIDED, estimate

Maker = Callable[[Part], Iterator[Cells]]
_QUOTED = 200
"""Characters of a response. A thinking model writes pages."""


def tables(parts: Sequence[Part]) -> dict[str, Table]:
    """By the stems of their files; only those that have rows."""
    made = {
        name: tabulate(caption, of_kind(parts, kind) if kind else parts, make)
        for name, (kind, caption, make) in _TABLES.items()
    }
    return {name: table for name, table in made.items() if table}


def _plain(table: str, labels: Sequence[str], scores: Sequence[str], sign: str = "") -> Maker:
    """The rows of a result table as they are, with these of its columns."""

    def make(part: Part) -> Iterator[Cells]:
        for row in part.rows(table):
            if any(defined(row, name) for name in scores):
                yield _labels(row, labels) | {_words(name): score(row, name, sign) for name in scores}

    return make


def _labels(row: Row, columns: Sequence[str]) -> Cells:
    return {
        _words(name): row[name] if isinstance(row[name], str) else f"{row[name]:,.0f}"
        for name in (*columns, "status")
    }


def _words(column: str) -> str:
    return column.removeprefix("n_").replace("_", " ")


def _probing(part: Part) -> Iterator[Cells]:
    splits = part.record["splits"]
    for task in part.record["tasks"]:
        baselines = [
            row | {"interface": f"baseline: {row['baseline']}"}
            for row in part.rows("baselines", task=task)
            if row["split"] in splits
        ]
        for rows in grouped([*part.rows("probing", task=task), *baselines], "interface").values():
            yield _labels(rows[0], ("task", "interface")) | {r["split"]: score(r, "macro_f1") for r in rows}


def _deltas(part: Part) -> Iterator[Cells]:
    for task in part.record["tasks"]:
        for row in part.rows("deltas", task=task):
            names = [name for name in row if f"{name}_low" in row and defined(row, name)]
            if names:
                yield _labels(row, ("task", "interface")) | {_words(n): score(row, n, "+") for n in names}


def _leakage(part: Part) -> Iterator[Cells]:
    for row in part.rows("probing_leakage"):
        if row["split"] in part.record["splits"]:
            seen = {_words(name): score(row, name) for name in row if name.endswith("_seen")}
            yield _labels(row, ("split",)) | seen


def _unparsed(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice_unparsed"):
        text = row["example"] if defined(row, "example") else ""
        if len(text) > _QUOTED:
            text = f"{text[: _QUOTED // 2]} … {text[-_QUOTED // 2 :]}"
        yield _labels(row, ("audit", "scoring", "reason", "count")) | {
            "response": text or ("(empty)" if row["scoring"] == "text" else ""),
            "times": f"{row['example_count']:,}",
            "first at": f"{row['id']} {row['variant']}".strip(),
        }


def _findings(part: Part) -> Iterator[Cells]:
    for claim in part.claims:
        if claim.kind == "finding" and claim.outcome in DECIDED:
            yield {
                "finding": claim.statement or claim.name,
                "case": claim.case,
                "verdict": claim.outcome,
                "estimate": estimate(claim),
                "status": part.status_of(claim),
            }


_PROBES = "with 95% intervals."
_AUDIT = ("audit", "scoring")
_TABLES: dict[str, tuple[str, str, Maker]] = {
    "probing": ("probing", f"Macro-F1 of probes and baselines, {_PROBES}", _probing),
    "deltas": (
        "probing",
        f"Macro-F1 under the random split less that under a held-out one, {_PROBES}",
        _deltas,
    ),
    "probing_gaps": (
        "probing",
        f"Each gap as repeated words plus lexical transfer, {_PROBES}",
        _plain("probing_gaps", ("interface", "task", "split"), ("gap", "repeats", "transfer"), "+"),
    ),
    "probing_leakage": ("probing", "The share of test rows whose key also occurs in training.", _leakage),
    "probing_published": (
        "probing",
        "Beside the figures that the study published.",
        _plain("probing_published", ("interface", "task", "quantity"), ("published", "ours", "difference")),
    ),
    "choice": (
        "choice",
        "Accuracy and parse failures, with 95% intervals.",
        _plain("choice", _AUDIT, ("accuracy_all", "accuracy_parseable", "parse_failure_rate", "chance")),
    ),
    "choice_strict": (
        "choice",
        "Accuracy and parse failures under the strict instruction, with 95% intervals.",
        _plain("choice", _AUDIT, ("strict_accuracy", "strict_parse_failure_rate")),
    ),
    "choice_stability": (
        "choice",
        "Consistency (one option chosen, and parsed, under every variant), label bias and position range, "
        "with 95% intervals. "
        "Outside option-position, the last two also reflect the keys and the questions.",
        _plain("choice", _AUDIT, ("consistency_all_variants", "label_bias", "position_range")),
    ),
    "choice_variants": (
        "choice",
        "Accuracy under each variant, with 95% intervals.",
        _plain(
            "choice_variants",
            ("scoring", "variant", "n_prompts"),
            ("accuracy", "chance", "parse_failure_rate"),
        ),
    ),
    "choice_unparsed": (
        "choice",
        "Unparsed answers: the count for each reason, and its commonest responses.",
        _unparsed,
    ),
    "findings": (
        "",
        "Every finding that was decided, with its estimate and 95% interval. "
        "Verdicts are also corrected for the number of a claim's cases.",
        _findings,
    ),
}
"""By the stem of its files: the kind of evaluation that it shows, if only one; its caption; its rows."""
