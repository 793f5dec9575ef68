"""Which rows are held out together, when keys are missing or spelt in several ways."""

from collections.abc import Sequence
from itertools import combinations

from scipy.cluster.hierarchy import DisjointSet

from harness.core.grouping import by_key
from harness.data.records import Word
from harness.data.spelling import may_be_one_word, skeleton

_LEXICAL = ("root", "lemma", "surface")
"""The keys of a word, from the coarsest to the finest."""
_NO_SEPARATORS = str.maketrans("", "", ".-_ ,،")
"""ك.ت.ب, ك ت ب and كتب are one root."""


def group_keys(words: Sequence[Word], column: str, exact: bool = False) -> list[str]:
    """Each row's group, named by its key. Doubt joins groups, since a word in two of them would leak.

    A row without a root joins the rows that share its lemma; one without a lemma, those that share its
    surface. In any other column, the rows without a key are grouped by surface.
    """
    columns = _LEXICAL[_LEXICAL.index(column) :] if column in _LEXICAL else (column, "surface")
    keys = zip(*(_spelt(words, name, exact) for name in columns), strict=True)
    known = [[(depth, key) for depth, key in enumerate(own) if key] for own in keys]
    groups = DisjointSet(own[0] for own in known)
    if column in _LEXICAL:
        for first, *finer in known:
            for key in filter(groups.__contains__, finer):
                groups.merge(first, key)
    names: dict[tuple[int, str], str] = {}
    for group in groups.subsets():
        depth, name = min(group)
        names |= dict.fromkeys(group, f"\t{columns[depth]} {name}" if depth else name)
    return [names[own[0]] for own in known]


def keyless(words: Sequence[Word], column: str) -> int:
    """How many rows lack the key. A root that another row gives for the same lemma is not lacking."""
    rooted = {word.key("lemma") for word in words if word.key("root")} - {""} if column == "root" else set()
    return sum(not word.key(column) and word.key("lemma") not in rooted for word in words)


def _spelt(words: Sequence[Word], column: str, exact: bool) -> list[str]:
    """The column's keys, with one spelling for all that may be the same word."""
    keys = [word.key(column) for word in words]
    if exact or column not in _LEXICAL:
        return keys
    plain = {key: key.translate(_NO_SEPARATORS) if column == "root" else key for key in set(keys) - {""}}
    alike = by_key((skeleton(letters), key) for key, letters in plain.items())
    usual: dict[str, str] = {}
    for spellings in (spellings for spellings in alike.values() if len(spellings) > 1):
        same = DisjointSet(spellings)
        for one, other in combinations(spellings, 2):
            if may_be_one_word(plain[one], plain[other]):
                same.merge(one, other)
        usual |= {key: max(group) for group in same.subsets() for key in group}
    return [usual.get(key, key) for key in keys]
