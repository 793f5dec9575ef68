"""The rules by which an estimate becomes a verdict, or is given none."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from harness.choice.answers import Answers
from harness.core.errors import NotApplicable
from harness.core.grouping import by_key
from harness.stats.estimates import Estimate, Finding, Verdict, above_zero


@dataclass(frozen=True, slots=True, kw_only=True)
class Unanswered:
    """What a finding leaves out because prompts went unanswered."""

    count: int
    total: int
    where: str
    unit: str = "questions"

    @classmethod
    def among(cls, answers: Answers, label: int = 0) -> "Unanswered":
        """Of the questions that have this label, those with an unanswered prompt."""
        asked = answers.first & answers.offered[:, label]
        lost = asked & (answers.per_question(~answers.answered) > 0)
        return cls(count=int(np.sum(lost)), total=int(np.sum(asked)), where=answers.audit)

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


class NoVerdict(NotApplicable):
    """The prompts were put, but the answers cannot decide the finding."""

    def __init__(self, why: str, *, settled: bool = True) -> None:
        """It is `settled` unless more questions could give a verdict."""
        super().__init__(why)
        self.settled = settled


class FormatFailure(NoVerdict):
    """A verdict would rest on unreadable answers. The message gives each side's share of them."""

    def __init__(self, sides: Mapping[str, Answers]) -> None:
        """`sides` are named by their variant or audit."""
        self.sides = sides
        super().__init__(f"a format failure; {_rates(sides)}")


class TooFewAnswers(NoVerdict):
    """A verdict would depend on how unanswered prompts had been answered."""

    def __init__(self, unanswered: Unanswered) -> None:
        super().__init__(
            f"with {unanswered}, the missing answers could change it", settled=unanswered.share > 0.5
        )


Decision = Finding | NoVerdict


def attempt(decide: Callable[[], Finding]) -> Decision:
    try:
        return decide()
    except NoVerdict as withheld:
        return withheld


def weakest(decisions: Iterable[Decision]) -> Finding:
    """The part that decides a finding: one refutation refutes, and support needs every part."""
    rank, parts = {"supported": 0, "inconclusive": 1, "refuted": 3}, list(decisions)
    worst = max(
        parts,
        key=lambda d: (2, 0) if isinstance(d, NoVerdict) else (rank[d.verdict], abs(d.estimate.value)),
    )
    refuted = any(isinstance(d, Finding) and d.verdict == "refuted" and d.settled for d in parts)
    settled = refuted or all(part.settled for part in parts)
    if isinstance(worst, NoVerdict):
        worst.settled = settled
        raise worst
    return replace(worst, provisional=not settled)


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
    """The verdict on a rate: supported if its interval is below the margin, refuted if above."""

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


def with_rates(finding: Finding, sides: Mapping[str, Answers]) -> Finding:
    """The finding, with each side's share of unreadable answers in its note if there are any."""
    if all(answers.readable.all() for answers in sides.values()):
        return finding
    return noting(finding, _rates(sides))


def _rates(sides: Mapping[str, Answers]) -> str:
    faint = any(answers.faint.any() for answers in sides.values())
    cut_off = any("cut off" in answers.readings for answers in sides.values())
    return (
        ("prompts with next to no probability on a label are " if faint else "unparsed answers are ")
        + ", ".join(f"{np.mean(~answers.readable):.1%} under {name}" for name, answers in sides.items())
        + " (replies were cut off: raise --max-tokens)" * cut_off
    )


def explained(decisions: Mapping[str, Decision], scoring: str) -> list[str]:
    """One sentence for each reason why findings, given by name, have no verdict."""
    withheld = {name: why for name, why in decisions.items() if isinstance(why, NoVerdict)}
    failures = {name: why for name, why in withheld.items() if isinstance(why, FormatFailure)}
    # Findings share the reference, whose rate is given once.
    sides: dict[str, Answers] = {}
    for failure in failures.values():
        sides |= {name: answers for name, answers in failure.sides.items() if name not in sides}
    names = by_key((str(FormatFailure(sides) if n in failures else why), n) for n, why in withheld.items())
    return [f"No verdict on {', '.join(found)} by {scoring}: {why}." for why, found in names.items()]
