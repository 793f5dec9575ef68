"""The non-inferiority test: is the new model worse than the baseline by more than a margin?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from harness.compare.differences import Difference
from harness.stats.estimates import Estimate

EXIT_STATUS = {"worse": 1, "invalid": 2, "inconclusive": 3, "not worse": 0}
"""Of several verdicts, the earliest here decides."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Fault:
    """A failed invariant, of either model."""

    why: str
    scoring: str = ""
    """Set when it spoils only text scores."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Gate:
    verdict: str
    difference: Difference
    reason: str
    needed: int | None = None
    """When inconclusive: how many questions or words like these would settle it, four times in five."""


def verdict_on(estimate: Estimate, max_drop: float) -> str:
    """No evidence of a drop is not evidence of none: passing needs the whole interval above the margin."""
    return (
        "not worse" if estimate.low > -max_drop else "worse" if estimate.high < -max_drop else "inconclusive"
    )


def gate(difference: Difference, max_drop: float, faults: Sequence[Fault]) -> Gate:
    """Unreadable answers are wrong ones, so they can make a model worse. No fault lets one pass."""
    verdict = verdict_on(difference.estimate, max_drop)
    own = [fault for fault in faults if fault.scoring in ("", difference.name.get("scoring"))]
    if own and not (verdict == "worse" and all(fault.scoring for fault in own)):
        return Gate(verdict="invalid", difference=difference, reason=own[0].why)
    if verdict != "inconclusive":
        side = "more" if verdict == "worse" else "less"
        return Gate(verdict=verdict, difference=difference, reason=f"Any drop is {side} than {max_drop:g}.")
    # No sample settles a drop that is exactly the margin.
    on_margin = math.isclose(difference.estimate.value, -max_drop)
    clusters = max(
        difference.clusters_needed(0 if on_margin else -max_drop), difference.estimate.n_clusters + 1
    )
    needed = math.ceil(clusters * difference.n_items / difference.estimate.n_clusters)
    items = "questions" if "scoring" in difference.name else "words"
    reason = (
        f"A drop of {max_drop:g} is neither shown nor ruled out. About {needed:,} {items} like these "
        f"{difference.n_items:,} would {'tell it from no drop' if on_margin else 'settle it'}."
    )
    return Gate(verdict=verdict, difference=difference, reason=reason, needed=needed)


def deciding(gates: Sequence[Gate]) -> Gate:
    """Every score must pass, which needs no correction: a worse one still has to pass its own test."""
    return min(gates, key=lambda one: (list(EXIT_STATUS).index(one.verdict), -(one.needed or 0)))
