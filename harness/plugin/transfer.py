"""Results travel from a worker to the controller on test reports, so the two need share no disk."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import replace

from harness.core.evaluation import Measured


def pack(measured: Measured) -> str:
    tables = {
        name: {
            "columns": {column: table[column].tolist() for column in table},
            "types": table.dtypes.astype(str).to_dict(),
        }
        for name, table in measured.tables.items()
    }
    head = {"model": measured.model, "data": measured.data, "kind": measured.kind, "record": measured.record}
    # The controller holds every model's at once, and a full benchmark's responses take 450 MB as JSON.
    return b64encode(zlib.compress(json.dumps(head | {"tables": tables}).encode(), 1)).decode()


def unpack(text: str) -> Measured:
    from pandas import DataFrame

    measured = Measured(**json.loads(zlib.decompress(b64decode(text))))
    return replace(
        measured,
        tables={
            name: DataFrame(table["columns"]).astype(table["types"])
            for name, table in measured.tables.items()
        },
    )
