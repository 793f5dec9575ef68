"""Words that are in two folds although no two keys are equal. No code is shared with the grouping."""

from collections import defaultdict

from harness.data.spelling import without_diacritics
from harness.probing.design import Design
from harness.probing.splits import column_of


def leaks(design: Design, split: str) -> list[str]:
    """Rows tested apart from their own surface for want of a key, or from their key's vowelled spelling."""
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
