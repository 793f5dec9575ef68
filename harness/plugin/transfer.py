"""Results travel from a worker to the controller on test reports, so the two need share no disk."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import asdict
from itertools import count
from typing import TypedDict

import pytest

from harness.core.claims import Pair
from harness.core.evaluation import EvaluationResult
from harness.core.records import Row


class Attachment(TypedDict, total=False):
    """What a test report carries, in the plain values that xdist can send."""

    pair: Row
    claim: Row
    rival: str
    """Set when the claim is about the other side of a comparison."""
    bad_input: str
    result: str
    expected: list[Row]
    """With the result: every invariant that a whole run would check."""
    compared: str
    snapshots: dict[str, str | None]
    """The files that the claim uses, each with the text to write, if any."""


_ATTACHMENT = pytest.StashKey[Attachment]()


def attachment(item: pytest.Item) -> Attachment:
    """What goes on the item's next report."""
    return item.stash.setdefault(_ATTACHMENT, Attachment())


def pack(result: EvaluationResult) -> str:
    """The result as compressed text: the controller holds every model's at once, and one can be 450 MB."""
    tables = {
        name: [(column, str(cells.dtype), *_distinct(cells.tolist())) for column, cells in table.items()]
        for name, table in result.tables.items()
    }
    text = json.dumps([asdict(result.pair), tables, result.record], ensure_ascii=False, check_circular=False)
    return b64encode(zlib.compress(text.encode(errors="surrogatepass"), 1)).decode()


def _distinct(cells: list[object]) -> tuple[list[object], list[int]]:
    """A column's objects, each once, and every cell's place among them. A question fills a dozen rows."""
    objects = dict(zip(map(id, cells), cells, strict=True))
    places = dict(zip(objects, count(), strict=False))
    return list(objects.values()), [places[id(cell)] for cell in cells]


def unpack(text: str) -> EvaluationResult:
    from pandas import DataFrame, Series

    pair, tables, record = json.loads(zlib.decompress(b64decode(text)).decode(errors="surrogatepass"))
    frames = {
        name: DataFrame(
            {
                column: Series([values[place] for place in places], dtype=dtype)
                for column, dtype, values, places in columns
            }
        )
        for name, columns in tables.items()
    }
    return EvaluationResult(Pair(**pair), frames, record)
