"""The same words with and without their vowel marks, on the same folds and resamples."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from harness.core.errors import InputError, NotApplicable
from harness.core.records import Row
from harness.data.records import DataSet, Word
from harness.data.spelling import without_diacritics
from harness.probing.analysis import Analysis
from harness.probing.design import Design
from harness.probing.fits import REAL
from harness.probing.groups import group_keys
from harness.probing.options import RANDOM, headline_split, is_transfer
from harness.probing.splits import column_of
from harness.stats.estimates import MARGIN, Finding, cells
from harness.stats.gains import Gains, among
from harness.stats.resampled import Resampled

if TYPE_CHECKING:
    from harness.probing.evaluation import Probing

_TEXT = ("surface", "surface_dediac", "before", "after", "sentence")
_GROUP = "unvowelled_group"
_SPLIT = f"{_GROUP}-heldout"
"""Both sides are held out by the groups of the words without marks, so they have the same folds."""


class VowelMarks:
    method = (
        "The words and their sentences were probed again without vowel marks. Both versions were held out "
        "and resampled by the groups of the unvowelled words."
    )

    def __init__(self, probing: "Probing") -> None:
        self._probing, design = probing, probing.analysis.design
        self._split, self._marked, bare = versions(design)
        self._unvowelled = probing.on(bare.data, bare.axes)
        self.left_out = [
            f"The analysis of vowel marks leaves out {task}, which cannot be scored under {self._split}. "
            "Give that task its own run."
            for task in design.tasks
            if task not in bare.tasks
        ]

    def changes_the_score(self, interface: str, task: str) -> Finding:
        """Supported by a change either way; refuted when it is shown to be smaller than `MARGIN`."""

        def size(*case: str) -> Gains:
            marked, bare = self._scores(*case)
            change = marked - bare if marked.values[0] >= bare.values[0] else bare - marked
            return {"": change.estimate()}

        marked, bare = self._scores(interface, task)
        quantity = f"the {self._split} macro-F1 with vowel marks less that without"
        found = among(self._cases(), (interface, task), size, quantity, effect="change")
        change = (marked - bare).estimate()
        if found.verdict == "refuted" and max(-change.low, change.high) >= MARGIN:
            found = replace(found, verdict="inconclusive")
        return replace(found, estimate=change)

    def tables(self) -> dict[str, list[Row]]:
        return {"probing_vowel_marks": [] if self._unsound else list(self._rows())}

    def _rows(self) -> Iterator[Row]:
        for interface, task in self._cases():
            finding, (marked, bare) = self.changes_the_score(interface, task), self._scores(interface, task)
            spelt, spelt_bare = self._scores("char-ngram", task)
            yield (
                {"interface": interface, "task": task, "split": self._split}
                | {"with_marks": marked.values[0], "without_marks": bare.values[0]}
                | cells("change", finding.estimate)
                | {"rival_with_marks": spelt.values[0], "rival_without_marks": spelt_bare.values[0]}
                | cells("rival_change", (spelt - spelt_bare).estimate())
                | {"verdict": finding.verdict}
            )

    def _cases(self) -> list[tuple[str, str]]:
        marked, bare = (side.design.cases() for side in self._sides)
        return [case[:2] for case in marked if case in bare]

    def _scores(self, predictor: str, task: str) -> tuple[Resampled, Resampled]:
        marked, bare = (
            side.resample((predictor, _SPLIT), task, REAL, _GROUP)["macro_f1"] for side in self._sides
        )
        return replace(marked, withheld=self._unsound or marked.withheld), bare

    @cached_property
    def _sides(self) -> tuple[Analysis, Analysis]:
        """With marks and without. A word that the tokenizer cannot read in either leaves both."""
        bare = self._unvowelled.analysis
        marked = self._probing.on(self._marked, bare.design.axes).analysis
        return marked.without(bare.design.unknown), bare.without(marked.design.unknown)

    @cached_property
    def _unsound(self) -> str:
        """The first invariant that fails on the words without marks. The run's own check those with them."""
        failed = (claim for claim in self._unvowelled.check_all() if claim.outcome == "failed")
        return next((f"without vowel marks, {claim.name} failed" for claim in failed), "")


def versions(design: Design) -> tuple[str, DataSet[Word], Design]:
    """The split that both versions follow, the words with their marks, and the design of those without."""
    surfaces = design.keys("surface")
    marked = sum(surface != without_diacritics(surface) for surface in surfaces)
    if 2 * marked <= len(surfaces):
        raise NotApplicable(f"only {marked:,} of {len(surfaces):,} words have vowel marks, and most must")
    if not (held_out := [one for one in design.splits if one != RANDOM and not is_transfer(one)]):
        raise NotApplicable("the data has too few words to hold any out")
    split, bare = (
        headline_split(held_out),
        replace(design.data, rows=tuple(map(_without_marks, design.words))),
    )
    groups = group_keys(bare.rows, column_of(split), bare.exact_keys)
    axes = replace(design.axes, splits=(_SPLIT,), transfers={}, analyses=())
    try:
        return split, _grouped(design.data, groups), Design(_grouped(bare, groups), axes)
    except InputError as error:
        raise NotApplicable(f"without vowel marks, {error}".removesuffix(".")) from None


def _without_marks(word: Word) -> Word:
    text = {name: without_diacritics(word.fields[name]) for name in _TEXT if name in word.fields}
    return replace(word, fields={**word.fields, **text, "surface": text["surface"] or word.fields["surface"]})


def _grouped(data: DataSet[Word], groups: list[str]) -> DataSet[Word]:
    pairs = zip(data.rows, groups, strict=True)
    return replace(data, rows=tuple(replace(w, fields={**w.fields, _GROUP: group}) for w, group in pairs))
