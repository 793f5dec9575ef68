"""Whether the order of the models survives a change of one factor, such as the wording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from harness.compare.ranking.standing import NO_GAPS, Gaps, Lead, Measured, Standing, lead
from harness.core.grouping import by_key
from harness.data.messages import counted
from harness.stats.estimates import MARGIN, Finding, Verdict
from harness.stats.permutation import holm
from harness.stats.proportions import ALPHA

HOLDS, REVERSED, GONE, NOT_SHOWN = "holds", "reversed", "gone", "not shown"
_AS_RANKED = ""


@dataclass(frozen=True, slots=True)
class Retest:
    """One difference of the ranking, under another value of a factor."""

    under: str
    lead: Lead
    outcome: str


@dataclass(frozen=True, slots=True)
class Survival:
    finding: Finding
    """Its note is the sentence for the summary."""
    retests: Sequence[Retest]


def survival(
    standing: Standing,
    factor: str,
    others: Mapping[str, Mapping[str, Measured]],
    cluster: NDArray[np.intp],
    gaps: Mapping[str, Gaps] | None = None,
) -> Survival | None:
    """The verdict on `others`: the models' scores under each other value. None if no two models have one.

    Supported when every model is shown ahead of each one below it, as ranked and under every other value.
    All must hold, so that needs no further correction. Refuted when, with Holm's correction, two models are
    shown in both orders, or a lead is shown to have fallen to next to nothing. A tie is neither.
    `gaps` has the failed requests under each value. Either verdict must hold whatever they would have said.
    """
    retest = partial(lead, cluster=cluster, error_share=standing.error_share)
    again = [
        (under, one, found)
        for under, scores in others.items()
        for one in standing.leads
        if (found := retest(one.model, one.other, scores, gaps=(gaps or {}).get(under, NO_GAPS)))
    ]
    if not again:
        return None
    tests = [*((_AS_RANKED, one) for one in standing.leads), *((under, found) for under, _, found in again)]
    fallen = [_p_gone(one, found) for _, one, found in again]
    adjusted = holm([*(one.p for _, one in tests), *fallen])
    shown = [(under, one) for (under, one), p in zip(tests, adjusted, strict=False) if p < ALPHA]
    ahead = by_key(((one.model, one.other), under) for under, one in shown if one.estimate.value > 0)
    ahead = {(one.model, one.other): [_AS_RANKED] for one in standing.leads if one.shown} | ahead
    retests = []
    for place, (under, one, found) in enumerate(again):
        p_holm, p_gone = adjusted[len(standing.leads) + place], adjusted[len(tests) + place]
        if found.estimate.value < 0 and p_holm < ALPHA and (one.model, one.other) in ahead:
            outcome = REVERSED
        elif found.estimate.value > 0 and found.p < ALPHA:
            outcome = HOLDS if one.shown else NOT_SHOWN
        else:
            outcome = GONE if p_gone < ALPHA else NOT_SHOWN
        retests.append(Retest(under, replace(found, p_holm=p_holm), outcome))
    verdict, weakest, sentence = _decided(standing, factor, list(others), retests, ahead)
    quantity = f"{weakest.lead.model}'s score less {weakest.lead.other}'s under {weakest.under}"
    return Survival(
        Finding(verdict=verdict, quantity=quantity, estimate=weakest.lead.estimate, note=sentence), retests
    )


def _p_gone(ranked: Lead, again: Lead) -> float:
    """The p-value for a lead that was shown, and is now below both the margin and the least that it was."""
    bound = min(MARGIN, ranked.least.low)
    return again.most.p_against(bound) if ranked.shown and again.most.value < bound else 1.0


def _decided(
    standing: Standing,
    factor: str,
    values: Sequence[str],
    retests: Sequence[Retest],
    ahead: Mapping[tuple[str, str], Sequence[str]],
) -> tuple[Verdict, Retest, str]:
    """The verdict, the retest that is least in favour of the order, and a sentence."""
    worst_first = (REVERSED, GONE, NOT_SHOWN, HOLDS)
    weakest = min(retests, key=lambda one: (worst_first.index(one.outcome), one.lead.estimate.value))
    model, other, failed = (
        weakest.lead.model,
        weakest.lead.other,
        f"The order does not survive another {factor}",
    )
    if weakest.outcome == REVERSED:
        where = f" under {under}" if (under := ahead[model, other][0]) else ""
        return (
            "refuted",
            weakest,
            f"{failed}: {model} is ahead of {other}{where}, but behind under {weakest.under}.",
        )
    if weakest.outcome == GONE:
        return "refuted", weakest, f"{failed}: {model}'s lead over {other} is gone under {weakest.under}."
    held = by_key(((one.lead.model, one.lead.other), one) for one in retests if one.outcome == HOLDS)
    n_held = sum(len(own) == len(values) for own in held.values())
    n_shown, tried = sum(one.shown for one in standing.leads), ", ".join(values)
    if n_held == len(standing.leads):
        return "supported", weakest, f"The order survives another {factor}: every lead holds under {tried}."
    why = "no model is shown to be ahead"
    if n_shown:
        verb = "is" if n_held == 1 else "are"
        why = f"of {counted(n_shown, 'lead')}, {n_held} {verb} shown again under {tried}"
        why += ", and the other models cannot be told apart" * (n_shown < len(standing.leads))
    if doubtful := dict.fromkeys(one.under for one in retests if one.lead.rests_on_gaps):
        why += f". Missing answers under {', '.join(doubtful)} could decide it"
    return "inconclusive", weakest, f"The order is not shown to survive another {factor}: {why}."
