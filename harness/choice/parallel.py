"""Paired differences between the values of a --by column that clusters span, such as two dialects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, cycle, islice

from harness.choice.answers import Answers
from harness.choice.contrasts import CONTROL, Answer, Contrast
from harness.choice.variants import variant_named
from harness.choice.verdicts import Unanswered
from harness.core.grouping import by_key
from harness.stats.permutation import holm

_ALL_PAIRS = 8
"""Values. With more, each is compared with the first alone."""
Cells = dict[tuple[str, str], list[Answer]]
"""One value's answers, by cluster and variant."""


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
    tested = [one.contrast for one in found if one.contrast]
    p_holm = dict(zip(tested, holm([contrast.paired.p for contrast in tested]), strict=True))
    return [
        replace(one, contrast=one.contrast and replace(one.contrast, p_holm=p_holm[one.contrast]))
        for one in found
    ]


def _of_column(answers: Answers, column: str) -> Iterator[Parallel]:
    read = zip(answers.responses, answers.readings, strict=True)
    shown = [one for one in read if one[0].column(column) and variant_named(one[0].variant).factor != CONTROL]
    # Like is paired with like, unless the file's variants are the values themselves.
    alike = len({(r.variant, r.column(column)) for r, _ in shown}) > len({r.variant for r, _ in shown})
    values = {
        value: by_key(((one[0].stated_unit, one[0].variant * alike), one) for one in own)
        for value, own in by_key((one[0].column(column), one) for one in shown).items()
    }
    spanned = by_key((cell, value) for value, cells in values.items() for cell in cells).values()
    shared = {value for own in spanned if len(own) > 1 for value in own}
    names = [value for value in values if value in shared]
    for reference, value in islice(combinations(names, 2), len(names) - 1 if names[_ALL_PAIRS:] else None):
        if pairs := list(_pairs(values[value], values[reference])):
            yield _compared(answers, column, value, reference, pairs)


def _pairs(news: Cells, olds: Cells) -> Iterator[tuple[Answer, Answer]]:
    """Where one side of a cluster has fewer answers, they are used again."""
    for cell, new in news.items():
        if old := olds.get(cell):
            yield from islice(zip(cycle(new), cycle(old)), max(len(new), len(old)))


def _compared(
    answers: Answers, column: str, value: str, reference: str, pairs: list[tuple[Answer, Answer]]
) -> Parallel:
    kept = [(new, old) for new, old in pairs if "unanswered" not in (new[1], old[1])]
    where = f"{column} {value} or {reference}"
    lost = Unanswered(count=len(pairs) - len(kept), total=len(pairs), where=where, unit="pairs")
    if not kept:
        return Parallel(column, value, reference, lost, None)
    new, old = map(answers.of, zip(*kept, strict=True))
    paired = new.less(old)
    contrast = Contrast(
        variant=f"{column} {value}",
        reference=f"{column} {reference}",
        factor="parallel",
        answered=kept,
        unanswered=lost,
        new=new,
        old=old,
        paired=paired,
        p_holm=paired.p,
    )
    return Parallel(column, value, reference, lost, contrast)
