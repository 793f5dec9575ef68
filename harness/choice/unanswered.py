"""What a finding leaves out because prompts went unanswered, and whether its verdict depends on that."""

from dataclasses import dataclass, replace

import numpy as np

from harness.choice.marks import Marks
from harness.stats.estimates import Estimate


@dataclass(frozen=True, slots=True, kw_only=True)
class Unanswered:
    count: int
    total: int
    where: str
    unit: str = "questions"

    @classmethod
    def among(cls, marks: Marks, label: int = 0) -> "Unanswered":
        """Of the questions that have this label, those with an unanswered prompt."""
        asked = marks.first & marks.offered[:, label]
        lost = asked & (marks.per_question(~marks.answered) > 0)
        return cls(count=int(np.sum(lost)), total=int(np.sum(asked)), where=marks.audit)

    @property
    def share(self) -> float:
        return self.count / self.total

    def widen(self, estimate: Estimate, least: float) -> Estimate:
        """The interval over all that was asked, if each one left out counted anything from `least` to 1."""
        kept = 1 - self.share
        return replace(
            estimate, low=kept * estimate.low + self.share * least, high=kept * estimate.high + self.share
        )

    def __str__(self) -> str:
        return f"{self.count:,} of {self.total:,} {self.unit} unanswered under {self.where}"
