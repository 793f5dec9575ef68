"""Several runs' results as one. What two runs both hold must agree: nothing is averaged or preferred."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from harness.core.claims import STATUSES, Claim, with_those_not_run
from harness.core.errors import InputError
from harness.core.records import OWNER, Row
from harness.report.presentation import require_kinds
from harness.report.results import FORMAT, Results, is_model_free

_OF_THE_DATA = ("data_checksum", "limit", "folds")
"""Models on one data set share its baselines, so they must have seen the same rows."""
_TOGETHER = "--until-decided stopped them apart. Run their models in one command: the store has the answers."
_ONE_OF_THEM = "Leave one of them out, or measure it again under another id in miqyas.toml."


def merged(runs: Mapping[str, Results]) -> Results:
    """The results of all the runs, which are given by the names of their folders."""
    evaluations = _evaluations(runs)
    tables = {}
    for name in dict.fromkeys(name for run in runs.values() for name in run.tables):
        rows = pd.concat({folder: run.tables[name] for folder, run in runs.items() if name in run.tables})
        rows.index = rows.index.get_level_values(0)
        tables[name] = (_shared if is_model_free(name) else _owned)(name, rows).reset_index(drop=True)
    headers = [header for run in runs.values() for header in run.record.get("runs", [_header(run)])]
    record = {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        **{key: _common([header.get(key, {}) for header in headers]) for key in ("libraries", "settings")},
        "runs": headers,
        "evaluations": evaluations,
    }
    return Results(tables=tables, record=record, claims=_claims(runs.values()))


def _header(run: Results) -> Row:
    return {key: value for key, value in run.record.items() if key != "evaluations"}


def _common(mappings: Sequence[Row]) -> Row:
    return {key: value for key, value in mappings[0].items() if all(m.get(key) == value for m in mappings)}


def _evaluations(runs: Mapping[str, Results]) -> list[Row]:
    """Every record, each with the date, libraries and settings of its run as `run`."""
    kept: dict[tuple[str, ...], tuple[str, Row]] = {}
    by_data: dict[str, tuple[str, Row]] = {}
    for folder, run in runs.items():
        require_kinds(run, folder)
        for record in run.record["evaluations"]:
            new = folder, {"run": _header(run), **record}
            old = kept.setdefault((*(str(record.get(key, "")) for key in OWNER), record["kind"]), new)
            subject = f"{record['model']} on {record['data']}"
            _agree(subject, old, new, sorted((old[1].keys() | record.keys()) - {"run"}))
            if "data_checksum" in record and record.get("source") != "recorded":
                _agree(
                    f"the data {record['data']}", by_data.setdefault(record["data"], new), new, _OF_THE_DATA
                )
    return [kept[key][1] for key in sorted(kept)]


def _agree(subject: str, old: tuple[str, Row], new: tuple[str, Row], keys: Iterable[str]) -> None:
    if differences := [
        found for key in keys for found in _differences(key, old[1].get(key), new[1].get(key))
    ]:
        listed = "; ".join(differences[:4]) + ("; and more" if len(differences) > 4 else "")
        remedy = _TOGETHER if "until_decided" in old[1] | new[1] else _ONE_OF_THEM
        raise InputError(f"{old[0]} and {new[0]} both hold {subject}, but differ in {listed}. {remedy}")


def _differences(name: str, one: Any, other: Any) -> list[str]:
    if isinstance(one, dict) and isinstance(other, dict):
        return [
            found
            for key in one | other
            for found in _differences(f"{name}.{key}", one.get(key), other.get(key))
        ]
    return [] if one == other else [f"{name} ({str(one)[:24]}, {str(other)[:24]})"]


def _owned(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows that belong to one evaluation each, indexed by folder. One that two runs hold is kept once."""
    owner = [column for column in OWNER if column in rows]
    if not owner or rows.empty:
        return rows
    kept = []
    for key, own in rows.groupby(owner, dropna=False):
        (folder, first), *repeats = own.groupby(level=0, sort=False)
        for other, repeat in repeats:
            if not first.reset_index(drop=True).equals(repeat.reset_index(drop=True)):
                raise _conflict(name, (folder, other), key)
        kept.append(first)
    return pd.concat(kept)


def _shared(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows about the data alone, which their text cells name. Runs with other tasks or splits add to them."""
    numbers = list(rows.select_dtypes("number"))
    labels = [column for column in rows if column not in (*numbers, "status")]
    rank = rows.status.map(STATUSES.index)
    groups = rows.assign(status=rank.to_numpy()).groupby(labels, sort=False, dropna=False)
    spread = (groups[numbers].max() - groups[numbers].min()).max(axis=1)
    if (spread > 1e-9).any():
        key = spread.idxmax()
        raise _conflict(name, rows.index[rows.data == key[0]].unique(), key)
    # As within a run, the data's own invariants held if they did under any one model.
    united = groups.agg(dict.fromkeys(numbers, "first") | {"status": "min"}).reset_index()
    return united.assign(status=united.status.map(STATUSES.__getitem__))[list(rows)]


def _conflict(table: str, folders: Iterable[Any], key: Iterable[Any]) -> InputError:
    return InputError(
        f"{' and '.join(folders)} have different rows in the table {table} "
        f"for {', '.join(map(str, key))}. {_ONE_OF_THEM}"
    )


def _claims(runs: Iterable[Results]) -> list[Claim]:
    """A claim that one run left out is not listed as not run, if another ran it."""
    claims = list(dict.fromkeys(claim for run in runs for claim in run.claims))
    kept = with_those_not_run((claim for claim in claims if claim.outcome != "not run"), claims)
    return sorted(kept, key=lambda claim: (claim.model, claim.data))
