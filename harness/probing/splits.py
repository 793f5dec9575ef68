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
    refits: bool = True
    """Whether the final probe learns from development rows too. It does not from a file's own."""

    @property
    def fitted(self) -> Rows:
        """What the final probe and its rivals learn from."""
        return np.concatenate([self.train, self.development]) if self.refits else self.train

    @property
    def parts(self) -> dict[str, Rows]:
        return {"train": self.train, "development": self.development, "test": self.test}


def column_of(split: str) -> str:
    return split.removesuffix("-heldout")


def make_folds(words: Sequence[Word], split: str, exact: bool = False, seed: int | None = None) -> list[Fold]:
    """The study's folds; or with a seed, others like them."""
    groups, unit = None, f"{len(words)} rows"
    if split != RANDOM:
        column = column_of(split)
        if (missing := keyless(words, column)) == len(words):
            raise NotApplicable(f"the data has no {column}")
        if missing > len(words) / 2:
            raise NotApplicable(f"{missing:,} of {len(words):,} rows have no {column}")
        groups = np.array(group_keys(words, column, exact))
        unit = f"{len(set(groups))} values of {column}"
    folds = []
    try:
        for outer, test in divided(np.arange(len(words)), groups, seed):
            train, development = divided(outer, groups, seed)[0]
            folds.append(Fold(train=train, development=development, test=test))
    except NotApplicable:
        raise NotApplicable(f"{unit} are too few for {N_FOLDS} folds with development parts") from None
    return folds


def divided(rows: Rows, groups: NDArray | None, seed: int | None) -> list[tuple[Rows, Rows]]:
    """Five ways to keep some of the rows and hold the others out: by their groups, or else at random."""
    if len(rows if groups is None else set(groups[rows])) < N_FOLDS:
        raise NotApplicable(f"there are fewer than {N_FOLDS} groups")
    if groups is None:
        pairs = KFold(N_FOLDS, shuffle=True, random_state=SEED if seed is None else seed).split(rows)
    else:
        splitter = GroupKFold(N_FOLDS, shuffle=seed is not None, random_state=seed)
        pairs = splitter.split(rows, groups=groups[rows])
    return [(rows[kept], rows[held]) for kept, held in pairs]
