"""Comparisons as part of a results folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.core.claims import Claim
from harness.core.evaluation import Measured
from harness.core.records import OWNER
from harness.report.compare_tables import KIND
from harness.report.keeping import Destination
from harness.report.publishing import revise
from harness.report.results import Results, assemble

Summary = Mapping[str, Any]
"""What `Comparison.summary` gives."""
_RECORDED = ("baseline", "of", "limit", "gate", "mismatches", "invalid", "notes", "records")


def add_to_folder(summaries: Sequence[Summary], settings: Mapping[str, Any], folder: Path) -> Destination:
    """The folder's other tables are not touched. A comparison that this one replaces goes to `earlier/`."""
    fresh = assemble([], [], settings)
    header = {key: value for key, value in fresh.record.items() if key != "evaluations"}
    return revise(folder, lambda earlier: with_comparisons(earlier, summaries, run=header), empty=fresh)


def with_comparisons(results: Results, summaries: Sequence[Summary], **stated: Any) -> Results:
    """`stated` joins each comparison's record."""
    tables, evaluations = dict(results.tables), list(results.record["evaluations"])
    for summary in sorted(summaries, key=_owner):
        own, owner = _assembled(summary, stated), _owner(summary)
        evaluations = [one for one in evaluations if one["kind"] != KIND or _owner(one) != owner]
        evaluations += own.record["evaluations"]
        for name in [name for name in tables if name.startswith(KIND)]:
            tables[name] = tables[name][tables[name][list(OWNER)].ne(owner).any(axis=1)]
        for name, table in own.tables.items():
            tables[name] = pd.concat([tables.get(name), table], ignore_index=True)
    kept = {name: table for name, table in tables.items() if len(table) or not name.startswith(KIND)}
    return replace(results, tables=kept, record={**results.record, "evaluations": evaluations})


def _owner(record: Summary) -> list[str]:
    return [record[key] for key in OWNER]


def _assembled(summary: Summary, stated: Mapping[str, Any]) -> Results:
    """A comparison has checked the invariants of both models, so its status is its own."""
    model, data = summary["model"], summary["data"]
    held = Claim(kind="invariant", name="", model=model, data=data, of=KIND, outcome="held")
    failed = [
        replace(
            held,
            outcome="not run" if fault.get("status") == "unchecked" else "failed",
            scoring=fault["scoring"],
        )
        for fault in summary["invalid"]
    ]
    measured = Measured(
        model=model,
        data=data,
        kind=KIND,
        tables={name: pd.DataFrame(rows) for name, rows in summary["tables"].items()},
        record={key: summary[key] for key in _RECORDED} | dict(stated),
    )
    return assemble([measured], [held, *failed], {})
