"""Answers by letter beside answers by the likelihood of each option's text, on the same questions."""

from collections.abc import Sequence

import numpy as np

from harness.choice.answers import Answers
from harness.choice.contrasts import Contrast, corrected
from harness.choice.variants import AS_ASKED, CLOZE, LEADERBOARD, OFFICIAL, REFERENCE
from harness.choice.verdicts import TooFewAnswers, Unanswered
from harness.core.errors import NotApplicable
from harness.data.questions.references import references
from harness.data.spelling import comparable

SUMMED, NORMALIZED = "cloze", "cloze per character"


def cloze_contrasts(letters: Sequence[Answers], likelihoods: Sequence[Answers]) -> list[Contrast]:
    """Cloze, summed and normalized, against the plainest prompt with letters. The two are corrected together.

    A question with an option such as "all of the above" makes no sense without its list, and is left out.
    """
    if not (cloze := next((one for one in likelihoods if one.audit == CLOZE.audit), None)):
        raise NotApplicable("there is no cloze audit")
    asked = [
        (variant.name, answers.where(own))
        for variant in (AS_ASKED, REFERENCE, LEADERBOARD, OFFICIAL)
        for answers in letters
        if (own := np.array([response.variant == variant.name for response in answers.responses])).any()
    ]
    if not asked:
        raise NotApplicable("no question was also asked with letters: add --audit=as-asked")
    name, old = min(asked, key=lambda one: bool(one[1].why_no_evidence))
    row = {r.id: i for i, r in enumerate(cloze.responses) if not references(list(map(comparable, r.options)))}
    both = np.array([response.id in row for response in old.responses])
    if not both.any():
        raise NotApplicable("no question suits both letters and cloze")
    kept = both & old.answered & [r.id in row and cloze.answered[row[r.id]] for r in old.responses]
    lost = Unanswered(count=int(np.sum(both & ~kept)), total=int(both.sum()), where=f"cloze or {name}")
    if not kept.any():
        raise TooFewAnswers(lost)
    old = old.where(kept)
    rows = [row[response.id] for response in old.responses]
    found = [
        Contrast.between(new.at(rows), old, (variant, name), CLOZE.factor, lost)
        for variant, new in {SUMMED: cloze, NORMALIZED: cloze.normalized}.items()
    ]
    return list(corrected(found).values())
