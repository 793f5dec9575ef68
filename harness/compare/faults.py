"""Reasons why a comparison cannot pass, whatever its numbers are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.core.claims import Claim, status_from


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
