"""How each claim came out, and what the invariants together say about a score."""

from collections.abc import Iterable
from dataclasses import dataclass

MARKERS = ("invariant", "finding", "frozen")
STATUSES = ("valid", "unchecked", "invalid")
"""Those of a score, from the best to the worst."""
DECIDED = ("supported", "refuted", "inconclusive")
BROKEN = ("failed", "error", "moved")
"""Outcomes that fail a run whatever its options."""


@dataclass(frozen=True, slots=True, order=True)
class Pair:
    """The key of an evaluation: one model on one data set, under one kind."""

    model: str
    data: str
    kind: str

    def __str__(self) -> str:
        return f"{self.model}-{self.data}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    kind: str
    """One of `MARKERS`."""
    name: str
    """The test function's name."""
    statement: str = ""
    """The first line of its docstring."""
    shipped: bool = True
    """Whether it comes with Miqyas. A suite's own claim does not."""
    model: str = ""
    data: str = ""
    of: str = ""
    """The kind of evaluation."""
    case: str = ""
    """Its other parameters: "target-final pos lemma-heldout"."""
    scoring: str = ""
    """Set when it bears on only one way of scoring, such as text."""
    outcome: str = "not run"
    """held or failed; supported, refuted or inconclusive; unchanged, moved, frozen or not frozen.

    Any claim can also be not applicable, not run, or an error.
    """
    detail: str = ""
    rests_on: str = ""
    """As its `Finding` has it."""
    value: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def pair(self) -> Pair:
        return Pair(self.model, self.data, self.of)

    def bears_on(self, pair: Pair) -> bool:
        """Whether it is about that evaluation, or about no one evaluation and so about them all."""
        return self.pair == pair or not self.model

    @property
    def key(self) -> tuple[str, ...]:
        return self.model, self.data, self.name, self.case


def status_from(claims: Iterable[Claim], scoring: str = "") -> str:
    """The status of scores: valid, invalid (an invariant failed) or unchecked (one did not run).

    `claims` has every invariant that a whole run would check. Being valid takes at least one that held.
    """
    own = (
        claim
        for claim in claims
        if claim.kind == "invariant" and (not scoring or claim.scoring in ("", scoring))
    )
    outcomes = {claim.outcome for claim in own} - {"not applicable"}
    return "invalid" if "failed" in outcomes else "valid" if outcomes == {"held"} else "unchecked"


def worst(statuses: Iterable[str]) -> str:
    return max(statuses, key=STATUSES.index)


def with_those_not_run(ran: Iterable[Claim], expected: Iterable[Claim]) -> list[Claim]:
    claims = list(ran)
    done = {claim.key for claim in claims}
    return [*claims, *{claim.key: claim for claim in expected if claim.key not in done}.values()]
