"""The release gate: is the new model shown to be less than a margin worse than the baseline?"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.compare.differences import Difference
from harness.compare.records import Fault
from harness.stats.estimates import Estimate
from harness.stats.proportions import ALPHA

EXIT_STATUS = {"worse": 1, "invalid": 2, "inconclusive": 3, "not worse": 0}
"""Of several verdicts, the earliest here decides."""
NOT_SHOWN_WORSE = "not shown worse"
"""All that is asked of a score that the gate only watches."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Gate:
    verdict: str
    reason: str
    difference: Difference | None = None
    needed: int | None = None
    """When inconclusive: how many items like these would settle it, four times in five."""


def verdict_on(estimate: Estimate, max_drop: float) -> str:
    """The verdict of one interval. Passing needs all of it above the margin, not just no drop shown."""
    return (
        "not worse" if estimate.low > -max_drop else "worse" if estimate.high < -max_drop else "inconclusive"
    )


def gate(difference: Difference, max_drop: float, faults: Sequence[Fault], items: str) -> Gate:
    """The verdict on one score. No fault lets it pass."""
    verdict = verdict_on(difference.estimate, max_drop)
    own = [fault for fault in faults if fault.scoring in ("", difference.name.get("scoring"))]
    if spoiling := [fault for fault in own if not (verdict == "worse" and fault.drop_stands)]:
        return Gate(verdict="invalid", difference=difference, reason=spoiling[0].why)
    if verdict == "not worse":
        return Gate(verdict=verdict, difference=difference, reason=f"Any drop is less than {max_drop:g}.")
    if verdict == "inconclusive":
        if difference.must_pass:
            return _undecided(difference, max_drop, items)
        return Gate(verdict=NOT_SHOWN_WORSE, difference=difference, reason="")
    reason = f"The drop in {difference} is more than {max_drop:g}"
    if difference.must_pass or difference.p_holm < ALPHA:
        return Gate(verdict=verdict, difference=difference, reason=f"{reason}.")
    reason += ", but among so many scores that could be chance. More data would settle it."
    return Gate(verdict="inconclusive", difference=difference, reason=reason)


def _undecided(difference: Difference, max_drop: float, items: str) -> Gate:
    if withheld := difference.estimate.withheld:
        return Gate(
            verdict="inconclusive", difference=difference, reason=f"There is no interval: {withheld}."
        )
    # No sample settles a drop that is exactly the margin.
    on_margin = math.isclose(difference.estimate.value, -max_drop)
    clusters = max(
        difference.clusters_needed(0 if on_margin else -max_drop), difference.estimate.n_clusters + 1
    )
    needed = math.ceil(clusters * difference.n_items / difference.estimate.n_clusters)
    reason = (
        f"A drop of {max_drop:g} in {difference} is neither shown nor ruled out. About {needed:,} {items} "
        f"like these {difference.n_items:,} would {'tell it from no drop' if on_margin else 'settle it'}."
    )
    return Gate(verdict="inconclusive", difference=difference, reason=reason, needed=needed)


def deciding(gates: Iterable[Gate]) -> Gate:
    """Every score must pass, which needs no correction: a worse one still has to pass its own test."""
    return min(
        (one for one in gates if one.verdict in EXIT_STATUS),
        key=lambda one: (list(EXIT_STATUS).index(one.verdict), -(one.needed or 0)),
    )
