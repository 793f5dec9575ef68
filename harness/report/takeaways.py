"""The takeaways of any evaluation: its kind's own, and those of users' claims."""

from collections.abc import Iterator

from harness.core.grouping import by_key
from harness.data.messages import some
from harness.report.parts import Part
from harness.report.presentation import Takeaway, Weight, presentation_of


def takeaways_of(part: Part) -> list[Takeaway]:
    """All that an evaluation found, the weightiest first. What failed its checks has found nothing."""
    presentation = presentation_of(part.record["kind"])
    own = [one for make in presentation.takeaways or [_headlines] for one in make(part)]
    if left := dict.fromkeys(c.name for c in part.claims if (c.kind, c.outcome) == ("invariant", "not run")):
        advice = "Select the invariants too: without them, no score is valid."
        own.insert(
            0, Takeaway(f"Invariants that did not run: {some(left, 3)}.", Weight.DECISIVE, advice=advice)
        )
    own += _of_own_claims(part, {one.finding for one in own})
    return sorted((one for one in own if part.status_of(one) != "invalid"), key=lambda one: one.weight)


def _headlines(part: Part) -> Iterator[Takeaway]:
    """What a kind with no takeaways of its own has to say."""
    return (Takeaway(one.sentence) for one in presentation_of(part.record["kind"]).headlines(part))


def _of_own_claims(part: Part, told: set[str]) -> Iterator[Takeaway]:
    """A suite's own finding is quoted with its verdict, unless its kind has words for it."""
    untold = ((claim.name, claim) for claim in part.decided if not (claim.shipped or claim.name in told))
    for name, cases in by_key(untold).items():
        verdict = next(v for v in ("refuted", "inconclusive", "supported") if v in {c.outcome for c in cases})
        some_cases = [claim.case for claim in cases if claim.outcome == verdict]
        where = f" for {some(some_cases, 3)}" if len(some_cases) < len(cases) else ""
        text = f"{verdict.capitalize()}{where}: “{cases[0].statement or name}”"
        yield Takeaway(text, Weight.ASKED_FOR, name)
