"""Results as files. `record.json` is written last and lists the rest, so a folder that has it is whole."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError
from harness.files import exclusive, remove_unfinished, write_together
from harness.report.claims import Claim
from harness.report.results import FORMAT, Results
from harness.text import FORMULA

RECORD = "record.json"


def write_results(results: Results, folder: Path, extras: dict[str, bytes]) -> None:
    """`extras` are further files by their relative paths, such as the report."""
    files = {_file(name): _encode(name, table) for name, table in results.tables.items()} | extras
    record = {
        **results.record,
        "claims": [asdict(claim) for claim in results.claims],
        "tables": {name: _text_columns(table) for name, table in results.tables.items()},
        "files": sorted(files),
    }
    files[RECORD] = json.dumps(record, indent=1, ensure_ascii=False).encode()
    paths = {folder / name: content for name, content in files.items()}
    with exclusive(folder):
        for parent in {path.parent for path in paths}:
            remove_unfinished(parent)
        write_together(paths, lambda: clear_results(folder))


def clear_results(folder: Path) -> None:
    """Remove the files of an earlier run, and no others, so that none is taken for this run's."""
    try:
        earlier = json.loads((folder / RECORD).read_bytes())["files"]
    except (OSError, ValueError, KeyError, TypeError):
        return
    for path in (folder / name for name in (RECORD, *earlier)):
        if path.resolve().is_relative_to(folder.resolve()) and path.is_file():
            path.unlink(missing_ok=True)


def read_results(folder: Path) -> Results:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise InputError(f"{folder} was written by a later Miqyas. Upgrade to read it.")
        claims = [Claim(**claim) for claim in record.pop("claims")]
        tables = {name: _decode(folder / _file(name), text) for name, text in record.pop("tables").items()}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} does not hold a finished run's results ({error}). Name a --results folder."
        ) from None
    record.pop("files", None)
    return Results(tables=tables, record=record, claims=claims)


def as_csv(table: pd.DataFrame) -> bytes:
    safe = {
        name: table[name].astype("str").str.replace(FORMULA, r"'\1", regex=True)
        for name in _text_columns(table)
    }
    return table.assign(**safe).to_csv(index=False, lineterminator="\r\n").encode()


def _file(table: str) -> str:
    return "responses.jsonl" if table == "responses" else f"{Path(table).name}.csv"


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [
        name
        for name in table
        if pd.api.types.infer_dtype(table[name]) in ("string", "mixed", "mixed-integer")
    ]


def _encode(name: str, table: pd.DataFrame) -> bytes:
    if name == "responses":
        return table.to_json(orient="records", lines=True, force_ascii=False, double_precision=15).encode()
    return as_csv(table)


def _decode(path: Path, text: list[Any]) -> pd.DataFrame:
    if path.suffix == ".jsonl":
        return pd.DataFrame(map(json.loads, path.read_bytes().splitlines()))
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, "str"),
        keep_default_na=False,
        na_values=[""],
    )
    return table.assign(**{name: table[name].str.removeprefix("'") for name in text})
