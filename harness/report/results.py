"""A run's results: its tables, its record, and how each claim came out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from platform import python_version
from typing import Any

import pandas as pd

from harness import __version__
from harness.evaluation import Measured
from harness.report.claims import Claim, Validity

FORMAT = 1
MODEL_FREE = ("baselines", "probing_leakage", "choice_keys", "choice_review", "choice_left_out")
"""Tables that depend on the data alone, and so have no `model` column."""
STATUSES = ("valid", "unchecked", "invalid")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "pytest")


@dataclass(frozen=True, slots=True, kw_only=True)
class Results:
    tables: Mapping[str, pd.DataFrame]
    """By the stem of their files. Each row has its `model`, `data` and `status`."""
    record: Mapping[str, Any]
    """`evaluations` holds one measurement record for each model and data set."""
    claims: Sequence[Claim]

    def has_scores(self, model: str, data: str, kind: str) -> bool:
        """Whether the evaluation's main table has a score that is not invalid."""
        table = self.tables[kind]
        return bool(((table.model == model) & (table.data == data) & (table.status != "invalid")).any())

    def notes(self, model: str, data: str) -> list[str]:
        own = [one for one in self.record["evaluations"] if (one["model"], one["data"]) == (model, data)]
        return own[0]["notes"] if own else []


def assemble(
    measured: Iterable[Measured], claims: Sequence[Claim], validity: Validity, settings: Mapping[str, Any]
) -> Results:
    parts, evaluations = defaultdict(list), []
    for one in sorted(measured, key=lambda one: (one.model, one.data)):
        evaluations.append(
            {
                "model": one.model,
                "data": one.data,
                "kind": one.kind,
                "status": validity.of(one.model, one.data),
                **one.record,
            }
        )
        for name, table in one.tables.items():
            parts[name].append(_labelled(table, one, validity))
    record = {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "libraries": {
            "miqyas": __version__,
            "python": python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
        "settings": dict(settings),
        "evaluations": evaluations,
    }
    return Results(
        tables={name: joined(name, tables) for name, tables in parts.items()}, record=record, claims=claims
    )


def joined(name: str, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table from several models' parts."""
    if name in MODEL_FREE:
        # The data's own invariants held if they did under any one model.
        best = sorted(tables, key=lambda table: STATUSES.index(table.status.iloc[0]), reverse=True)
        by_data = {data: rows for table in best for data, rows in table.groupby("data", sort=False)}
        tables = [by_data[data].drop(columns="model", errors="ignore") for data in sorted(by_data)]
    return pd.concat(tables, ignore_index=True)


def _labelled(table: pd.DataFrame, one: Measured, validity: Validity) -> pd.DataFrame:
    status: Any = validity.of(one.model, one.data)
    if "scoring" in table:
        status = table.scoring.map(
            {scoring: validity.of(one.model, one.data, scoring) for scoring in table.scoring.unique()}
        )
    for scores in one.record.get("unusable", ()):
        if scores.keys() <= set(table):
            status = status.mask(table[list(scores)].eq(pd.Series(scores)).all(axis=1), "invalid")
    limit = one.record.get("limit")
    labelled = table.assign(
        model=one.model, data=one.data, status=status, **({"limit": limit} if limit else {})
    )
    return labelled[["model", "data", *labelled.columns.drop(["model", "data"])]]
