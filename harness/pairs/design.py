"""Which erasers are fitted on which pairs, and which pairs are scored under them."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from harness.core.errors import NotApplicable
from harness.core.grouping import by_key
from harness.data.erasures import Erasure
from harness.data.minimal_pairs import MinimalPair
from harness.data.sampling import sample_rows
from harness.pairs.lemmas import lemma_groups

SEED = 0
N_FOLDS = 2
MOST_FITTED = 256
"""The controllers that an eraser is fitted on. Their states are in memory together."""
MOST_BY_LAYER = 64
"""The pairs that are scored again from each layer on."""
FEWEST_LEMMAS = 10
_IDENTITY_PAIRS = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Design:
    """The erasures of one feature. Each pair is tested in one fold, by erasers fitted on the others."""

    erased: list[Erasure]
    control: list[Erasure]
    identity: Erasure
    by_layer: list[Erasure]
    """The first fold again, on a sample of its pairs, from later layers on."""
    group_of: Mapping[MinimalPair, str]
    """What each pair is held out and resampled with."""

    def all(self) -> list[Erasure]:
        return [self.identity, *self.erased, *self.control, *self.by_layer]


def design(pairs: Sequence[MinimalPair], later_layers: Sequence[int]) -> Design:
    """The design for one feature's pairs, all of which have a controller and its value."""
    group_of = lemma_groups(pairs)
    if (count := len(set(group_of.values()))) < FEWEST_LEMMAS:
        unsure = " that are sure to differ; give every pair a `lemma`" * any(not pair.lemma for pair in pairs)
        raise NotApplicable(f"erasure needs {FEWEST_LEMMAS} lemmas, and its pairs have {count}{unsure}")
    fold_of = _dealt(group_of, N_FOLDS, "folds")
    erased, control = [], []
    for fold in range(N_FOLDS):
        others = {(pair.good, pair.controller): pair for pair in pairs if fold_of[pair] != fold}
        fitted_on = tuple(sample_rows(list(others.values()), MOST_FITTED))
        values = sorted({pair.controller_value for pair in fitted_on})
        if len(values) < 2:
            raise NotApplicable(f"on half of the lemmas, every controller has the value {values[0]}")
        labels = tuple(values.index(pair.controller_value) for pair in fitted_on)
        tested = tuple(pair for pair in pairs if fold_of[pair] == fold)
        erased.append(Erasure(fitted_on=fitted_on, labels=labels, tested=tested))
        drawn = _dealt({pair: pair.cluster for pair in fitted_on}, len(values), f"control {fold}")
        control.append(replace(erased[-1], labels=tuple(drawn[pair] for pair in fitted_on)))
    sample = tuple(sample_rows(erased[0].tested, MOST_BY_LAYER))
    return Design(
        erased=erased,
        control=control,
        identity=Erasure(tested=tuple(sample_rows(pairs, _IDENTITY_PAIRS))),
        by_layer=[replace(erased[0], tested=sample, first_layer=layer) for layer in later_layers],
        group_of=group_of,
    )


def _dealt(group_of: Mapping[MinimalPair, str], n_parts: int, purpose: str) -> dict[MinimalPair, int]:
    """Each pair's part. Groups are dealt in a seeded order within each value, so parts do not tell it."""
    values = by_key((group, pair.controller_value) for pair, group in group_of.items())
    draw = random.Random(f"{SEED} {purpose}").random
    order = sorted(
        (Counter(own).most_common(1)[0][0], draw(), group) for group, own in sorted(values.items())
    )
    part_of = {group: place % n_parts for place, (_, _, group) in enumerate(order)}
    return {pair: part_of[group] for pair, group in group_of.items()}
