"""Paired comparisons of each variant with the reference, on the questions that both put."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from harness.choice.answers import Answers
from harness.choice.records import Response
from harness.choice.variants import OFFICIAL, REFERENCE, ROTATED, variant_named
from harness.choice.verdicts import Unanswered
from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.permutation import holm
from harness.stats.proportions import proportions

CONTROL = "question"
"""The factor that ought to matter. It is no invariance, so it is left out of their correction."""

Read = tuple[Response, int | str]
"""A response and its reading."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Contrast:
    variant: str
    reference: str
    factor: str
    new: Answers
    """The variant's answers."""
    old: Answers
    """The reference's answers to the same questions, row by row."""
    unanswered: Unanswered
    """The questions left out because either prompt was."""
    paired: Paired
    """The variant's accuracy less the reference's. An unparsed answer is not correct."""
    difference: Estimate
    """Its interval leaves out 0 exactly when `p_holm` rejects."""
    p: float
    p_holm: float

    @property
    def from_format(self) -> float:
        """The part of the difference that comes from questions with an unreadable answer on either side."""
        change = self.new.correct.astype(float) - self.old.correct
        return float(np.mean(change * ~(self.new.readable & self.old.readable)))

    def changed(self, family: int = 1) -> Estimate | None:
        """The share of questions, readable on both sides, for which another option is chosen.

        Where a file does not say how options moved, two wrong answers may differ or not, and the interval
        spans both. Its lower bound holds together with `family - 1` others.
        """
        new, old = self.new, self.old
        known, both = (new.option >= 0) & (old.option >= 0), new.readable & old.readable
        surely = np.where(known, new.option != old.option, new.correct != old.correct)
        perhaps = np.where(known, surely, ~(new.correct & old.correct))
        if not (found := proportions(new.cluster, {"least": (surely, both), "most": (perhaps, both)})):
            return None
        least, most = found["least"].estimate(family=family), found["most"].estimate()
        return Estimate(value=least.value, low=least.low, high=most.high, n_clusters=least.n_clusters)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Pairing:
    reference: str
    factor: str
    answered: list[tuple[Read, Read]]
    unanswered: Unanswered


def _pairings(audits: Sequence[Answers]) -> dict[str, _Pairing]:
    """By variant. Without `REFERENCE`, the first variant takes its place."""
    by_variant = _by_variant(
        answers for answers in audits if answers.audit not in (ROTATED.audit, OFFICIAL.audit)
    )
    plain = [name for name in by_variant if name == REFERENCE.name or variant_named(name).factor == "other"]
    if not plain:
        return {}
    reference = REFERENCE.name if REFERENCE.name in plain else plain[0]
    found = {}
    for name in by_variant:
        factor = variant_named(name).factor if reference == REFERENCE.name else "other"
        if name != reference and (pairs := _pairs(by_variant[name], by_variant[reference], factor)):
            kept = [(new, old) for new, old in pairs if "unanswered" not in (new[1], old[1])]
            lost = Unanswered(count=len(pairs) - len(kept), total=len(pairs), where=f"{name} or {reference}")
            found[name] = _Pairing(reference=reference, factor=factor, answered=kept, unanswered=lost)
    return found


def never_answered(audits: Sequence[Answers], factor: str) -> list[Unanswered]:
    """A factor's variants that have no contrast, because no question was answered on both sides."""
    if all(answers.answered.all() for answers in audits):
        return []
    return [one.unanswered for one in _pairings(audits).values() if one.factor == factor and not one.answered]


def contrasts(audits: Sequence[Answers]) -> list[Contrast]:
    """`audits` share one scoring."""
    pairings = _pairings(audits)
    sides = {
        name: [audits[0].of(side) for side in zip(*pairing.answered, strict=True)]
        for name, pairing in pairings.items()
        if pairing.answered
    }
    paired = {
        name: Paired.of(new.correct.astype(float) - old.correct, new.cluster)
        for name, (new, old) in sides.items()
    }
    p = {name: difference.p for name, difference in paired.items()}
    family = [name for name in p if pairings[name].factor != CONTROL]
    p_holm = p | dict(zip(family, holm([p[name] for name in family]), strict=True))
    return [
        Contrast(
            variant=name,
            reference=pairings[name].reference,
            factor=pairings[name].factor,
            unanswered=pairings[name].unanswered,
            new=new,
            old=old,
            paired=paired[name],
            difference=paired[name].corrected(p_holm[name]),
            p=p[name],
            p_holm=p_holm[name],
        )
        for name, (new, old) in sides.items()
    ]


def _by_variant(audits: Iterable[Answers]) -> dict[str, dict[str, Read]]:
    """By variant, then by question."""
    by_variant: dict[str, dict[str, Read]] = defaultdict(dict)
    for answers in audits:
        for response, reading in zip(answers.responses, answers.readings, strict=True):
            by_variant[response.variant][response.id] = response, reading
    return by_variant


def _pairs(new: dict[str, Read], old: dict[str, Read], factor: str) -> list[tuple[Read, Read]]:
    """The questions that test the factor: both prompts were put, and they differ."""
    return [
        (answer, old[id])
        for id, answer in new.items()
        if id in old and not _unchanged(answer[0], old[id][0], factor)
    ]


def _unchanged(new: Response, old: Response, factor: str) -> bool:
    """A file's own variants may differ outside the prompt, as in their system prompt."""
    if new.prompt:
        return factor != "other" and new.prompt == old.prompt
    return (
        factor == "spelling"
        and bool(new.question)
        and (new.question, new.options) == (old.question, old.options)
    )
