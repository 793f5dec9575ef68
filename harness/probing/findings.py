"""The verdicts on a model's probes, each with Holm's correction over all the cases of its claim."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from harness.core.errors import NotApplicable
from harness.core.text import p_text
from harness.probing.analysis import Analysis
from harness.probing.options import RANDOM
from harness.probing.rivals import unseen_words
from harness.probing.splits import column_of
from harness.stats.estimates import MARGIN, Estimate, Finding, Verdict
from harness.stats.permutation import holm
from harness.stats.proportions import ALPHA

FULL, FREE = "full-prompt-final", "free-prompt-final"
Gains = Mapping[str, Estimate]
"""One case's gain over each rival, by the rival's name. The claim is that it beats them all."""


class Findings:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._design = analysis, analysis.design

    def optimism(self, interface: str, task: str, split: str) -> Finding:
        def gap(interface: str, task: str, split: str) -> Gains:
            return {split: self._analysis.difference((interface, RANDOM), (interface, split), task)}

        cases = product(self._design.interfaces, self._design.tasks, self._design.lexical_splits)
        return _among(cases, (interface, task, split), gap, f"delta_{column_of(split)}")

    def over_spelling(self, interface: str, task: str) -> Finding:
        """Whether the interface beats each rival that reads the spelling of what it has seen."""

        def gains(interface: str, task: str) -> Gains:
            return self._gains(interface, task, self._analysis.spelling_rivals(interface))

        cases = product(self._design.interfaces, self._design.tasks)
        quantity = f"the {self._unseen_words(task)} gain in macro-F1 over the best spelling rival"
        return _among(cases, (interface, task), gains, quantity)

    def over_pattern_line(self, task: str) -> Finding:
        """Whether `full` beats `free`, a lookup of the pattern, and the spelling of all its fields."""

        def gains(task: str) -> Gains:
            return self._gains(FULL, task, [FREE, "pattern", *self._analysis.spelling_rivals(FULL)])

        quantity = f"the {self._unseen_words(task)} gain in macro-F1 of `full` over its best rival"
        return _among(product(self._design.tasks), (task,), gains, quantity)

    def _gains(self, interface: str, task: str, rivals: Iterable[str]) -> Gains:
        split = self._unseen_words(task)
        return {
            rival: self._analysis.difference((interface, split), (rival, split), task) for rival in rivals
        }

    def _unseen_words(self, task: str) -> str:
        self._design.require(task=task)
        if split := unseen_words(self._design, task):
            return split
        raise NotApplicable("the data has too few words to hold any out")


def _among(
    cases: Iterable[tuple[str, ...]], case: tuple[str, ...], gains: Callable[..., Gains], quantity: str
) -> Finding:
    """The verdict on one case. The others come from the design, whichever of them pytest selects."""
    own, others = gains(*case), []
    for other in cases:
        if other != case:
            with suppress(NotApplicable):
                others.append(gains(*other))
    return corrected_gain(own, others, quantity)


def corrected_gain(own: Gains, others: Sequence[Gains], quantity: str) -> Finding:
    """Supported when every gain is shown to be above zero; else refuted when one is shown below `MARGIN`."""
    rival = min(own, key=lambda name: own[name].value)
    least = own[rival]
    if withheld := next((gain for gain in own.values() if gain.withheld), None):
        return Finding(
            verdict="inconclusive", quantity=quantity, estimate=replace(withheld, value=least.value)
        )
    above, below = (holm([test(case) for case in (own, *others)])[0] for test in (_above_zero, _below_margin))
    verdict: Verdict = "supported" if above < ALPHA else "refuted" if below < ALPHA else "inconclusive"
    tests = [f"for a gain, {p_text(above, 'Holm p')}"]
    if verdict != "supported":
        tests.append(f"for less than {MARGIN:g}, {p_text(below, 'Holm p')}")
    named = [f"that rival is {rival}"] if len(own) > 1 else []
    # The least of several gains is above a bound only if all are.
    least = replace(least, low=min(gain.low for gain in own.values()))
    note = "; ".join([*named, *tests]) + f" (cases: {1 + len(others)})"
    return Finding(verdict=verdict, quantity=quantity, estimate=least, note=note)


def _above_zero(gains: Gains) -> float:
    return max(gain.p_against(0) if gain.value > 0 else 1.0 for gain in gains.values())


def _below_margin(gains: Gains) -> float:
    """The p-value for a gain below `MARGIN`. Any rival can refute, so each test pays for their number."""
    least = min(gain.p_against(MARGIN) if gain.value < MARGIN else 1.0 for gain in gains.values())
    return min(1.0, len(gains) * least)
