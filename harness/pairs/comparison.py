"""Two models on the same minimal pairs: their paired differences, and each one's scores for ranking."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from harness.compare.differences import Compared, Difference, Outcomes
from harness.compare.ranking.scores import ItemScores, Score, fingerprint
from harness.compare.records import Fault
from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.core.records import Row
from harness.data.cells import column_name
from harness.data.messages import counted
from harness.data.minimal_pairs import MinimalPair
from harness.pairs.evaluation import MinimalPairs
from harness.pairs.options import ALL
from harness.pairs.record import MASKED, SUMMED


def compare_pairs(base: MinimalPairs, new: MinimalPairs, by: Sequence[str]) -> Compared:
    """The differences on the pairs that both scored."""
    place = {pair.id: row for row, pair in enumerate(base.analysis.pairs)}
    ours = [row for row, pair in enumerate(new.analysis.pairs) if pair.id in place]
    if not ours:
        raise InputError(f"There is nothing to compare: no pair of {new.data} is scored by both models.")
    pairs = [new.analysis.pairs[row] for row in ours]
    theirs = [place[pair.id] for pair in pairs]
    outcomes = Outcomes(
        base=base.analysis.right[theirs] > 0,
        new=new.analysis.right[ours] > 0,
        item=np.arange(len(pairs)),
        cluster=new.analysis.cluster[ours],
    )
    name, has_directions = {"paradigm": ALL}, any(pair.direction for pair in pairs)

    def difference(paradigm: str, direction: str, rows: list[int]) -> Difference:
        if not has_directions:
            return outcomes[rows].difference({"paradigm": paradigm})
        balance = new.analysis.weights(np.array(ours)[rows])
        return outcomes[rows].difference({"paradigm": paradigm, "direction": direction}, balance)

    headline, *details = (difference(*group, rows) for group, rows in _groups(pairs).items())

    def flip(row: int) -> Row:
        pair, (good, bad) = pairs[row], pairs[row].forms
        chosen = {"base_answer": outcomes.base[row], "new_answer": outcomes.new[row]}
        answers = {side: good if is_right else bad for side, is_right in chosen.items()}
        return {"id": pair.id, "text": pair.good, "under": pair.paradigm, "answer": good, **answers}

    slices = [
        row
        for column in map(column_name, by)
        if any(values := [pair.extra.get(column, "") for pair in pairs])
        for row in outcomes.slices(name, column, values)
    ]
    mismatches = []
    if base.is_masked != new.is_masked:
        mismatches.append(f"The baseline is scored by {_method(base)}, and the new model by {_method(new)}.")
    if lost := len(place) - len(pairs):
        mismatches.append(f"The new model cannot score {counted(lost, 'pair')} that the baseline does.")
    same = np.array_equal(base.analysis.logprobs[theirs], new.analysis.logprobs[ours])
    return Compared(
        headlines=[headline],
        details=details,
        tables={"compare_slices": slices, "compare_flips": list(outcomes.flips(name, flip))},
        mismatches=mismatches,
        unfit=[Fault(why=f"{mismatch} That could hide a drop.") for mismatch in mismatches],
        identical=same,
        copied=same,
    )


def _groups(pairs: Sequence[MinimalPair]) -> dict[tuple[str, str], list[int]]:
    """The rows by paradigm and direction: all, each direction, each paradigm, and each direction in one.

    A group with the same rows as an earlier one is left out.
    """
    groups = by_key(
        (group, row)
        for row, pair in enumerate(pairs)
        for group in dict.fromkeys(product((ALL, pair.paradigm), ("", pair.direction)))
    )
    first: dict[tuple[int, ...], tuple[str, str]] = {}
    for group in sorted(groups, key=lambda group: (group[0] != ALL, group)):
        first.setdefault(tuple(groups[group]), group)
    return {group: groups[group] for group in first.values()}


def scores_of(found: MinimalPairs) -> ItemScores:
    pairs, is_balanced = found.analysis.pairs, any(pair.direction for pair in found.rows().rows)
    return ItemScores(
        items=[pair.id for pair in pairs],
        clusters=[pair.cluster for pair in pairs],
        scores=[Score(values=found.analysis.right.tolist())],
        content={"sentences": [fingerprint(pair.good, pair.bad) for pair in pairs]},
        metric="balanced_accuracy" if is_balanced else "accuracy",
        strata=found.analysis.directions if is_balanced else (),
        method=_method(found),
        basis={"directions": "stated" if is_balanced else "none"},
    )


def _method(found: MinimalPairs) -> str:
    return MASKED if found.is_masked else SUMMED
