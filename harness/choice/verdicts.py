"""The rules by which an estimate becomes a verdict, or is given none."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from harness.choice.marks import Marks
from harness.choice.unanswered import Unanswered
from harness.core.errors import NotApplicable
from harness.stats.estimates import Estimate, Finding, Verdict, above_zero


class NoVerdict(NotApplicable):
    """The prompts were put, but the answers cannot decide the finding."""


class FormatFailure(NoVerdict):
    """A verdict would rest on unreadable answers. The message gives each side's share of them."""

    def __init__(self, sides: Mapping[str, Marks]) -> None:
        """`sides` are named by their variant or audit."""
        self.sides = sides
        super().__init__(f"a format failure; {_rates(sides)}")


class TooFewAnswers(NoVerdict):
    """A verdict would depend on how unanswered prompts had been answered."""

    def __init__(self, unanswered: Unanswered) -> None:
        self.unanswered = unanswered
        super().__init__(f"with {unanswered}, the missing answers could change it")


Decision = Finding | NoVerdict


def attempt(decide: Callable[[], Finding]) -> Decision:
    try:
        return decide()
    except NoVerdict as withheld:
        return withheld


def weakest(decisions: Iterable[Decision]) -> Finding:
    """One refutation refutes, and support needs every part. The part that decides is quoted."""
    rank = {"supported": 0, "inconclusive": 1, "refuted": 3}
    worst = max(
        decisions,
        key=lambda d: (2, 0) if isinstance(d, NoVerdict) else (rank[d.verdict], abs(d.estimate.value)),
    )
    if isinstance(worst, NoVerdict):
        raise worst
    return worst


def gain(
    estimate: Estimate, quantity: str, margin: float, unanswered: Unanswered, least: float = -1
) -> Finding:
    """The verdict on a gain, with a note where it is shown to be below the margin.

    `least` is the lowest gain that one question can have.
    """
    note = f"it is below the margin of {margin:g}" * (estimate.high <= margin)
    finding = replace(above_zero(estimate, quantity, margin=margin), note=note)
    at_worst = above_zero(unanswered.widen(estimate, least), quantity, margin=margin)
    return despite(unanswered, finding, at_worst.verdict)


def rare(rate: Estimate, quantity: str, margin: float, unanswered: Unanswered) -> Finding:
    """Supported when the whole interval is below the margin, refuted when it is above."""

    def verdict(found: Estimate) -> Verdict:
        return "supported" if found.high < margin else "refuted" if found.low > margin else "inconclusive"

    finding = Finding(
        verdict=verdict(rate), quantity=quantity, estimate=rate, note=f"the margin is {margin:g}"
    )
    return despite(unanswered, finding, verdict(unanswered.widen(rate, 0)))


def despite(unanswered: Unanswered, finding: Finding, at_worst: Verdict) -> Finding:
    """The finding, if it stands however the unanswered prompts had been answered, and most were answered."""
    if unanswered.count and (finding.verdict not in (at_worst, "inconclusive") or unanswered.share > 0.5):
        raise TooFewAnswers(unanswered)
    return leaving_out(finding, unanswered)


def leaving_out(finding: Finding, *unanswered: Unanswered) -> Finding:
    return noting(finding, *(f"it leaves out {lost}" for lost in unanswered if lost.count))


def noting(finding: Finding, *notes: str) -> Finding:
    """The finding, with those of the notes that it lacks."""
    return replace(finding, note="; ".join(filter(None, dict.fromkeys([*finding.note.split("; "), *notes]))))


def with_rates(finding: Finding, sides: Mapping[str, Marks]) -> Finding:
    """The finding, with each side's share of unreadable answers in its note if there are any."""
    if all(marks.readable.all() for marks in sides.values()):
        return finding
    return noting(finding, _rates(sides))


def _rates(sides: Mapping[str, Marks]) -> str:
    faint = any(marks.faint.any() for marks in sides.values())
    cut_off = any("cut off" in marks.readings for marks in sides.values())
    return (
        ("prompts with next to no probability on a label are " if faint else "unparsed answers are ")
        + ", ".join(f"{np.mean(~marks.readable):.1%} under {name}" for name, marks in sides.items())
        + " (replies were cut off: raise --max-tokens)" * cut_off
    )


def explained(withheld: Mapping[str, NoVerdict], scoring: str) -> list[str]:
    """One sentence for each reason why findings, given by name, have no verdict."""
    failures = {name: why for name, why in withheld.items() if isinstance(why, FormatFailure)}
    # Findings share the reference, whose rate is given once.
    sides: dict[str, Marks] = {}
    for failure in failures.values():
        sides |= {name: marks for name, marks in failure.sides.items() if name not in sides}
    names = defaultdict(list)
    for name, why in withheld.items():
        names[str(FormatFailure(sides) if name in failures else why)].append(name)
    return [f"No verdict on {', '.join(found)} by {scoring}: {why}." for why, found in names.items()]
