"""The verdicts on a model's probes, each with Holm's correction over all the cases of its claim."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from harness.core.errors import NotApplicable
from harness.core.records import Row
from harness.probing.analysis import Analysis
from harness.probing.options import PATTERN, RANDOM, ROOT
from harness.probing.rivals import unseen_words
from harness.probing.splits import column_of
from harness.probing.token_counts import token_errors
from harness.stats.estimates import Finding, cells
from harness.stats.gains import Gains, among

FULL, FREE = "full-prompt-final", "free-prompt-final"


class Conclusion(NamedTuple):
    """One case of one finding."""

    finding: str
    interface: str
    task: str
    split: str

    def __str__(self) -> str:
        return f"{self.finding} ({', '.join(self[1:])})"


class Findings:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._design = analysis, analysis.design

    def optimism(self, interface: str, task: str, split: str) -> Finding:
        def gap(interface: str, task: str, split: str) -> Gains:
            return {split: self._analysis.difference((interface, RANDOM), (interface, split), task)}

        cases = product(self._design.interfaces, self._design.tasks, self._design.lexical_splits)
        return among(cases, (interface, task, split), gap, f"delta_{column_of(split)}")

    def over_spelling(self, interface: str, task: str) -> Finding:
        """Whether the interface beats each rival that reads the spelling of what it has seen."""

        def gains(interface: str, task: str) -> Gains:
            return self.gains_over_spelling(interface, task, self._unseen_words(task))

        cases = product(self._design.interfaces, self._design.tasks)
        quantity = f"the {self._unseen_words(task)} gain in macro-F1 over the best spelling rival"
        return among(cases, (interface, task), gains, quantity)

    def over_pattern_line(self, task: str) -> Finding:
        """Whether `full` beats `free`, a lookup of the pattern, and the spelling of all its fields."""

        def gains(task: str) -> Gains:
            return self.gains_over_spelling(FULL, task, self._unseen_words(task), FREE, "pattern")

        quantity = f"the {self._unseen_words(task)} gain in macro-F1 of `full` over its best rival"
        return among(product(self._design.tasks), (task,), gains, quantity)

    def errors_follow_tokens(self, interface: str, task: str) -> Finding:
        """Whether held-out words in more tokens are misclassified more often than others of their class."""

        def excess(interface: str, task: str) -> Gains:
            return {"fewer tokens": token_errors(self._analysis, interface, task).excess}

        def beyond_guessing(interface: str, task: str) -> Gains:
            return {"guessing": token_errors(self._analysis, interface, task).beyond_guessing}

        own = token_errors(self._analysis, interface, task)
        quantity = f"the {own.split} excess of errors on words of {own.cut + 1} tokens or more"
        cases = list(product(self._design.interfaces, self._design.tasks))
        found, beyond = (among(cases, (interface, task), one, quantity) for one in (excess, beyond_guessing))
        if found.verdict != "supported" or beyond.verdict == "supported":
            return found
        note = f"the probe may only guess other classes for those words: beyond that, it is {beyond.estimate}"
        return replace(found, verdict="inconclusive", note=f"{note}; {beyond.note}")

    def under_transfer(self, interface: str, task: str, split: str) -> Finding:
        cases = product(self._design.interfaces, self._design.tasks, self._design.axes.transfers)
        quantity = f"the {split} gain in macro-F1 over the best spelling rival"
        return among(cases, (interface, task, split), self.gains_over_spelling, quantity)

    def pattern_of_unseen_roots(self, interface: str) -> Finding:
        cases = product(self._design.interfaces, [PATTERN], [ROOT])
        quantity = f"the {ROOT} gain in macro-F1 over the best spelling rival"
        return among(cases, (interface, PATTERN, ROOT), self.gains_over_spelling, quantity)

    def gains_over_spelling(self, interface: str, task: str, split: str, *others: str) -> Gains:
        """The gain over each of the interface's spelling rivals, and over any other predictors."""
        return {
            rival: self._analysis.difference((interface, split), (rival, split), task)
            for rival in (*others, *self._analysis.spelling_rivals(interface, task))
        }

    def every(self) -> dict[Conclusion, Finding]:
        """The findings on this model's probes that the run asks for and the data supports."""
        design, found = self._design, {}
        for interface, task, split in design.cases():
            asked: dict[str, Callable[[], Finding]] = {}
            if split in design.lexical_splits:
                asked["optimism"] = partial(self.optimism, interface, task, split)
            if split == unseen_words(design, task):
                asked["spelling"] = partial(self.over_spelling, interface, task)
                asked["tokens"] = partial(self.errors_follow_tokens, interface, task)
                if interface == FULL:
                    asked["full-prompt"] = partial(self.over_pattern_line, task)
            if split in design.axes.transfers:
                asked["transfer"] = partial(self.under_transfer, interface, task, split)
            if (task, split) == (PATTERN, ROOT) and "root-and-pattern" in design.axes.analyses:
                asked["pattern"] = partial(self.pattern_of_unseen_roots, interface)
            for name, decide in asked.items():
                with suppress(NotApplicable):
                    found[Conclusion(name, interface, task, split)] = decide()
        return found

    def _unseen_words(self, task: str) -> str:
        self._design.require(task=task)
        if split := unseen_words(self._design, task):
            return split
        raise NotApplicable("the data has too few words to hold any out")


def rival_cells(gains: Gains, finding: Finding) -> Row:
    """A table's cells for a finding against rivals: the best of them, the gain over it, and the verdict."""
    rival = min(gains, key=lambda name: gains[name].value)
    return {"rival": rival} | cells("gain", finding.estimate) | {"verdict": finding.verdict}
