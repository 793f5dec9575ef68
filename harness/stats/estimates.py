"""A number with its uncertainty, and what may be concluded from it."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from harness.core.text import with_interval

Verdict = Literal["supported", "refuted", "inconclusive"]
MARGIN = 0.05
"""A gain in macro-F1 that is shown to be smaller than this refutes a claim that there is one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """A statistic with its interval, 95% unless its maker says otherwise."""

    value: float
    low: float
    high: float
    n_clusters: int
    """Independent units resampled, usually fewer than rows."""
    withheld: str = ""
    """Why there is no interval, where there is none. `low` and `high` are then NaN, and pass no test."""

    def __post_init__(self) -> None:
        if not (self.withheld or self.low <= self.high):  # Also rejects NaN.
            raise ValueError(f"expected low <= high, got {self}")

    def __str__(self) -> str:
        if self.withheld:
            return f"{self.value:+z.3f}, with no interval: {self.withheld}"
        return f"{with_interval(self.value, self.low, self.high, '+')} over {self.n_clusters} clusters"

    def p_against(self, bound: float) -> float:
        """The two-sided p-value, taking each side of the interval as normal. It is 0.05 at either end."""
        if self.withheld or self.value == bound:
            return 1.0
        side, normal = self.value - (self.low if bound < self.value else self.high), NormalDist()
        return 2 * normal.cdf(normal.inv_cdf(0.025) * abs((self.value - bound) / side)) if side else 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A verdict on a claim, with the estimate that it rests on."""

    verdict: Verdict
    quantity: str
    """What was estimated, in a few words."""
    estimate: Estimate
    note: str = ""
    rests_on: str = ""
    """The rival, audit or variant that decides it, where it could be one of several."""
    provisional: bool = False
    """More data could well give another verdict, although this one is not inconclusive."""

    @property
    def settled(self) -> bool:
        return self.verdict != "inconclusive" and not self.provisional

    def __str__(self) -> str:
        return f"{self.quantity} is {self.estimate}" + (f"; {self.note}" if self.note else "")


def above_zero(estimate: Estimate, quantity: str, *, margin: float = 0) -> Finding:
    """Supported when the whole interval is above zero, else refuted when none of it is above `margin`."""
    verdict: Verdict = (
        "supported" if estimate.low > 0 else "refuted" if estimate.high <= margin else "inconclusive"
    )
    return Finding(verdict=verdict, quantity=quantity, estimate=estimate)


def cells(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    """An estimate as three cells of a row, empty if it is undefined."""
    bounds = (estimate.low, estimate.high) if estimate and not estimate.withheld else (None, None)
    values = (estimate.value if estimate else None, *bounds)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
