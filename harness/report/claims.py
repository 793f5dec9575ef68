"""Claims, gathered for the page and the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator

from harness.core.claims import BROKEN, DECIDED, Claim
from harness.core.grouping import by_key
from harness.data.messages import some
from harness.report.parts import Part, score
from harness.report.tables import Cells


def by_statement(claims: Iterable[Claim], kind: str) -> dict[str, list[Claim]]:
    return by_key((claim.statement or claim.name, claim) for claim in claims if claim.kind == kind)


def tally(claims: Iterable[Claim]) -> list[tuple[str, int]]:
    """Each outcome with its count: the worst first, and last those that say nothing."""
    order = (*BROKEN, "held", *DECIDED, "unchanged", "frozen", "not frozen", "not run")
    counts = Counter(claim.outcome for claim in claims)
    return sorted(counts.items(), key=lambda pair: order.index(pair[0]) if pair[0] in order else len(order))


def undecided(cases: Iterable[Claim]) -> list[str]:
    """Why some cases of a finding have no verdict: a sentence for each reason."""
    reasons = by_key(
        (claim.detail or claim.outcome, claim.case) for claim in cases if claim.outcome not in DECIDED
    )
    return [
        f"No verdict{f' for {some(own)}' if all(own) else ''}: {reason.rstrip('.')}."
        for reason, own in reasons.items()
    ]


def estimate(claim: Claim) -> str:
    return score({"value": claim.value, "value_low": claim.low, "value_high": claim.high}, "value", "+")


def finding_rows(part: Part) -> Iterator[Cells]:
    for claim in part.claims:
        if claim.kind == "finding" and claim.outcome in DECIDED:
            yield {
                "finding": claim.statement or claim.name,
                "case": claim.case,
                "verdict": claim.outcome,
                "estimate": estimate(claim),
                "status": part.status_of(claim),
            }
