"""What erasing a feature does to the pairs' margins, and whether that shows that the model uses it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.core.text import p_text
from harness.data.erasures import Erased, Erasure
from harness.data.minimal_pairs import MinimalPair
from harness.pairs.analysis import Values
from harness.pairs.design import Design
from harness.stats.estimates import Estimate, Finding
from harness.stats.means import clustered_mean
from harness.stats.permutation import holm
from harness.stats.proportions import ALPHA

PLAIN, ERASED, CONTROL = "plain", "erased", "control"
LEAST_FALL = 0.05
"""The share of the plain margins' size that a fall must exceed. Any edit moves a state's norm, and so every
margin a little, whether or not the model reads what was removed."""
NOT_UNUSED = "that does not show it to be unused, since other tokens or a non-linear code can carry it"


@dataclass(frozen=True)
class Effect:
    """One feature's erasures, with their results."""

    design: Design
    results: Sequence[Erased]
    """One for each of `design.all()`."""
    plain: Mapping[str, Sequence[float]]
    """The two log-probabilities of each pair without erasure, by its id."""

    def result(self, erasure: Erasure) -> Erased:
        return next(
            found for one, found in zip(self.design.all(), self.results, strict=True) if one is erasure
        )

    @cached_property
    def pairs(self) -> list[MinimalPair]:
        return [pair for fold in self.design.erased for pair in fold.tested]

    @cached_property
    def margins(self) -> dict[str, Values]:
        """By condition, the margin of each of `pairs`."""
        folds = {ERASED: self.design.erased, CONTROL: self.design.control}
        changed = {name: np.concatenate([self._under(fold) for fold in own]) for name, own in folds.items()}
        return {PLAIN: self.plain_margins(self.pairs), **changed}

    def plain_margins(self, pairs: Sequence[MinimalPair]) -> Values:
        return _margins([self.plain[pair.id] for pair in pairs])

    def mean(self, values: Values, pairs: Sequence[MinimalPair]) -> Estimate:
        """The mean of a value that each of these pairs has, with its interval over lemmas."""
        return clustered_mean(values, [self.design.group_of[pair] for pair in pairs])

    def fall(self, below: str, condition: str = ERASED) -> Estimate:
        """The mean margin under one condition, less that under another."""
        return self.mean(self.margins[below] - self.margins[condition], self.pairs)

    def by_layer(self) -> dict[int, tuple[Sequence[MinimalPair], Values]]:
        """For each first layer, the sample of pairs and their margins."""
        if not self.design.by_layer:
            return {}
        sample, place = self.design.by_layer[0].tested, {pair.id: row for row, pair in enumerate(self.pairs)}
        whole = self.margins[ERASED][[place[pair.id] for pair in sample]]
        return {0: (sample, whole)} | {
            one.first_layer: (sample, self._under(one)) for one in self.design.by_layer
        }

    @property
    def least_fall(self) -> float:
        return LEAST_FALL * float(np.abs(self.margins[PLAIN]).mean())

    @cached_property
    def p(self) -> float:
        """The p-value for a fall beyond `least_fall`, both from the plain margin and from the control's."""
        falls = self.fall(PLAIN), self.fall(CONTROL)
        return max(fall.p_against(self.least_fall) if fall.value > self.least_fall else 1.0 for fall in falls)

    def _under(self, erasure: Erasure) -> Values:
        return _margins(self.result(erasure).logprobs)


def use_of(feature: str, effects: Mapping[str, Effect]) -> Finding:
    """Supported or inconclusive, and never refuted: no fall is no evidence that a feature is unused."""
    effect = effects[feature]
    p = dict(zip(effects, holm([one.p for one in effects.values()]), strict=True))[feature]
    note = f"for a fall of more than {effect.least_fall:.3f}, {p_text(p, 'Holm p')} (cases: {len(effects)})"
    found = Finding(
        verdict="supported",
        quantity="the fall in the log-probability margin beyond the control's",
        estimate=effect.fall(CONTROL),
        note=note,
    )
    if p < ALPHA:
        return found
    return replace(found, verdict="inconclusive", note=f"{note}. No such fall is shown; {NOT_UNUSED}")


def _margins(logprobs: Sequence[Sequence[float]]) -> Values:
    return np.array([good - bad for good, bad in logprobs])
