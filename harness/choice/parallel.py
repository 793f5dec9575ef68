"""Paired differences between the values of a --by column that clusters span, such as two dialects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, cycle, islice

from harness.choice.answers import Answers
from harness.choice.contrasts import Contrast, answered_sides, corrected
from harness.choice.variants import OPTIONS_ONLY
from harness.choice.verdicts import Unanswered
from harness.core.grouping import by_key

_ALL_PAIRS = 8
"""Values. With more, each is compared with the first alone."""
Cells = dict[tuple[str, str], list[int]]
"""The rows of one value's answers, by cluster and variant."""


@dataclass(frozen=True, slots=True)
class Parallel:
    """One value against another, on the clusters that have both."""

    column: str
    value: str
    reference: str
    unanswered: Unanswered
    contrast: Contrast | None
    """None where no cluster was answered on both sides."""


def parallels(answers: Answers, by: Sequence[str]) -> list[Parallel]:
    """Every comparison in one audit, corrected together. The reference is the value that comes first."""
    found = [one for column in dict.fromkeys(by) for one in _of_column(answers, column)]
    family = corrected([one.contrast for one in found if one.contrast])
    return [replace(one, contrast=one.contrast and family[one.contrast]) for one in found]


def _of_column(answers: Answers, column: str) -> Iterator[Parallel]:
    shown = [
        (value, response, row)
        for row, response in enumerate(answers.responses)
        if (value := response.column(column)) and response.variant != OPTIONS_ONLY.name
    ]
    # Like is paired with like, unless the file's variants are the values themselves.
    alike = len({(r.variant, value) for value, r, _ in shown}) > len({r.variant for _, r, _ in shown})
    cells = by_key((value, ((r.stated_unit, r.variant * alike), row)) for value, r, row in shown)
    values = {value: by_key(own) for value, own in cells.items()}
    spanned = by_key((cell, value) for value, own in values.items() for cell in own).values()
    shared = {value for own in spanned if len(own) > 1 for value in own}
    names = [value for value in values if value in shared]
    for reference, value in islice(combinations(names, 2), len(names) - 1 if names[_ALL_PAIRS:] else None):
        if pairs := list(_pairs(values[value], values[reference])):
            sides, lost = answered_sides(answers, pairs, f"{column} {value} or {reference}", "pairs")
            titles = f"{column} {value}", f"{column} {reference}"
            contrast = Contrast.between(*sides, titles, "parallel", lost) if sides else None
            yield Parallel(column, value, reference, lost, contrast)


def _pairs(news: Cells, olds: Cells) -> Iterator[tuple[int, int]]:
    """Where one side of a cluster has fewer answers, they are used again."""
    for cell, new in news.items():
        if old := olds.get(cell):
            yield from islice(zip(cycle(new), cycle(old)), max(len(new), len(old)))
