"""The one fold of a transfer: train on one value of a column, and test on another."""

from collections.abc import Sequence

import numpy as np

from harness.core.errors import InputError, NotApplicable
from harness.data.messages import counted
from harness.data.records import DataSet, Word
from harness.data.selection import rows_with
from harness.probing.groups import group_keys
from harness.probing.options import Transfer
from harness.probing.splits import Fold, Rows, divided

_TRAIN = ("train", "training")
DEVELOPMENT = ("dev", "development", "val", "valid", "validation")


def transfer_fold(data: DataSet[Word], transfer: Transfer, seed: int | None = None) -> Fold:
    """Development rows are the file's own, where it has them beside `train`; else a fifth of the source's."""
    place = f"{data.name}: --transfer={transfer}"
    cells = [word.fields for word in data.rows]
    source, test = (np.array(rows_with(cells, transfer.column, one, place)) for one in transfer[1:])
    if np.intersect1d(source, test).size:
        raise InputError(f"{place}: both values name the same rows. Name two different values.")
    if transfer.source.casefold() in _TRAIN:
        own = [word.key(transfer.column).casefold() in DEVELOPMENT for word in data.rows]
        if (development := np.setdiff1d(np.flatnonzero(own), test)).size:
            return Fold(train=source, development=development, test=test, refits=False)
    column = coarsest_key(data.rows, source)
    groups = np.array(group_keys(data.rows, column, data.exact_keys))
    try:
        train, development = divided(source, groups, seed)[0]
    except NotApplicable:
        raise InputError(
            f"{place}: the {counted(len(source), 'row')} to train on have too few values of {column} to hold "
            "some out for choosing the layer. Bring more rows, or a larger --limit."
        ) from None
    return Fold(train=train, development=development, test=test)


def coarsest_key(words: Sequence[Word], rows: Rows) -> str:
    """The column that groups these rows: the root where most have one, else the lemma."""
    return "root" if 2 * sum(bool(words[row].key("root")) for row in rows) > len(rows) else "lemma"


def own_splits(words: Sequence[Word]) -> str | None:
    """The column that marks rows as train and test, if there is one."""
    for column in ("split", "subject", "sheet", "list"):
        if {"train", "test"} <= {word.fields.get(column, "").casefold() for word in words}:
            return column
    return None
