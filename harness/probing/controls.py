"""Labels that carry no information, to show what a probe scores without any."""

from collections.abc import Sequence

import numpy as np

from harness.probing.design import Labels, labelled
from harness.probing.splits import Fold

SEED = 1729
ALARM_LEVEL = 0.001
"""The chance that any fold of a sound run fails the shuffled control."""


def shuffled(labels: Labels, fold: Fold) -> Labels:
    """The labels, permuted separately inside train, development and test."""
    rng, permuted = np.random.default_rng(SEED), labels.copy()
    for part in fold.parts.values():
        rows = labelled(part, labels)
        permuted[rows] = rng.permutation(labels[rows])
    return permuted


def by_word_type(labels: Labels, surfaces: Sequence[str]) -> Labels:
    """One random label for each word type, drawn from the task's own (Hewitt and Liang, 2019)."""
    types, of_row = np.unique(surfaces, return_inverse=True)
    drawn = np.random.default_rng(SEED).choice(labels[labels >= 0], size=len(types))
    return np.where(labels >= 0, drawn[of_row], -1)


def permutation_p(gold: Labels, predicted: Labels, level: float) -> float:
    """How often permuted labels give these predictions as many hits, precisely enough to compare to `level`.

    Sequential Monte Carlo (Besag and Clifford, 1991): stop after 10 such permutations, or 10 / level draws.
    """
    from scipy.stats import random_table

    # Only classes that occur: scipy can draw negative counts beside an empty margin.
    (rows, row_sums), (columns, column_sums) = (np.unique(x, return_counts=True) for x in (gold, predicted))
    if min(len(rows), len(columns)) == 1:
        return 1.0
    tables, agree = random_table(row_sums, column_sums, seed=SEED), rows[:, None] == columns
    hits, as_good, draws = (gold == predicted).sum(), 0, 0
    while as_good < 10 and draws < 10 / level:
        batch = min(max(draws, 200), 2_000_000 // agree.size)
        as_good += int((tables.rvs(batch)[:, agree].sum(axis=1) >= hits).sum())
        draws += batch
    return (as_good + 1) / (draws + 1)
