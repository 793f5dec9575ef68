"""What a comparison hands to the terminal and the results folder, and the reasons why one cannot pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.core.claims import Claim, Pair, status_from
from harness.core.records import Row


@dataclass(frozen=True, slots=True, kw_only=True)
class Fault:
    why: str
    scoring: str = ""
    """Set when it spoils only the scores of text, or of likelihoods."""
    status: str = "invalid"
    """Of the scores that it spoils: "unchecked" where an invariant did not run."""
    drop_stands: bool = False
    """Whether a drop that is shown in spite of it is still a drop."""


def of_invariants(invariants: Sequence[Claim], side: str) -> Iterator[Fault]:
    """One for each invariant that keeps that side's own scores from being valid."""
    if status_from(invariants) == "valid":
        return
    unsound = {
        claim.name: claim for claim in invariants[::-1] if claim.outcome not in ("held", "not applicable")
    }
    for claim in reversed(unsound.values()):
        what = {"failed": "fails", "error": "met an error"}.get(claim.outcome, "did not run")
        yield Fault(
            why=f"{claim.name} {what} for {side}. {claim.detail}".strip(),
            scoring=claim.scoring,
            status=status_from([claim]),
            drop_stands=claim.scoring == "text",  # An unreadable answer is a wrong one.
        )
    if not unsound:
        yield Fault(why=f"No invariant was checked for {side}.", status="unchecked")


@dataclass(frozen=True, slots=True)
class GateVerdict:
    verdict: str
    exit_status: int
    max_drop: float
    questions_needed: int | None
    reason: str
    questions_used: int | None = None
    """The items that were asked until it was decided; else those that the headline rests on."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ComparisonRecord:
    """A finished comparison. `record.json` holds its fields, but for the tables."""

    model: str
    data: str
    baseline: str
    of: str
    """The kind of evaluation."""
    limit: int | None
    gate: GateVerdict | None
    mismatches: list[str]
    invalid: list[Fault]
    notes: list[str]
    records: dict[str, Row]
    """The measurement records of `base` and `new`."""
    tables: dict[str, list[Row]]

    @property
    def pair(self) -> Pair:
        return Pair(self.model, self.data, self.of)

    @property
    def invariants(self) -> list[Claim]:
        """Its faults as invariants. It has checked those of both models, so its status is its own."""
        outcomes = {"unchecked": "not run", "invalid": "failed"}
        faults = (("", "held"), *((fault.scoring, outcomes[fault.status]) for fault in self.invalid))
        return [Claim(kind="invariant", name="", scoring=scoring, outcome=how) for scoring, how in faults]
