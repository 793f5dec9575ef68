"""Checks of the folds against the data's columns, with none of the code that made them."""

from collections import Counter, defaultdict
from itertools import combinations

from harness.data.spelling import comparable, without_diacritics
from harness.probing.design import Design
from harness.probing.options import RANDOM
from harness.probing.splits import column_of
from harness.probing.transfers import DEVELOPMENT


def rows_to_test(design: Design, split: str) -> set[int]:
    """All rows; or under a transfer, those with the value that it is tested on."""
    if transfer := design.axes.transfers.get(split):
        return _having(design, transfer.column, transfer.target)
    return set(range(len(design.words)))


def misplaced(design: Design, split: str) -> list[str]:
    """A transfer's rows that are in two parts, or are learnt from although they lack the source's value."""
    (fold,), transfer = design.splits[split], design.axes.transfers[split]
    source, values = _having(design, transfer.column, transfer.source), design.keys(transfer.column)
    own = set() if fold.refits else {row for row, one in enumerate(values) if one.casefold() in DEVELOPMENT}
    uses = Counter(row for rows in fold.parts.values() for row in rows.tolist())
    found = [
        f"row {design.words[row].id} is in {part}, but its {transfer.column} is {values[row]!r}"
        for part, allowed in (("train", source), ("development", own or source))
        for row in fold.parts[part].tolist()
        if row not in allowed
    ]
    return found + [f"row {design.words[row].id} is in {n} parts" for row, n in uses.items() if n > 1]


def _having(design: Design, column: str, value: str) -> set[int]:
    values, value = list(map(comparable, design.keys(column))), comparable(value)
    spelt = str if value in values else str.casefold
    return {row for row, own in enumerate(values) if spelt(own) == spelt(value)}


def shared_keys(design: Design, split: str) -> list[str]:
    """The keys that are in two parts of one fold."""
    column = "row" if split == RANDOM else column_of(split)  # Under the random split, a row is its own key.
    keys = [""] * len(design.words) if split == RANDOM else design.keys(column)
    keys = [key or f"id {word.id}" for key, word in zip(keys, design.words, strict=True)]
    found = []
    for number, fold in enumerate(design.splits[split]):
        held = {part: {keys[row] for row in rows} for part, rows in fold.parts.items()}
        for one, other in combinations(held, 2):
            if shared := held[one] & held[other]:
                found.append(
                    f"fold {number}: {one} and {other} share {len(shared)} {column} keys (first: "
                    f"{min(shared)!r})"
                )
    return found


def leaks(design: Design, split: str) -> list[str]:
    """Rows tested apart from their own surface for want of a key, or from their key's vowelled spelling.

    Such words are in two folds although no two keys are equal.
    """
    column = column_of(split)
    if column not in ("surface", "lemma", "root") or design.data.exact_keys:
        return []
    keys, surfaces, folds = design.keys(column), design.keys("surface"), design.fold_of(split).tolist()
    by_surface, by_letters = defaultdict(set), defaultdict(set)
    for key, surface, fold in zip(keys, surfaces, folds, strict=True):
        by_surface[surface].add(fold)
        by_letters[without_diacritics(key)].add(fold)
    found = []
    for word, key, surface in zip(design.words, keys, surfaces, strict=True):
        if key and key == without_diacritics(key) and len(by_letters[key]) > 1:
            found.append(
                f"row {word.id}: the {column} {key!r} is tested apart from a vowelled spelling of it"
            )
        elif not (key or word.key("lemma")) and len(by_surface[surface]) > 1:
            found.append(f"row {word.id} has no {column}, and is tested apart from another {surface!r}")
    return found
