"""Comparisons as part of a results folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from operator import attrgetter
from pathlib import Path
from typing import cast

import pandas as pd

from harness.compare.records import ComparisonRecord
from harness.core.evaluation import EvaluationResult
from harness.core.records import COMPARISON, OWNER, Record
from harness.report.keeping import Destination
from harness.report.parts import owned
from harness.report.publishing import revise
from harness.report.results import Results, assemble


def add_to_folder(
    comparisons: Sequence[ComparisonRecord], settings: Mapping[str, object], folder: Path
) -> Destination:
    """The folder's other tables are not touched. A comparison that this one replaces goes to `earlier/`."""
    fresh = assemble([], [], settings)
    header = {key: value for key, value in fresh.record.items() if key != "evaluations"}
    return revise(folder, lambda earlier: with_comparisons(earlier, comparisons, run=header), empty=fresh)


def with_comparisons(results: Results, comparisons: Sequence[ComparisonRecord], **stated: object) -> Results:
    """The results with these comparisons added. `stated` joins each one's record."""
    tables, evaluations = dict(results.tables), list(results.record["evaluations"])
    for compared in sorted(comparisons, key=attrgetter(*OWNER)):
        own = _assembled(compared, stated)
        (record,) = own.record["evaluations"]
        replaced = owned(pd.DataFrame(evaluations), record)
        evaluations = [
            one
            for one, same in zip(evaluations, replaced, strict=True)
            if one["kind"] != COMPARISON or not same
        ] + [record]
        for name in [name for name in tables if name.startswith(COMPARISON)]:
            tables[name] = tables[name][~owned(tables[name], record)]
        for name, table in own.tables.items():
            tables[name] = pd.concat([tables.get(name), table], ignore_index=True)
    kept = {name: table for name, table in tables.items() if len(table) or not name.startswith(COMPARISON)}
    return replace(results, tables=kept, record={**results.record, "evaluations": evaluations})


def _assembled(compared: ComparisonRecord, stated: Mapping[str, object]) -> Results:
    """A comparison as results."""
    pair, record = replace(compared.pair, kind=COMPARISON), asdict(replace(compared, tables={}))
    del record["tables"]
    tables = {name: pd.DataFrame(rows) for name, rows in compared.tables.items()}
    result = EvaluationResult(pair, tables, cast(Record, record | dict(stated)))
    return assemble([result], compared.invariants, {})
