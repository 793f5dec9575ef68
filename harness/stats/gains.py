"""The verdict on a claim that a score beats every one of its rivals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from harness.core.errors import NotApplicable
from harness.core.text import p_text
from harness.stats.estimates import MARGIN, Estimate, Finding, Verdict
from harness.stats.permutation import holm
from harness.stats.proportions import ALPHA

Gains = Mapping[str, Estimate]
"""One case's gain over each rival, by the rival's name. The claim is that it beats them all."""


def among(
    cases: Iterable[tuple[str, ...]],
    case: tuple[str, ...],
    gains: Callable[..., Gains],
    quantity: str,
    *,
    beyond: float = 0,
    effect: str = "gain",
) -> Finding:
    """The verdict on one of a claim's cases, with Holm's correction over all those that have `gains`."""
    own, others = gains(*case), []
    for other in cases:
        if other != case:
            with suppress(NotApplicable):
                others.append(gains(*other))
    return corrected_gain(own, others, quantity, beyond=beyond, effect=effect)


def corrected_gain(
    own: Gains, others: Sequence[Gains], quantity: str, *, beyond: float = 0, effect: str = "gain"
) -> Finding:
    """Supported when every gain is shown above `beyond`; else refuted when one is shown below `MARGIN`."""
    rival = min(own, key=lambda name: own[name].value)
    least = own[rival]
    if withheld := next((gain for gain in own.values() if gain.withheld), None):
        estimate = replace(withheld, value=least.value)
        return Finding(verdict="inconclusive", quantity=quantity, estimate=estimate, rests_on=rival)
    above = holm([_above(one, beyond) for one in (own, *others)])[0]
    below = holm([_below_margin(one) for one in (own, *others)])[0]
    verdict: Verdict = "supported" if above < ALPHA else "refuted" if below < ALPHA else "inconclusive"
    tests = [f"for a {effect}{f' of over {beyond:g}' * bool(beyond)}, {p_text(above, 'Holm p')}"]
    if verdict != "supported":
        tests.append(f"for less than {MARGIN:g}, {p_text(below, 'Holm p')}")
    deciding = _deciding(own, verdict, beyond)
    named = [f"that rival is {rival}"] if len(own) > 1 else []
    if deciding != rival:
        named = [f"the deciding rival is {deciding}, with {own[deciding]}"]
    # The least of several gains is above a bound only if all are, and below one if any is.
    least = replace(least, low=min(g.low for g in own.values()), high=min(g.high for g in own.values()))
    note = "; ".join([*named, *tests]) + f" (cases: {1 + len(others)})"
    return Finding(verdict=verdict, quantity=quantity, estimate=least, note=note, rests_on=deciding)


def _deciding(gains: Gains, verdict: Verdict, beyond: float) -> str:
    """The rival that refutes the claim, or is least shown to be beaten. The best is not always that one."""
    best_first = sorted(gains, key=lambda name: gains[name].value)
    if verdict == "refuted":
        return min(best_first, key=lambda name: _below_margin({name: gains[name]}))
    if verdict == "inconclusive":
        return max(best_first, key=lambda name: _above({name: gains[name]}, beyond))
    return best_first[0]


def _above(gains: Gains, bound: float) -> float:
    return max(gain.p_against(bound) if gain.value > bound else 1.0 for gain in gains.values())


def _below_margin(gains: Gains) -> float:
    """The p-value for a gain below `MARGIN`. Any rival can refute, so each test pays for their number."""
    least = min(gain.p_against(MARGIN) if gain.value < MARGIN else 1.0 for gain in gains.values())
    return min(1.0, len(gains) * least)
