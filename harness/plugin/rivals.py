"""The other side of a comparison. Its invariants run as claims of the model that it is compared with."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest

from harness.core.claims import Pair
from harness.core.evaluation import Evaluation

ROLES = {"against_baseline": "baseline", "against_untrained": "control"}
"""By the fixture that compares with it."""


@dataclass(frozen=True, slots=True)
class Rival:
    pair: Pair
    role: str

    @property
    def kind(self) -> str:
        return self.pair.kind

    def __str__(self) -> str:
        return f"{self.pair}-{self.role}"


RIVALS = pytest.StashKey[dict[Rival, Callable[[], Evaluation]]]()
"""Every rival of the run, with what makes its evaluation."""
