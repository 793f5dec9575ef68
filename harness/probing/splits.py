"""Five outer folds, each with a development part. They depend on the data alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold

from harness.core.errors import NotApplicable
from harness.data.records import Word
from harness.probing.groups import group_keys, keyless
from harness.probing.options import RANDOM

N_FOLDS = 5
SEED = 42
Rows = NDArray[np.intp]


@dataclass(frozen=True, slots=True, kw_only=True)
class Fold:
    """The rows of each part of one outer fold."""

    train: Rows
    development: Rows
    test: Rows

    @property
    def fitted(self) -> Rows:
        """What the final probe and its rivals learn from."""
        return np.concatenate([self.train, self.development])

    @property
    def parts(self) -> dict[str, Rows]:
        return {"train": self.train, "development": self.development, "test": self.test}


def column_of(split: str) -> str:
    return split.removesuffix("-heldout")


def make_folds(words: Sequence[Word], split: str, exact: bool = False) -> list[Fold]:
    splitter, groups, unit = KFold(N_FOLDS, shuffle=True, random_state=SEED), np.arange(len(words)), "rows"
    if split != RANDOM:
        column = column_of(split)
        if (missing := keyless(words, column)) == len(words):
            raise NotApplicable(f"the data has no {column}")
        if missing > len(words) / 2:
            raise NotApplicable(f"{missing:,} of {len(words):,} rows have no {column}")
        splitter, unit = GroupKFold(N_FOLDS), f"values of {column}"
        groups = np.array(group_keys(words, column, exact))
    too_few = NotApplicable(
        f"{len(set(groups))} {unit} are too few for {N_FOLDS} folds with development parts"
    )

    def divide(rows: Rows) -> list[tuple[Rows, Rows]]:
        if len(set(groups[rows])) < N_FOLDS:
            raise too_few
        pairs = splitter.split(rows, groups=None if split == RANDOM else groups[rows])
        return [(rows[kept], rows[held]) for kept, held in pairs]

    folds = []
    for outer, test in divide(np.arange(len(words))):
        train, development = divide(outer)[0]
        folds.append(Fold(train=train, development=development, test=test))
    return folds
