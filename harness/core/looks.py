"""Looking at the results in growing rounds, so that the asking can stop once the verdicts are settled.

The looks share the error rate of 5%: half is kept for the last, on all the data, and the others divide the
rest evenly. By the union bound, every interval then holds at whichever look the asking stops, and for
whatever reason. docs/until-decided.md has the simulations.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from harness.core.claims import Claim
from harness.core.digests import digest
from harness.core.errors import NotApplicable
from harness.core.evaluation import Evaluation
from harness.core.grouping import by_key
from harness.core.records import Stop
from harness.data.messages import some

FIRST, GROWTH = 100, 1.5
"""The clusters of the first look, and the factor from each look to the next."""
LAST_SHARE = 1 / 2
"""Every earlier look has less, so a share alone shows that a run stopped early."""


@dataclass(frozen=True, slots=True)
class Look:
    unasked: frozenset[str]
    """The ids of the items that only a later look has."""
    error_share: float
    """The part of the error rate that it may spend."""


def looks_at(cluster_of: Mapping[str, str], parts: Iterable[Set[str]] = ()) -> list[Look]:
    """The looks at some items, each given by id with its cluster. The last has them all.

    Names alone decide the order, so it is the same for every model and however a file is sorted.
    No look comes before one of the ids in each of `parts`: a score that is absent would pass for settled.
    """
    by_name = by_key((cluster, id) for id, cluster in cluster_of.items())
    clusters = [by_name[name] for name in sorted(by_name, key=digest)]
    counts, count = [], float(FIRST)
    while count * GROWTH <= len(clusters):
        counts.append(round(count))
        count *= GROWTH
    sizes, parts = list(map(len, clusters)), list(parts)
    rests = (frozenset(chain(*clusters[count:])) for count in counts if _is_typical(sizes, count))
    early = [unasked for unasked in rests if not any(part <= unasked for part in parts)]
    return [
        *(Look(unasked, (1 - LAST_SHARE) / max(len(early), 2)) for unasked in early),
        Look(frozenset(), LAST_SHARE if early else 1),
    ]


def account(stop: Stop, items: str) -> str:
    """A sentence on where the asking stopped. `items` is such as "questions"."""
    if "look" not in stop:
        return (
            f"These {stop['used']:,} {items} are from an earlier run that stopped under --until-decided. "
            "Intervals and p-values allow for that."
        )
    if stop["n_looks"] == 1:
        return f"These {_every(stop)} {items} allow no early look, so all were used."
    allowed = f"Intervals and p-values allow for the {stop['n_looks']} looks at which it could have stopped."
    if stop["used"] < stop["of"]:
        return f"Decided after {stop['used']:,} of {_every(stop)} {items}, in a seeded order. {allowed}"
    still_open = f", and these are still not settled: {some(stop['open'], 4)}" * bool(stop["open"])
    return f"All {_every(stop)} {items} were needed{still_open}. {allowed}"


def method(stop: Stop | None, items: str) -> Iterator[str]:
    """For a paper: how the intervals allow for the stopping, if there was any."""
    if not (stop and had_looks(stop)):
        return
    where = f"after {stop['used']:,}"
    if "look" in stop:
        where += f" of {_every(stop)}, at look {stop['look']} of {stop['n_looks']}"
    yield (
        f"The {items} were taken in a seeded order, in growing rounds, and the asking stopped {where}. To "
        "allow for that, half of the 5% error rate was kept for the last look and the rest divided evenly "
        f"among the others: intervals and p-values are corrected {1 / stop['error_share']:.0f}-fold."
    )


def caveat(stopped: Iterable[str]) -> str:
    """For the caption of a table, which travels alone. `stopped` names the data sets that had looks."""
    names = ", ".join(dict.fromkeys(stopped))
    return names and f" On {names}, intervals and p-values allow for a rule that could stop the asking early."


def had_looks(stop: Stop | None) -> bool:
    return stop is not None and stop["error_share"] < 1


def earliest(stops: Iterable[Stop | None]) -> Stop | None:
    """Of several models' stops, the one that decides the items that they share."""
    return min(filter(None, stops), key=lambda stop: (stop["used"], stop["error_share"]), default=None)


def _every(stop: Stop) -> str:
    return f"{stop['of']:,}" + " sampled" * stop.get("of_a_sample", False)


def _is_typical(sizes: Sequence[int], count: int) -> bool:
    """Whether the first `count` clusters can speak for the rest.

    An interval allows for unseen clusters like those seen. Much larger ones could hide a drop, unless they
    are so few that they weigh less in the data than one item does in the sample.
    """
    largest, seen = max(sizes[:count]), sum(sizes[:count])
    return sum(size for size in sizes[count:] if size > 2 * largest) / sum(sizes) <= 1 / seen


class Stoppable(Evaluation):
    """An evaluation that --until-decided can cut short."""

    is_recorded: bool
    """Its results exist already, so that the rounds are only replayed."""
    margin: float
    """The largest difference in its score that counts as none."""
    whole: "Stoppable | None" = None
    """The recorded results that it is a part of. A fault anywhere in them counts."""
    stop: Stop | None = None
    """Set once the asking has stopped at this look."""

    @abstractmethod
    def clusters(self) -> Mapping[str, str]:
        """The cluster of each item that it would ask, by id. No model runs.

        Copies of one question are drawn like any other items, so that each weighs as it does in the data.
        """

    @abstractmethod
    def parts(self) -> Iterable[Set[str]]:
        """The ids of the items behind each score that only some items have. No model runs."""

    @property
    @abstractmethod
    def is_sample(self) -> bool:
        """Whether its items are a seeded sample of the data. No model runs."""

    @property
    @abstractmethod
    def stopped_at(self) -> Stop | None:
        """Its `stop`; or for recorded results, that of the run which saved them."""

    @abstractmethod
    def unsettled_findings(self) -> list[str]:
        """The names of the findings whose verdicts more items could give, or change."""

    @abstractmethod
    def unsettled_checks(self) -> list[str]:
        """What fails on these items by so little that it might hold on all."""

    @abstractmethod
    def _at(self, look: Look) -> "Stoppable": ...

    def at(self, look: Look) -> "Stoppable":
        """The evaluation of one look's items."""
        part = self._at(look)
        part.data_notes, part.model_notes, part.axes = self.data_notes, self.model_notes, self.axes
        part.is_recorded, part.whole = self.is_recorded, self if self.is_recorded else None
        return part

    def check(self, name: str, *case: str) -> None:
        __tracebackhide__ = True
        with suppress(NotApplicable):
            if self.whole:
                self.whole.check(name, *case)
        super().check(name, *case)

    def check_all(self) -> list[Claim]:
        failed = self.whole._failed if self.whole else {}
        return [failed.get(claim.name, claim) for claim in super().check_all()]

    @cached_property
    def _failed(self) -> dict[str, Claim]:
        return {claim.name: claim for claim in self.check_all() if claim.outcome == "failed"}
