"""Paired comparisons of each variant with the reference, on the questions that both put."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from harness.choice.marks import Marks, codes
from harness.choice.variants import OFFICIAL, REFERENCE, ROTATED, variant_named
from harness.stats.permutation import holm, paired_p
from harness.stats.shares import Share, shares

Outcomes = dict[str, dict[str, tuple[bool, bool]]]
"""By variant, then question id: whether the answer is correct, and whether it is parsed."""

CONTROL = "question"
"""The factor that ought to matter. It is no invariance, so it is left out of their correction."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Contrast:
    variant: str
    reference: str
    factor: str
    difference: Share
    """The variant's accuracy less the reference's. An unparsed answer is not correct."""
    gained: int
    lost: int
    unparsed: float
    """The share of the answers compared, on both sides."""
    p: float
    p_holm: float


def contrasts(audits: Iterable[Marks]) -> list[Contrast]:
    """`audits` share one scoring. Without `REFERENCE`, the first variant takes its place."""
    outcomes: Outcomes = defaultdict(dict)
    unit = {}
    for marks in audits:
        if marks.audit not in (ROTATED.audit, OFFICIAL.audit):
            marked = zip(marks.correct.tolist(), marks.parsed.tolist(), strict=True)
            for response, outcome, answered in zip(marks.responses, marked, marks.answered, strict=True):
                if answered:
                    outcomes[response.variant][response.id] = outcome
                    unit[response.id] = response.unit
    plain = [name for name in outcomes if name == REFERENCE.name or variant_named(name).factor == "other"]
    if not plain:
        return []
    reference = REFERENCE.name if REFERENCE.name in plain else plain[0]
    found = [
        _contrast(name, reference, outcomes, unit)
        for name in outcomes
        if name != reference and outcomes[name].keys() & outcomes[reference].keys()
    ]
    adjusted = iter(holm([contrast.p for contrast in found if contrast.factor != CONTROL]))
    return [c if c.factor == CONTROL else replace(c, p_holm=next(adjusted)) for c in found]


def _contrast(name: str, reference: str, outcomes: Outcomes, unit: dict[str, str]) -> Contrast:
    both = [id for id in outcomes[name] if id in outcomes[reference]]
    sides = np.array([[outcomes[side][id] for id in both] for side in (name, reference)], int)
    (new, old), parsed = sides[:, :, 0], sides[:, :, 1]
    clusters = codes([unit[id] for id in both])
    p = paired_p(new, old, clusters)
    return Contrast(
        variant=name,
        reference=reference,
        factor=variant_named(name).factor if reference == REFERENCE.name else "other",
        difference=shares(clusters, {name: (new - old, np.ones(len(both), bool))})[name],
        gained=int(np.sum(new > old)),
        lost=int(np.sum(new < old)),
        unparsed=float(1 - parsed.mean()),
        p=p,
        p_holm=p,
    )
