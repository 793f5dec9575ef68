"""Results travel from a worker to the controller on test reports, so the two need share no disk."""

import json
from dataclasses import replace

from harness.evaluation import Measured


def pack(measured: Measured) -> str:
    tables = {
        name: {
            "columns": {column: table[column].tolist() for column in table},
            "types": table.dtypes.astype(str).to_dict(),
        }
        for name, table in measured.tables.items()
    }
    head = {"model": measured.model, "data": measured.data, "kind": measured.kind, "record": measured.record}
    return json.dumps(head | {"tables": tables})


def unpack(text: str) -> Measured:
    from pandas import DataFrame

    measured = Measured(**json.loads(text))
    return replace(
        measured,
        tables={
            name: DataFrame(table["columns"]).astype(table["types"])
            for name, table in measured.tables.items()
        },
    )
