"""Root and pattern: the pattern of words with unseen roots, and whether words of one root lie together."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler, normalize

from harness.core.errors import NotApplicable
from harness.core.records import Row
from harness.data.spelling import skeleton
from harness.data.words.reading import NO_ROOT
from harness.probing import intervals
from harness.probing.analysis import Analysis
from harness.probing.design import Design
from harness.probing.findings import Findings, rival_cells
from harness.probing.further.held_out import scored
from harness.probing.giveaways import WORD_AND_CONTEXT
from harness.probing.options import PATTERN, ROOT
from harness.probing.rivals import LONGEST
from harness.probing.splits import N_FOLDS, SEED, Rows
from harness.stats.estimates import Finding, cells
from harness.stats.gains import Gains, among
from harness.stats.resampled import Resampled

MOST_WORDS = 4000
"""Every word is compared with every other, so a larger vocabulary is sampled, by whole roots."""
METHOD = (
    "For each distinct word that had a relative, we asked whether its nearest word of another lemma and "
    "pattern had the same root, by the cosine of standardized states. The layer was chosen on the other four "
    "fifths of the roots. The rivals were the cosines of tf-idf counts of letters, of their n-grams and of "
    "their ordered pairs."
)
_TIE = 1e-6


def _pairs(word: str) -> list[str]:
    """Every two letters in their order, however far apart, as the letters of a root are."""
    return list(map("".join, combinations(word, 2)))


_SPELLING = {
    "char-count": partial(TfidfVectorizer, analyzer="char"),
    "char-ngram": partial(TfidfVectorizer, analyzer="char_wb", ngram_range=(1, LONGEST)),
    "char-pairs": partial(TfidfVectorizer, analyzer=lambda word: [*word, *_pairs(word[:40])]),
}


class Patterns:
    """The pattern task on words of unseen roots."""

    method = "The pattern task also had a rival that read each letter's place in the word."

    def __init__(self, analysis: Analysis) -> None:
        analysis.design.require(task=PATTERN, split=ROOT)
        self._analysis, self.over_spelling = analysis, Findings(analysis).pattern_of_unseen_roots

    def tables(self) -> dict[str, list[Row]]:
        cases = (case for case in self._analysis.design.cases() if case[1:] == (PATTERN, ROOT))
        rows = [scored(self._analysis, case, self.over_spelling(case.interface)) for case in cases]
        return {"probing_patterns": rows}


class Vocabulary:
    """One row for each distinct word with a root, and which words may be each other's nearest."""

    def __init__(self, design: Design) -> None:
        if not any(design.keys("lemma")) and not any(design.keys("pattern")):
            raise NotApplicable("the data has no lemma and no pattern, to tell a root's words apart by")
        first: dict[str, int] = {}
        for row, word in enumerate(design.words):
            if word.key("root") not in {"", *NO_ROOT} and row not in design.unknown:
                first.setdefault(skeleton(word.key("surface")), row)
        if not first:
            raise NotApplicable("the data has no root")
        rows = np.array(list(first.values()))
        names, root = np.unique(np.array(design.groups("root"))[rows], return_inverse=True)
        root = np.random.default_rng(SEED).permutation(len(names))[root]
        kept = np.sort(np.argsort(root, kind="stable")[:MOST_WORDS])
        self.rows: Rows = rows[kept]
        self.letters = [skeleton(design.words[row].key("surface")) for row in self.rows]
        patterns = [key or f"\t{row}" for row, key in enumerate(design.keys("pattern"))]
        allowed = ~_same(np.array(design.groups("lemma"))[self.rows]) & ~_same(np.array(patterns)[self.rows])
        related = allowed & _same(root[kept])
        self.asked: Rows = np.flatnonzero(related.any(axis=1))
        """The places in `rows` of the words that have a relative."""
        self.root: Rows = root[kept][self.asked]
        if len(np.unique(self.root)) < N_FOLDS:
            raise NotApplicable(f"fewer than {N_FOLDS} roots have words of several lemmas and patterns")
        self._allowed, self._related = allowed[self.asked], related[self.asked]

    def hits(self, similarity: NDArray) -> NDArray[np.float64]:
        """For each asked word, the share of its nearest words, as several may tie, that have its root."""
        similarity = np.where(self._allowed, similarity, -np.inf)
        nearest = similarity >= similarity.max(axis=1, keepdims=True) - _TIE
        return (nearest & self._related).sum(axis=1) / nearest.sum(axis=1)


class Roots:
    """Whether a word's nearest word of another lemma and pattern has its root."""

    method = METHOD

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._design = analysis, analysis.design
        self._interfaces = [
            name for name in self._design.interfaces if {*self._design.fields_seen(name)} <= WORD_AND_CONTEXT
        ]
        if not self._interfaces:
            raise NotApplicable("every interface sees more than the word and its sentence")
        self._words, self._by_layer = Vocabulary(self._design), cache(self._layer_hits)

    def over_spelling(self, interface: str) -> Finding:
        quantity = "the gain over spelling in the share of words whose nearest word has their root"
        return among(((name,) for name in self._interfaces), (interface,), self._gains, quantity)

    def tables(self) -> dict[str, list[Row]]:
        return {"probing_roots": list(self._rows())}

    def _rows(self) -> Iterator[Row]:
        words = self._words
        for interface in self._interfaces:
            hits, layers = self._hits(interface)
            versus = rival_cells(self._gains(interface), self.over_spelling(interface))
            yield (
                {"interface": interface, "words": len(words.asked), "roots": len(np.unique(words.root))}
                | {"among": len(words.rows), "layers": " ".join(map(str, layers))}
                | cells("same_root", self._resampled(hits).estimate())
                | {"chance": words.hits(np.zeros(1)).mean()}
                | {"rival_same_root": self._spelling[versus["rival"]].mean()}
                | versus
            )

    def _gains(self, interface: str) -> Gains:
        self._design.require(interface=interface)
        if interface not in self._interfaces:
            raise NotApplicable(
                f"{interface} sees more than the word and its sentence, which may show the root"
            )
        own = self._resampled(self._hits(interface)[0])
        return {name: (own - self._resampled(hits)).estimate() for name, hits in self._spelling.items()}

    def _resampled(self, hits: NDArray[np.float64]) -> Resampled:
        values = np.full(len(self._design.words), np.nan)
        values[self._words.rows[self._words.asked]] = hits
        return intervals.resample_mean(values, self._analysis.bootstrap("root"), "root")

    def _hits(self, interface: str) -> tuple[NDArray[np.float64], list[int]]:
        """Each word's hit at the layer that is best on the other folds' roots, and those layers."""
        hits = self._by_layer(interface)
        fold = np.unique(self._words.root, return_inverse=True)[1] % N_FOLDS
        best = np.array([hits[:, fold != number].mean(axis=1).argmax() for number in range(N_FOLDS)])
        return hits[best[fold], np.arange(len(fold))], (best + 1).tolist()

    def _layer_hits(self, interface: str) -> NDArray[np.float64]:
        """(n_blocks, n_asked)"""
        words, states = self._words, self._analysis.states(interface)

        def at(layer: int) -> NDArray[np.float64]:
            vectors = StandardScaler().fit_transform(states.at(layer)[states.of_row[words.rows]])
            vectors = normalize(vectors).astype(np.float32)
            return words.hits(vectors[words.asked] @ vectors.T)

        def compute() -> dict[str, NDArray]:
            with self._analysis.machine.turn(["cpu"]):
                return {"hits": np.array([at(layer) for layer in range(1, states.n_layers + 1)])}

        return self._cached(self._analysis.states_key(interface), compute)["hits"]

    @cached_property
    def _spelling(self) -> dict[str, NDArray]:
        def hits(counter: TfidfVectorizer) -> NDArray[np.float64]:
            vectors = counter.fit_transform(self._words.letters)
            return self._words.hits((vectors[self._words.asked] @ vectors.T).toarray())

        found = self._cached(
            "spelling", lambda: {n: hits(one(lowercase=False)) for n, one in _SPELLING.items()}
        )
        return {name: found[name] for name in _SPELLING}

    def _cached(self, key: object, compute: Callable[[], dict[str, NDArray]]) -> dict[str, NDArray]:
        read = [self._design.groups("root"), self._design.groups("lemma"), self._words.rows.tolist()]
        return dict(self._analysis.cached(["roots", read, key], compute))


def _same(keys: NDArray) -> NDArray[np.bool_]:
    codes = np.unique(keys, return_inverse=True)[1]
    return codes[:, None] == codes
