"""How many tokens a model spends on a word, and whether its probes err more on words in more tokens."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from harness.core.errors import NotApplicable
from harness.probing.analysis import Analysis
from harness.probing.intervals import FEWEST_CLUSTERS, stretch
from harness.probing.rivals import unseen_words
from harness.stats.estimates import Estimate
from harness.stats.resampled import Resampled


@dataclass(frozen=True, slots=True, kw_only=True)
class TokenErrors:
    """Error rates on held-out words of at most `cut` tokens and of more, with the classes mixed alike."""

    split: str
    cut: int
    few: float
    many: float
    excess: Estimate
    beyond_guessing: Estimate
    """The excess, less that of guesses which name each class as often as the probe does on that side.

    A probe that knows nothing errs more wherever it names a rare class more often.
    """


_KNOWN: WeakKeyDictionary[Analysis, dict[tuple[str, str], TokenErrors]] = WeakKeyDictionary()
"""Holm's correction asks for every case again with each verdict."""


def token_errors(analysis: Analysis, interface: str, task: str) -> TokenErrors:
    known = _KNOWN.setdefault(analysis, {})
    if (interface, task) not in known:
        known[interface, task] = _token_errors(analysis, interface, task)
    return known[interface, task]


def _token_errors(analysis: Analysis, interface: str, task: str) -> TokenErrors:
    design = analysis.design
    design.require(interface=interface, task=task)
    if not (split := unseen_words(design, task)):
        raise NotApplicable("the data has too few words to hold any out")
    gold, predicted = analysis.outcome(interface, task, split)
    tokens = token_counts(analysis, design.interfaces[interface].prompt)
    cut = min(np.unique(tokens[gold >= 0]), key=lambda cut: abs(np.mean(tokens[gold >= 0] <= cut) - 0.5))
    sides = np.stack([tokens <= cut, tokens > cut], axis=1) & (gold >= 0)[:, None]
    member = sides[:, :, None] & (gold[:, None] == np.arange(len(design.tasks[task].classes)))[:, None]
    if not member.any(axis=0).all(axis=0).any():
        raise NotApplicable("the words of each class all have about the same number of tokens")
    bootstrap = analysis.bootstrap(unit := analysis.unit(split))
    rows, wrong = bootstrap.sums(member), gold != predicted
    weights = rows.prod(axis=1) / rows.sum(axis=1).clip(1)  # Mantel and Haenszel's, for each class.

    def by_side(values: NDArray) -> NDArray[np.float64]:
        """(2, 1 + resamples): a mean with the classes mixed alike, as the hard one may have longer words."""
        by_class = bootstrap.sums(member * values[:, None, None]) / rows.clip(1)
        with np.errstate(invalid="ignore"):
            return (weights[:, None] * by_class).sum(axis=2).T / weights.sum(axis=1)

    groups = min(len(np.unique(bootstrap.cluster[side])) for side in sides.T)
    too_few = f"one side of the cut has {groups} values of {unit}, and an interval needs {FEWEST_CLUSTERS}"
    sizes = np.bincount(bootstrap.cluster[gold >= 0])

    def excess(few: NDArray[np.float64], many: NDArray[np.float64]) -> Estimate:
        return Resampled(
            values=many - few,
            below=0,
            above=0,
            n_clusters=int(np.count_nonzero(sizes)),
            stretch=stretch(sizes),
            withheld=too_few if groups < FEWEST_CLUSTERS else "",
            floor=-1,
        ).estimate()

    errors, lucky = by_side(wrong), by_side(weights[0][predicted] / weights[0].sum())
    return TokenErrors(
        split=split,
        cut=int(cut),
        few=float(errors[0, 0]),
        many=float(errors[1, 0]),
        excess=excess(*errors),
        beyond_guessing=excess(*(errors + lucky)),
    )


def token_counts(analysis: Analysis, prompt: str) -> NDArray[np.intp]:
    return np.array([len(example.tokens) for example in analysis.bundle.examples(prompt)])
