"""Minimal pairs from a treebank: an agreeing word is swapped for another attested form of its lemma."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypedDict

from harness.core.errors import InputError
from harness.data import limits
from harness.data.formats.conllu import Sentence, Token, read_sentences
from harness.data.messages import counted, some
from harness.data.pairs.arabic_agreement import as_spelt, is_arabic_treebank, why_acceptable
from harness.data.pairs.links import NOUN_ADJECTIVE, VERB_SUBJECT, Link, links_in
from harness.data.spelling import skeleton, without_diacritics
from harness.data.tables import check_file

_FEATURES = {
    "Gender": ("gender", {"Masc": "masc", "Fem": "fem", "Neut": "neut", "Com": "com"}),
    "Number": ("number", {"Sing": "sg", "Plur": "pl", "Dual": "du"}),
    "Definite": ("definiteness", {"Def": "def", "Ind": "ind"}),
}
"""By its name in UD: our name for a feature, and for its values in the order in which swaps are tried."""

Features = frozenset[tuple[str, str]]


class BuiltPair(TypedDict):
    """One row of a pairs file."""

    id: str
    sentence_good: str
    sentence_bad: str
    paradigm: str
    feature: str
    value_good: str
    value_bad: str
    controller: str
    controller_start: int
    controller_value: str
    lemma: str
    distractor: bool | None
    """None where a noun in between lacks the feature, and no other is known to be one."""


@dataclass(frozen=True, slots=True)
class Built:
    """The pairs that a treebank gives."""

    rows: list[BuiltPair]
    account: list[str]
    """Sentences on what was kept and left out."""


class _NoPair(Exception):
    """Says why a link gives no pair."""


class _Forms:
    """The attested forms of each lemma."""

    def __init__(self, words: list[Token], *, arabic: bool) -> None:
        vowelled = sum(word.form != without_diacritics(word.form) for word in words)
        self._by_spelling = arabic and 2 * vowelled < len(words)
        self._counts: dict[tuple[str, str, Features], Counter[str]] = defaultdict(Counter)
        self._labels: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
        for word in words:
            if word.upos in ("ADJ", "VERB") and word.lemma != "_" and "Typo" not in word.features:
                form = word.form.lower()
                self._counts[self._key(word, word.features)][form] += 1
                self._labels[_lemma(word), skeleton(form)].update(word.features.items())

    def other(self, word: Token, feature: str, value: str) -> str | None:
        """The commonest form that differs in this value alone, and is never spelt as the old value's is."""
        for form, _ in self._counts[self._key(word, word.features | {feature: value})].most_common():
            labels = self._labels[_lemma(word), skeleton(form)]
            if not any(name == feature and word.features[feature] in own.split(",") for name, own in labels):
                return form.capitalize() if word.form[0].isupper() else form
        return None

    def _key(self, word: Token, features: dict[str, str]) -> tuple[str, str, Features]:
        shown = as_spelt(word.upos, features) if self._by_spelling else features
        return _lemma(word), word.upos, frozenset(shown.items())


def build_pairs(path: Path, encoding: str, first: int | None = None) -> Built:
    """A treebank's pairs; with `first`, only that many. Each link gives at most one for each feature."""
    check_file(path)
    sentences = list(read_sentences(path, encoding))
    words = [word for sentence in sentences for word in sentence.words()]
    arabic, left_out = is_arabic_treebank(words), Counter[str]()
    rows, size = [], 0
    for row in islice(_pairs(sentences, _Forms(words, arabic=arabic), left_out, arabic=arabic), first):
        rows.append(row)
        size += 2 * len(row["sentence_good"].encode())
        limits.BYTES.check(size, f"The pairs of {path}")
    kept = Counter(row["paradigm"] for row in rows)
    account = [f"Built {counted(len(rows), 'pair')}{': ' * bool(rows)}{_listed(kept)}."]
    account += [f"Left out: {_listed(left_out)}."] * bool(left_out)
    if not rows:
        raise InputError(
            f"{path}: {' '.join(account)} Pairs need lemmas, the relations amod or nsubj, and the features "
            "Gender, Number or Definite, in a treebank large enough to attest several forms of a lemma."
        )
    if unknown := sum(row["distractor"] is None for row in rows):
        account.append(
            f"`distractor` is left empty in {counted(unknown, 'pair')}, where the treebank does not give "
            "the feature of a noun in between."
        )
    if all(unit.space and len(unit.words) == 1 for sentence in sentences for unit in sentence.written):
        account.append(
            "Warning: the treebank does not say how its text was written (it has no multiword tokens and no "
            "SpaceAfter=No), so clitics and punctuation stand detached, as in no real text. Use a release "
            "that has them, with `# text` lines."
        )
    if not arabic:
        account.append(
            "Only Arabic has rules of its own for optional agreement. Read a sample, to check that the bad "
            "sentences are wrong in this language."
        )
    return Built(rows, account)


def _listed(counts: Counter[str]) -> str:
    return some((f"{name} ({count:,})" for name, count in counts.most_common()), 30)


def _pairs(
    sentences: list[Sentence], forms: _Forms, left_out: Counter[str], *, arabic: bool
) -> Iterator[BuiltPair]:
    seen = set()
    for sentence in sentences:
        contexts = list(sentence.contexts())
        for link in links_in(sentence):
            for feature, (_, values) in _FEATURES.items():
                if link.target.features.get(feature) not in values:
                    continue
                try:
                    form, value = _swap(link, feature, forms, arabic=arabic)
                    row = _row(sentence.id, contexts, link, feature, form, value)
                    if (texts := (row["sentence_good"], row["sentence_bad"])) in seen:
                        raise _NoPair("a repeat")
                except _NoPair as reason:
                    left_out[str(reason)] += 1
                else:
                    seen.add(texts)
                    yield row


def _swap(link: Link, feature: str, forms: _Forms, *, arabic: bool) -> tuple[str, str]:
    """The form that makes the sentence wrong, and its value of the feature."""
    controller, target = link.controller, link.target
    own = target.features[feature]
    if link.dependents(controller, "conj", "nummod"):
        raise _NoPair("a controller that is coordinated or counted")
    if link.construction != NOUN_ADJECTIVE and (
        feature == "Definite"
        or "3" not in target.features.get("Person", "3")
        or any(word.upos == "AUX" for word in link.dependents(target, "aux"))
    ):
        raise _NoPair("a verb that need not agree with the noun")
    # An Arabic verb is singular before any subject, and the Prague treebank gives nouns no gender.
    if arabic and (link.construction, feature) == (VERB_SUBJECT, "Number"):
        expected = "Sing"
    else:
        expected = controller.features.get(feature, own if arabic or feature == "Definite" else "")
    if expected != own:
        raise _NoPair("labels that do not agree")
    reason = "no other attested form"
    for value in _FEATURES[feature][1]:
        if value != own and (form := forms.other(target, feature, value)):
            reason = why_acceptable(link, feature, form, target.features | {feature: value}) if arabic else ""
            if not reason:
                return form, value
    raise _NoPair(reason)


def _row(
    name: str, contexts: list[tuple[str, str]], link: Link, feature: str, form: str, value: str
) -> BuiltPair:
    controller, target = link.controller, link.target
    (before, after), (opening, rest) = contexts[target.number - 1], contexts[controller.number - 1]
    good = before + target.form + after
    if good != opening + controller.form + rest or after[:1].isalpha():
        raise _NoPair("a word that is fused with the next")
    ours, values = _FEATURES[feature]
    own = values[target.features[feature]]
    between = {word.features.get(feature) for word in link.between() if word.upos in ("NOUN", "PROPN")}
    return BuiltPair(
        id=f"{name}:{target.number}:{controller.number}:{ours}",
        sentence_good=good,
        sentence_bad=before + form + after,
        paradigm=f"{link.construction}-{ours}",
        feature=ours,
        value_good=own,
        value_bad=values[value],
        controller=controller.form,
        controller_start=len(opening),
        controller_value=values.get(controller.features.get(feature, ""), own),
        lemma=_lemma(controller) if controller.lemma != "_" else "",
        distractor=True if value in between else None if None in between else False,
    )


def _lemma(word: Token) -> str:
    return unicodedata.normalize("NFC", word.lemma)
