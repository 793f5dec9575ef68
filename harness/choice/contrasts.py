"""Paired comparisons of each variant with the reference, on the questions that both put."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.choice.answers import Answers
from harness.choice.records import Response
from harness.choice.variants import OFFICIAL, ON_REQUEST, OPTIONS_ONLY, REFERENCE, ROTATED, variant_named
from harness.choice.verdicts import Unanswered
from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.permutation import holm

CONTROL = OPTIONS_ONLY.factor
"""The factor that ought to matter. It is no invariance, so it is left out of their correction."""

Pairs = list[tuple[int, int]]
"""Rows of some answers: one under a variant, and one under the reference."""
_COMPARED_APART = {variant.audit for variant in (ROTATED, OFFICIAL, *ON_REQUEST)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Contrast:
    variant: str
    reference: str
    factor: str
    new: Answers
    old: Answers
    """The variant's answers, and the reference's to the same questions, row by row."""
    unanswered: Unanswered
    """The questions left out because either prompt was."""
    paired: Paired
    """The variant's accuracy less the reference's. An unparsed answer is not correct."""
    p_holm: float

    @classmethod
    def between(
        cls, new: Answers, old: Answers, names: tuple[str, str], factor: str, unanswered: Unanswered
    ) -> "Contrast":
        """A contrast that is not yet corrected for others. `names` are the variant's and the reference's."""
        paired = new.less(old)
        return cls(
            variant=names[0],
            reference=names[1],
            factor=factor,
            new=new,
            old=old,
            unanswered=unanswered,
            paired=paired,
            p_holm=paired.p,
        )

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


class _Pairing(NamedTuple):
    names: tuple[str, str]
    factor: str
    sides: tuple[Answers, Answers] | None
    unanswered: Unanswered


def contrasts(audits: Sequence[Answers]) -> list[Contrast]:
    """A contrast for each variant that has one, corrected together. `audits` share one scoring."""
    found = [
        Contrast.between(*one.sides, one.names, one.factor, one.unanswered)
        for one in _pairings(audits)
        if one.sides
    ]
    family = corrected([contrast for contrast in found if contrast.factor != CONTROL])
    return [family.get(contrast, contrast) for contrast in found]


def corrected(family: Sequence[Contrast]) -> dict[Contrast, Contrast]:
    """For each contrast, the same with Holm's correction over all of them."""
    adjusted = holm([contrast.paired.p for contrast in family])
    return {one: replace(one, p_holm=p) for one, p in zip(family, adjusted, strict=True)}


def answered_sides(
    answers: Answers, pairs: Pairs, where: str, unit: str = "questions"
) -> tuple[tuple[Answers, Answers] | None, Unanswered]:
    """The two sides of the pairs whose prompts were both answered, if any were; and those that were not."""
    rows = np.array(pairs)
    kept = rows[answers.answered[rows].all(axis=1)]
    lost = Unanswered(count=len(rows) - len(kept), total=len(rows), where=where, unit=unit)
    new, old = kept.T.tolist()
    return (answers.at(new), answers.at(old)) if new else None, lost


def never_answered(audits: Sequence[Answers], factor: str) -> list[Unanswered]:
    """A factor's variants that have no contrast, because no question was answered on both sides."""
    if all(answers.answered.all() for answers in audits):
        return []
    return [one.unanswered for one in _pairings(audits) if one.factor == factor and not one.sides]


def _pairings(audits: Sequence[Answers]) -> Iterator[_Pairing]:
    """Each variant beside the reference, where both prompts were put and differ.

    Without `REFERENCE`, the first variant takes its place.
    """
    if not (audits := [answers for answers in audits if answers.audit not in _COMPARED_APART]):
        return
    answers = Answers.joined(audits)
    responses = answers.responses
    variants: dict[str, dict[str, int]] = defaultdict(dict)
    for row, response in enumerate(responses):
        variants[response.variant][response.trial] = row
    others = (name for name in variants if variant_named(name).factor == "other")
    if (reference := REFERENCE.name if REFERENCE.name in variants else next(others, None)) is None:
        return
    olds = variants.pop(reference)
    for name, news in variants.items():
        factor = variant_named(name).factor if reference == REFERENCE.name else "other"
        both = [(new, olds[trial]) for trial, new in news.items() if trial in olds]
        if pairs := [
            (new, old) for new, old in both if not _unchanged(responses[new], responses[old], factor)
        ]:
            yield _Pairing(
                (name, reference), factor, *answered_sides(answers, pairs, f"{name} or {reference}")
            )


def _unchanged(new: Response, old: Response, factor: str) -> bool:
    """Whether a variant left the prompt as it was. A file's own may differ elsewhere, as in `system`."""
    if new.prompt:
        return factor != "other" and new.prompt == old.prompt
    return (
        factor == "spelling"
        and bool(new.question)
        and (new.question, new.options) == (old.question, old.options)
    )
