"""Paired comparisons of each variant with the reference, on the questions that both put."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.choice.answers import Answers
from harness.choice.records import Response
from harness.choice.variants import OFFICIAL, ON_REQUEST, REFERENCE, ROTATED, variant_named
from harness.choice.verdicts import Unanswered
from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.permutation import holm

CONTROL = "question"
"""The factor that ought to matter. It is no invariance, so it is left out of their correction."""

Answer = tuple[Response, int | str]
"""A response and its reading."""


@dataclass(frozen=True, kw_only=True, eq=False)
class _Pairing:
    variant: str
    reference: str
    factor: str
    answered: list[tuple[Answer, Answer]]
    unanswered: Unanswered
    """The questions left out because either prompt was."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Contrast(_Pairing):
    new: Answers
    old: Answers
    """The variant's answers, and the reference's to the same questions, row by row."""
    paired: Paired
    """The variant's accuracy less the reference's. An unparsed answer is not correct."""
    p_holm: float

    @cached_property
    def difference(self) -> Estimate:
        """The difference in accuracy. Its interval leaves out 0 exactly when `p_holm` rejects."""
        return self.paired.corrected(self.p_holm)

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
        if not (found := new.proportions({"least": (surely, both), "most": (perhaps, both)})):
            return None
        least, most = found["least"].estimate(family=family), found["most"].estimate()
        return Estimate(value=least.value, low=least.low, high=most.high, n_clusters=least.n_clusters)


def contrasts(audits: Sequence[Answers]) -> list[Contrast]:
    """A contrast for each variant that has one, corrected together. `audits` share one scoring."""
    found = []
    for pairing in _pairings(audits):
        if pairing.answered:
            new, old = map(audits[0].of, zip(*pairing.answered, strict=True))
            paired = new.less(old)
            found.append(Contrast(**vars(pairing), new=new, old=old, paired=paired, p_holm=paired.p))
    family = [contrast for contrast in found if contrast.factor != CONTROL]
    p_holm = dict(zip(family, holm([contrast.paired.p for contrast in family]), strict=True))
    return [replace(contrast, p_holm=p_holm.get(contrast, contrast.p_holm)) for contrast in found]


def never_answered(audits: Sequence[Answers], factor: str) -> list[Unanswered]:
    """A factor's variants that have no contrast, because no question was answered on both sides."""
    if all(answers.answered.all() for answers in audits):
        return []
    return [one.unanswered for one in _pairings(audits) if one.factor == factor and not one.answered]


def _pairings(audits: Sequence[Answers]) -> Iterator[_Pairing]:
    """Each variant beside the reference, where both prompts were put and differ.

    Without `REFERENCE`, the first variant takes its place.
    """
    variants: dict[str, dict[str, Answer]] = defaultdict(dict)
    for answers in audits:
        if answers.audit not in {variant.audit for variant in (ROTATED, OFFICIAL, *ON_REQUEST)}:
            for response, reading in zip(answers.responses, answers.readings, strict=True):
                variants[response.variant][response.trial] = response, reading
    others = (name for name in variants if variant_named(name).factor == "other")
    if (reference := REFERENCE.name if REFERENCE.name in variants else next(others, None)) is None:
        return
    olds = variants.pop(reference)
    for name, news in variants.items():
        factor = variant_named(name).factor if reference == REFERENCE.name else "other"
        both = [(new, olds[id]) for id, new in news.items() if id in olds]
        if pairs := [(new, old) for new, old in both if not _unchanged(new[0], old[0], factor)]:
            kept = [(new, old) for new, old in pairs if "unanswered" not in (new[1], old[1])]
            lost = Unanswered(count=len(pairs) - len(kept), total=len(pairs), where=f"{name} or {reference}")
            yield _Pairing(variant=name, reference=reference, factor=factor, answered=kept, unanswered=lost)


def _unchanged(new: Response, old: Response, factor: str) -> bool:
    """Whether a variant left the prompt as it was. A file's own may differ elsewhere, as in `system`."""
    if new.prompt:
        return factor != "other" and new.prompt == old.prompt
    return (
        factor == "spelling"
        and bool(new.question)
        and (new.question, new.options) == (old.question, old.options)
    )
