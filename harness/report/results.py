"""A run's results: its tables, its record, and how each claim came out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from platform import python_version
from typing import Any

import pandas as pd

from harness import __version__
from harness.core.claims import STATUSES, Claim, status_from
from harness.core.evaluation import EvaluationResult
from harness.core.kinds import kinds

FORMAT = 1
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "pytest")


@dataclass(frozen=True, slots=True, kw_only=True)
class Results:
    tables: Mapping[str, pd.DataFrame]
    """By the stem of their files. Each row has its `model`, `data` and `status`."""
    record: Mapping[str, Any]
    """`evaluations` holds one measurement record for each model and data set."""
    claims: Sequence[Claim]


def assemble(
    evaluated: Iterable[EvaluationResult], claims: Sequence[Claim], settings: Mapping[str, object]
) -> Results:
    """Gives each score the status that its evaluation's invariants, among `claims`, earn it."""
    parts, evaluations = defaultdict(list), []
    for one in sorted(evaluated, key=lambda one: one.pair):
        own = [claim for claim in claims if claim.bears_on(one.pair)]
        tables = {name: _labelled(table, one, own) for name, table in one.tables.items()}
        usable = (tables[one.pair.kind].status != "invalid").any()
        evaluations.append(
            {**asdict(one.pair), "status": status_from(own) if usable else "invalid", **one.record}
        )
        for name, table in tables.items():
            parts[name].append(table)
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


def is_model_free(table: str) -> bool:
    return any(table in kind.model_free for kind in kinds().values())


def joined(name: str, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table from several models' parts."""
    if is_model_free(name):
        # The data's own invariants held if they did under any one model. A model may add rows of its own.
        best = sorted(tables, key=lambda table: STATUSES.index(table.status.iloc[0]))
        rows = pd.concat(best, keys=range(len(best))).drop(columns="model", errors="ignore")
        source = pd.Series(rows.index.get_level_values(0), index=rows.index)
        labels = [rows[column] for column in rows.select_dtypes(exclude="number") if column != "status"]
        first = source.groupby(labels, dropna=False).transform("min")
        return rows[source == first].sort_values("data", kind="stable", ignore_index=True)
    return pd.concat(tables, ignore_index=True)


def _labelled(table: pd.DataFrame, one: EvaluationResult, claims: Sequence[Claim]) -> pd.DataFrame:
    status: Any = status_from(claims)
    if "scoring" in table:
        status = table.scoring.map(
            {scoring: status_from(claims, scoring) for scoring in table.scoring.unique()}
        )
    for scores in one.record.get("unusable", ()):
        if scores.keys() <= set(table):
            status = status.mask(table[list(scores)].eq(pd.Series(scores)).all(axis=1), "invalid")
    limit = one.record.get("limit")
    labelled = table.assign(
        model=one.pair.model, data=one.pair.data, status=status, **({"limit": limit} if limit else {})
    )
    return labelled[["model", "data", *labelled.columns.drop(["model", "data"])]]
