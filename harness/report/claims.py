"""How each claim came out, and what the invariants together say about a score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

KINDS = ("invariant", "finding", "frozen")


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    kind: str
    name: str
    """The test function's name."""
    statement: str
    """The first line of its docstring."""
    model: str = ""
    data: str = ""
    case: str = ""
    """Its other parameters: "target-final pos lemma-heldout"."""
    scoring: str = ""
    """Set on an invariant that bears on only text or only likelihood scores."""
    outcome: str = "not run"
    """held or failed; supported, refuted or inconclusive; unchanged, moved, frozen or not frozen.

    Any claim can also be not applicable, not run, or an error.
    """
    detail: str = ""
    value: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def key(self) -> tuple[str, ...]:
        return self.model, self.data, self.name, self.case


@dataclass(frozen=True, slots=True)
class Validity:
    invariants: Mapping[tuple[str, str], list[Claim]] = field(default_factory=dict)
    """By model and data: every invariant that a whole run would check, whether or not this one did."""

    @classmethod
    def from_claims(cls, claims: Iterable[Claim]) -> "Validity":
        invariants: dict[tuple[str, str], list[Claim]] = {}
        for claim in claims:
            if claim.kind == "invariant":
                invariants.setdefault((claim.model, claim.data), []).append(claim)
        return cls(invariants)

    def of(self, model: str, data: str, scoring: str = "") -> str:
        """valid, invalid (an invariant failed) or unchecked (not all of them ran)."""
        own = self.invariants.get((model, data), [])
        return status_from(claim for claim in own if not scoring or claim.scoring in ("", scoring))


def status_from(invariants: Iterable[Claim]) -> str:
    """The one rule for the status of a score. Being valid takes at least one invariant that held."""
    outcomes = {claim.outcome for claim in invariants} - {"not applicable"}
    return "invalid" if "failed" in outcomes else "valid" if outcomes == {"held"} else "unchecked"


def with_those_not_run(ran: Iterable[Claim], expected: Iterable[Claim]) -> list[Claim]:
    claims = list(ran)
    done = {claim.key for claim in claims}
    return [*claims, *{claim.key: claim for claim in expected if claim.key not in done}.values()]
