"""One model's results item by item, which is all that a kind of evaluation gives to be ranked."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from zlib import crc32

import numpy as np

from harness.core.records import Row
from harness.stats.resampled import Resampled

_DECIMALS = 6


@dataclass(frozen=True, kw_only=True)
class Score:
    """A model's score under one setting. Its sequences are (n_items,)."""

    setting: Mapping[str, str] = field(default_factory=dict)
    """The value of each of the kind's `factors`. Invariants of one `scoring` bear on its scores alone."""
    values: Sequence[float | None] = ()
    """From 0 to 1, and None where the item was not measured so. The score is their mean."""
    resampled: Resampled | None = None
    """In place of `values`, for a score that is no mean over items."""
    unusable: str = ""
    """Why it says nothing about the model, as a sentence."""
    n_unreadable: int = 0
    """The answers that were given, and count as wrong because they cannot be read."""
    unanswered: Sequence[float] = ()
    """The share of each item's requests that failed. They are wrong in `values`, but no lead rests on it."""
    of_tool: bool = False
    """It is the score that another tool logged. It is shown and tried as a scoring, but never ranked by."""
    details: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """What the kind's `across_models` needs to know of each item."""


@dataclass(frozen=True, kw_only=True)
class ItemScores:
    """All the scores of one model on one data set, in values that JSON can hold."""

    items: Sequence[str]
    """Ids, by which two models' items are matched."""
    scores: Sequence[Score]
    """The ranking is by the first that the most models have."""
    metric: str = "accuracy"
    subset: str = ""
    """Which data set it is, where a file holds several. Each has a ranking of its own."""
    clusters: Sequence[str] = ()
    """(n_items,) what each item is resampled with. By default it stands alone."""
    strata: Sequence[str] = ()
    """(n_items,) With these, a score is the mean over strata, so that a large one earns no more."""
    error_share: float = 1
    """That of the look at which the asking stopped. A ranking takes its models' least."""
    method: str = ""
    """How the model is scored, where that follows from what it is and no option changes it."""
    content: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """(n_items,) `fingerprint`s, by what they are of. An id on which two models' differ is not shared."""
    fallback: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """What is compared in place of the `content` of the same name, where some model lacks that."""
    asking: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Likewise for how the items were put. A difference is reported as a mismatch."""
    basis: Mapping[str, str] = field(default_factory=dict)
    """What two models must have in common for their scores to be paired at all, by its name."""
    rows: Sequence[Row] = ()
    """What else the kind's `across_models` needs."""

    def ranked_on(self, data: str) -> str:
        """The name of its ranking's data, given that of its evaluation's."""
        return f"{data}+{self.subset}" if self.subset else data

    def narrowed(self, score: Score, items: Sequence[str]) -> "ItemScores":
        """One of its scores, on these of its items."""
        place = {item: place for place, item in enumerate(self.items)}
        places = [place[item] for item in items]

        def taken(column: Sequence[Any]) -> list[Any]:
            return [column[place] for place in places] if column else []

        details = {name: taken(column) for name, column in score.details.items()}
        kept = replace(score, values=taken(score.values), unanswered=taken(score.unanswered), details=details)
        return ItemScores(items=items, scores=[kept], metric=self.metric, rows=self.rows)

    def saved(self) -> Row:
        """As a results folder holds it."""
        scores = [vars(one) | {"resampled": one.resampled and _saved(one.resampled)} for one in self.scores]
        return vars(self) | {"scores": scores}

    @classmethod
    def from_saved(cls, saved: Row) -> "ItemScores":
        def score(cells: Row) -> Score:
            draws = cells["resampled"]
            resampled = draws and Resampled(**draws | {"values": np.array(draws["values"], float)})
            return replace(Score(**cells), resampled=resampled)

        return replace(cls(**saved), scores=list(map(score, saved["scores"])))


def _saved(resampled: Resampled) -> Row:
    observed, draws = resampled.values[0], resampled.values[1:]
    return asdict(resampled) | {"values": [float(observed), *draws.round(_DECIMALS).tolist()]}


def fingerprint(*texts: str) -> int:
    """A number that stands for these texts, whatever their spacing. It is 0 for none: nothing is known."""
    return crc32("\0".join("".join(text.split()) for text in texts).encode(errors="replace"))
