"""A number with its uncertainty, and what may be concluded from it."""

from dataclasses import dataclass
from typing import Literal

from harness.text import with_interval

Verdict = Literal["supported", "refuted", "inconclusive"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """A statistic with its interval, 95% unless its maker says otherwise."""

    value: float
    low: float
    high: float
    n_clusters: int
    """Independent units resampled, usually fewer than rows."""

    def __post_init__(self) -> None:
        if not self.low <= self.high:  # Also rejects NaN.
            raise ValueError(f"expected low <= high, got {self}")

    def __str__(self) -> str:
        return f"{with_interval(self.value, self.low, self.high, '+')} over {self.n_clusters} clusters"


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    verdict: Verdict
    quantity: str
    """What was estimated, in a few words."""
    estimate: Estimate
    note: str = ""

    def __str__(self) -> str:
        return f"{self.quantity} is {self.estimate}" + (f"; {self.note}" if self.note else "")


def above_zero(estimate: Estimate, quantity: str) -> Finding:
    """Supported when the whole interval is above zero, refuted when none of it is."""
    verdict: Verdict = (
        "supported" if estimate.low > 0 else "refuted" if estimate.high <= 0 else "inconclusive"
    )
    return Finding(verdict=verdict, quantity=quantity, estimate=estimate)
