"""Differences between two models, which every kind of evaluation gives in the same form."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.compare.records import Fault
from harness.core.grouping import by_key
from harness.core.records import Row
from harness.stats.estimates import Estimate, Finding, cells
from harness.stats.paired import Paired
from harness.stats.permutation import holm


@dataclass(frozen=True, slots=True, kw_only=True)
class Difference:
    """The new model's score less the baseline's."""

    name: Row
    """The cells that say which score, with its `metric`."""
    base: float
    new: float
    estimate: Estimate
    p: float
    n_items: int
    """The rows of the data that it rests on."""
    clusters_needed: Callable[[float], int]
    """For the interval to clear a bound."""
    counts: Row = field(default_factory=dict)
    p_holm: float = 1.0
    must_pass: bool = False
    """The gate needs it shown not worse. Any other score must only not be shown worse."""

    def __str__(self) -> str:
        labels = [value for key, value in self.name.items() if key != "metric" and value not in ("all", "")]
        return self.name["metric"] + f" ({', '.join(labels)})" * bool(labels)

    def row(self) -> Row:
        return {
            **self.name,
            "n_items": self.n_items,
            "n_clusters": self.estimate.n_clusters,
            "base": self.base,
            "new": self.new,
            **cells("difference", self.estimate),
            **self.counts,
            "p": None if self.estimate.withheld else self.p,
            "p_holm": None if self.estimate.withheld else self.p_holm,
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Compared:
    """All that comparing one kind of evaluation finds."""

    headlines: Sequence[Difference]
    details: Sequence[Difference] = ()
    tables: Mapping[str, list[Row]] = field(default_factory=dict)
    causes: Mapping[str, str] = field(default_factory=dict)
    """What the gain is made of, by scoring."""
    gains: Mapping[str, Finding] = field(default_factory=dict)
    """Whether it is real, by scoring."""
    scorings: Sequence[str] = ()
    """Those of the baseline that are compared."""
    unreadable: Sequence[Fault] = ()
    """Where a score that must pass rests on answers that are no evidence."""
    faults: Sequence[Fault] = ()
    unfit: Sequence[Fault] = ()
    """Faults only under a gate."""
    mismatches: Sequence[str] = ()
    notes: Sequence[str] = ()
    identical: bool = False
    """Whether the two models gave exactly the same results."""
    copied: bool = False
    """Whether they did so in more detail than two models could."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcomes:
    """Whether each model is right. Arrays are (n_rows,), and an item can have several rows."""

    base: NDArray[np.bool_]
    new: NDArray[np.bool_]
    item: NDArray[np.intp]
    cluster: NDArray[np.intp]
    error_share: float = 1
    """That of the look at which the asking stopped."""

    def __getitem__(self, rows: Any) -> "Outcomes":
        return replace(
            self, base=self.base[rows], new=self.new[rows], item=self.item[rows], cluster=self.cluster[rows]
        )

    @property
    def change(self) -> NDArray[np.float64]:
        return self.new.astype(float) - self.base

    def difference(self, name: Row, balance: NDArray[np.float64] | None = None) -> Difference:
        """The difference in accuracy, or in balanced accuracy under the (n_rows,) weights of `balance`."""
        change = self.change
        gained, lost = change > 0, change < 0
        weights = np.ones(len(change)) if balance is None else balance
        paired = Paired.weighted(change, self.cluster, weights, error_share=self.error_share)
        return Difference(
            name=name | {"metric": "accuracy" if balance is None else "balanced_accuracy"},
            base=float(np.average(self.base, weights=balance)),
            new=float(np.average(self.new, weights=balance)),
            estimate=paired.estimate(),
            p=paired.p,
            n_items=len(np.unique(self.item)),
            clusters_needed=paired.clusters_needed,
            counts={"n_answers": len(self.item), "gained": int(gained.sum()), "lost": int(lost.sum())},
        )

    def slices(self, name: Row, column: str, values: Sequence[str]) -> list[Row]:
        """A row for each of the (n_rows,) `values`, corrected together."""
        members = by_key((value, row) for row, value in enumerate(values))
        differences = [
            self[rows].difference(name | {"column": column, "value": value})
            for value, rows in sorted(members.items())
        ]
        return [difference.row() for difference in corrected(differences)]

    def flips(self, name: Row, describe: Callable[[int], Row]) -> Iterator[Row]:
        """Items that one model gets right more often, the largest loss first. Each shows one such row."""
        change = self.change
        answers, base, new = (np.bincount(self.item, part) for part in (None, self.base, self.new))
        net = new - base
        telling = np.flatnonzero(change * net[self.item] > 0)
        items, first = np.unique(self.item[telling], return_index=True)
        for place in np.argsort(net[items] / answers[items], kind="stable"):
            item = items[place]
            yield name | {
                "change": "gained" if net[item] > 0 else "lost",
                "n_answers": int(answers[item]),
                "base_correct": int(base[item]),
                "new_correct": int(new[item]),
                **describe(int(telling[first[place]])),
            }


def corrected(differences: Sequence[Difference]) -> list[Difference]:
    """The differences, with Holm's correction over all of them."""
    adjusted = holm([difference.p for difference in differences])
    return [replace(one, p_holm=p) for one, p in zip(differences, adjusted, strict=True)]
