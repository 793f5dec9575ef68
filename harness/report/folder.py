"""Results as files. `record.json` is written last and lists the rest, so a folder that has it is whole."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from harness.core.claims import Claim
from harness.core.errors import InputError
from harness.core.text import FORMULA
from harness.report.results import FORMAT, Results
from harness.report.saved import BOOKKEEPING, JSON_TABLES, RECORD, RESPONSES, table_file
from harness.runtime.files import Content
from harness.runtime.garbage import collector_paused

_ROWS_AT_ONCE = 4_000


def record_of(results: Results) -> dict[str, Any]:
    """`record.json`, but for its list of files."""
    return {
        **results.record,
        "claims": [asdict(claim) for claim in results.claims],
        "tables": {name: _text_columns(table) for name, table in results.tables.items()},
    }


def table_files(tables: Mapping[str, pd.DataFrame]) -> dict[str, Content]:
    return {
        table_file(name): _as_json_lines(table) if name in JSON_TABLES else as_csv(table)
        for name, table in tables.items()
    }


def read_results(folder: Path, *, responses: bool = True) -> Results:
    """A folder's results. Without `responses`, that table is left empty: its file can be gigabytes."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise InputError(f"{folder} was written by a later Miqyas. Upgrade to read it.")
        claims = [Claim(**claim) for claim in record.pop("claims")]
        tables = {
            name: _decode(folder / table_file(name), text)
            if responses or name != RESPONSES
            else pd.DataFrame()
            for name, text in record.pop("tables").items()
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} does not hold a finished run's results ({error}). Name a --results folder; "
            f"`miqyas results --results={folder}` lists those inside this one."
        ) from None
    record = {key: value for key, value in record.items() if key not in BOOKKEEPING}
    return Results(tables=tables, record=record, claims=claims)


def as_csv(table: pd.DataFrame) -> bytes:
    safe = {
        name: table[name].astype("str").str.replace(FORMULA, r"'\1", regex=True)
        for name in _text_columns(table)
    }
    return table.assign(**safe).to_csv(index=False, lineterminator="\r\n").encode()


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [
        name
        for name in table
        if pd.api.types.infer_dtype(table[name]) in ("string", "mixed", "mixed-integer")
    ]


def _as_json_lines(table: pd.DataFrame) -> Iterator[bytes]:
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table.iloc[start : start + _ROWS_AT_ONCE]
        yield rows.to_json(orient="records", lines=True, force_ascii=False, double_precision=15).encode()


@collector_paused()
def _from_json_lines(path: Path) -> pd.DataFrame:
    """Read in pieces, since a row takes several times more room as a dict than in a table."""
    with path.open("rb") as file:
        pieces = iter(lambda: list(map(json.loads, islice(file, _ROWS_AT_ONCE))), [])
        tables = list(map(pd.DataFrame, pieces))
    return pd.concat(tables, ignore_index=True).infer_objects() if tables else pd.DataFrame()


def _decode(path: Path, text: list[Any]) -> pd.DataFrame:
    if path.suffix == ".jsonl":
        return _from_json_lines(path)
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, "str"),
        keep_default_na=False,
        na_values=[""],
    )
    return table.assign(**{name: table[name].str.removeprefix("'") for name in text})
