"""Which pairs may have forms of one noun as their controllers, and so must be held out together.

An eraser that was fitted on "man" alone takes part of that noun for the singular, and misses "men".
"""

import re
import unicodedata
from collections.abc import Collection, Sequence

from harness.data.minimal_pairs import MinimalPair, words_of
from harness.data.spelling import folded

_UNSTEADY = re.compile(r"^(?:[اءؤئلوي]|[بفك](?=ال)|[אהוי]|\w\w?['’](?=\w\w))+")
"""What some forms of a noun begin with and others lack: an article, or a weak letter as in ولد and أولاد."""
_CLITICS = "بفكבכלמש"
_SUPPLETIVE = {"نساء": "مراه", "نسوه": "مراه", "נשים": "אישה", "אנשים": "איש"}
"""Common plurals with another first letter than their singular's."""


def lemma_groups(pairs: Sequence[MinimalPair]) -> dict[MinimalPair, str]:
    """Each pair's group: its lemma, or without one, all controllers with its first steady letter.

    Spelling cannot tell a noun's forms, but nearly all keep that letter, and too large a group leaks nothing.
    """
    if all(pair.lemma for pair in pairs):
        return {pair: pair.cluster for pair in pairs}
    from scipy.cluster.hierarchy import DisjointSet

    nouns = {pair: _noun(pair) for pair in pairs}
    known = set(nouns.values())
    initials = {pair: _initials(noun, known) for pair, noun in nouns.items()}
    doubtful = {letter for pair in pairs if not pair.lemma for letter in initials[pair]}
    keys = {
        pair: [f"lemma {pair.cluster}"] * bool(pair.lemma) + sorted(initials[pair] & doubtful)
        for pair in pairs
    }
    groups = DisjointSet(key for own in keys.values() for key in own)
    for first, *others in keys.values():
        for key in others:
            groups.merge(first, key)
    return {pair: min(groups.subset(own[0])) for pair, own in keys.items()}


def _noun(pair: MinimalPair) -> str:
    """The controller's last word, which leaves out a determiner, with no accent or vowel mark."""
    word = ["", *words_of(folded(pair.good[slice(*pair.controllers()[0])]))][-1]
    return "".join(
        letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter)
    )


def _initials(noun: str, known: Collection[str]) -> set[str]:
    """Its first steady letter; and if it may be a clitic before another controller, that one's too."""
    for plural, singular in _SUPPLETIVE.items():
        noun = singular if noun.endswith(plural) else noun
    may_be_joined = len(noun) > 3 and noun[0] in _CLITICS and noun[1:] in known
    return {_UNSTEADY.sub("", form)[:1] for form in (noun, noun[may_be_joined:])}
