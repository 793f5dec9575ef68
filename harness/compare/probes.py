"""Two models' probes on the same words and folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from harness.compare.differences import Compared, Difference, Outcomes, Row
from harness.data.cells import column_name
from harness.probing.analysis import Analysis
from harness.probing.fits import REAL
from harness.probing.options import LEMMA, RANDOM, ROOT, SURFACE
from harness.stats.estimates import Estimate
from harness.stats.paired import Z_POWER, Z
from harness.stats.shares import ALPHA


@dataclass(frozen=True, slots=True, kw_only=True)
class Drawn:
    """Two macro-F1 scores under the same resamples."""

    base: NDArray[np.float64]
    """(1 + resamples,) as observed, then under each resample."""
    new: NDArray[np.float64]
    unseen: float
    """How far the score could move through changes that the sample happens not to show."""


def compare_probes(base: Analysis, new: Analysis, by: Sequence[str]) -> Compared:
    """The headline is the mean over interfaces and tasks, on unseen lemmas where the data allows."""
    design = new.design
    held_out = next(
        split for split in (LEMMA, ROOT, SURFACE, RANDOM, *design.splits) if split in design.splits
    )
    drawn = {cell: _drawn(base, new, *cell) for cell in design.cells()}
    details = [_difference(new, cell, one) for cell, one in drawn.items()]
    pooled = [
        drawn[interface, task, held_out] for interface, task in product(design.interfaces, design.tasks)
    ]
    mean = Drawn(
        base=np.mean([one.base for one in pooled], axis=0),
        new=np.mean([one.new for one in pooled], axis=0),
        unseen=float(np.mean([one.unseen for one in pooled])),
    )
    tables: dict[str, list[Row]] = {"compare_slices": [], "compare_flips": []}
    for task in design.tasks:
        name, (outcomes, predicted) = {"task": task, "split": held_out}, _outcomes(base, new, task, held_out)
        for column in map(column_name, by):
            if any(keys := design.keys(column)):
                tables["compare_slices"] += outcomes.slices(name, column, [keys[i] for i in outcomes.item])
        tables["compare_flips"] += outcomes.flips(name, partial(_flip, new, task, outcomes, predicted))
    return Compared(
        headlines=[_difference(new, ("all", "all", held_out), mean)], details=details, tables=tables
    )


def unseen(gold: NDArray, clusters: NDArray) -> float:
    """The exact bound on an event seen in no cluster, for the rarest class's share of the score."""
    counts = [len(np.unique(clusters[gold == label])) for label in np.unique(gold[gold >= 0])]
    return (1 - (ALPHA / 2) ** (1 / min(counts))) / len(counts)


def widened(drawn: Estimate, unseen: float) -> Estimate:
    """A percentile interval is far too narrow when few predictions differ, and empty when none does."""
    return Estimate(
        value=drawn.value,
        low=max(-1.0, drawn.value - math.hypot(drawn.value - drawn.low, unseen)),
        high=min(1.0, drawn.value + math.hypot(drawn.high - drawn.value, unseen)),
        n_clusters=drawn.n_clusters,
    )


def _drawn(base: Analysis, new: Analysis, interface: str, task: str, split: str) -> Drawn:
    unit = new.unit(split)
    old, fresh = (side.resample((interface, split), task, REAL, unit)["macro_f1"] for side in (base, new))
    return Drawn(base=old, new=fresh, unseen=unseen(new.design.tasks[task].labels, new.clusters(unit)))


def _difference(analysis: Analysis, cell: tuple[str, str, str], drawn: Drawn) -> Difference:
    (interface, task, split), change = cell, drawn.new - drawn.base
    estimate = widened(analysis.bootstrap(analysis.unit(split)).estimate(change), drawn.unseen)
    error = float(np.nanstd(change[1:]))
    labels = analysis.design.tasks[task].labels if task in analysis.design.tasks else None

    def clusters_needed(bound: float) -> int:
        """The sampling error shrinks with the root of the size, and `unseen` with the size itself."""
        gap, spread = abs(estimate.value - bound), ((Z + Z_POWER) * error) ** 2
        return math.ceil(
            estimate.n_clusters * (spread + math.hypot(spread, 2 * gap * drawn.unseen)) / 2 / gap**2
        )

    return Difference(
        name={"interface": interface, "task": task, "split": split, "metric": "macro_f1"},
        base=float(drawn.base[0]),
        new=float(drawn.new[0]),
        estimate=estimate,
        p=2 * NormalDist().cdf(-abs(estimate.value) / math.hypot(error, drawn.unseen / Z)),
        n_items=len(analysis.design.words) if labels is None else int(np.sum(labels >= 0)),
        clusters_needed=clusters_needed,
    )


def _outcomes(base: Analysis, new: Analysis, task: str, split: str) -> tuple[Outcomes, NDArray]:
    """A row for each interface and labelled word, and the (2, n_rows) classes that the two predict."""
    interfaces, gold = new.design.interfaces, new.design.tasks[task].labels
    words = np.flatnonzero(gold >= 0)
    predicted = np.array(
        [
            np.concatenate([side.outcome(one, task, split)[1][words] for one in interfaces])
            for side in (base, new)
        ]
    )
    item = np.tile(words, len(interfaces))
    old, fresh = predicted == gold[item]
    cluster = np.unique(new.clusters(new.unit(split)), return_inverse=True)[1][item]
    return Outcomes(base=old, new=fresh, item=item, cluster=cluster), predicted


def _flip(analysis: Analysis, task: str, outcomes: Outcomes, predicted: NDArray, row: int) -> Row:
    design = analysis.design
    word, classes = design.words[outcomes.item[row]], design.tasks[task].classes
    return {
        "id": word.id,
        "text": word.fields["surface"],
        "under": list(design.interfaces)[row * len(design.interfaces) // len(outcomes.item)],
        "answer": word.key(task),
        "base_answer": classes[predicted[0, row]],
        "new_answer": classes[predicted[1, row]],
    }
