"""How often each probing finding gets each verdict, in worlds where it is true and where it is false.

python tests/probing_verdicts.py [RUNS [WORDS OF A FINDING]]
"""

import sys
from collections import Counter, defaultdict
from functools import cached_property
from types import SimpleNamespace

import numpy as np
from planted import words_of
from probing_worlds import FREE, FULL, LETTERS, TASK, Simulated, Words, feature, identity, letters, lexicon

from harness.compare.comparison import Comparison
from harness.compare.gate import verdict_on
from harness.probing.comparison import mean_difference
from harness.probing.design import Case
from harness.probing.findings import Findings
from harness.probing.options import LEMMA

FIELDS = ("surface", "lemma", "root", "pattern")
MAX_DROP = 0.02
VERDICTS = ("supported", "inconclusive", "refuted")


def with_patterns(rng, data, label=lambda word: word.key(TASK)):
    """For half the forms, the pattern's first letter gives the label away."""
    patterns = {}
    for word in data.rows:
        first = "xy"[int(label(word))] if rng.random() < 0.5 else "w"
        patterns.setdefault(word.key("surface"), first + "".join(rng.choice(LETTERS[:3], 2)))
    return words_of(
        [word.fields | {TASK: label(word), "pattern": patterns[word.key("surface")]} for word in data.rows]
    )


class Run:
    """One seed's words and states. Each method named in `CASES` gives a verdict."""

    def __init__(self, seed):
        self.seed, self.rng = seed, np.random.default_rng([seed, 9])

    def _sample(self, number, **options):
        rng = np.random.default_rng([self.seed, number])
        return rng, lexicon(rng, **options)

    @cached_property
    def telling(self):
        """Spelling holds much of the label: half the forms end in its letter."""
        return Words(with_patterns(*self._sample(0, marked=0.5)))

    @cached_property
    def counted(self):
        """The label is whether most of a word's letters are from the first half of the alphabet."""
        return Words(
            with_patterns(
                *self._sample(1), lambda word: str(int(sum(c < "i" for c in word.key("surface")) > 3))
            )
        )

    @cached_property
    def uneven(self):
        """A quarter of the lemmas have the second label."""
        return Words(self._sample(3, shares=(0.75, 0.25))[1])

    @cached_property
    def unrelated(self):
        """Each lemma has one row, so the random split lends nothing."""
        rows = {word.key("lemma"): word.fields for word in self._sample(2, n_lemmas=600)[1].rows}
        return Words(words_of(list(rows.values())))

    def states(self, kind, words, fields=FIELDS[:1]):
        """`kind` is letters, identity, or how many standard deviations apart the classes are."""
        if kind == "letters":
            return letters(self.rng, words.forms, 64, fields)
        return identity(self.rng, words.forms) if kind == "identity" else feature(self.rng, words.forms, kind)

    def findings(self, words, full, free):
        words = getattr(self, words)
        states = {FULL: self.states(full, words, FIELDS), FREE: self.states(free, words)}
        return Findings(Simulated(words, states))

    def optimism(self, words, kind):
        return self.findings(words, kind, kind).optimism(FREE, TASK, LEMMA).verdict

    def spelling(self, words, kind, interface):
        return self.findings(words, kind, kind).over_spelling(interface, TASK).verdict

    def pattern(self, full, free):
        return self.findings("telling", full, free).over_pattern_line(TASK).verdict

    def tokens(self, world):
        """Every form has one to four tokens, and half of a lemma's forms have the same number."""
        words, rng = (
            self.uneven if world == "louder" else self.telling,
            np.random.default_rng([self.seed, 11]),
        )
        labels = np.array([int(word.key(TASK)) for word in words.forms])
        lemma = np.unique([word.key("lemma") for word in words.forms], return_inverse=True)[1]
        own, shared = rng.integers(1, 5, size=(2, len(labels)))
        counts = np.where(rng.random(len(labels)) < 0.5, own, shared[lemma])
        states = feature(rng, words.forms, 6 if world == "clear" else 3)
        if world == "noisier":
            states[1, :, 0] += 2 * (counts > 2) * rng.normal(size=len(labels))
        if world == "confounded":
            counts += labels
            states[1, :, 0] += 2 * labels * rng.normal(size=len(labels))
        if world == "louder":
            states = feature(rng, words.forms, 0, 48) * (1 + 2 * (counts > 2))[:, None]
        analysis = Simulated(words, {FULL: states, FREE: states})
        examples = [SimpleNamespace(tokens=range(count)) for count in counts[words.of_row]]
        analysis.bundle = SimpleNamespace(examples=lambda _: examples)
        return Findings(analysis).errors_follow_tokens(FREE, TASK).verdict

    def _change(self, *states):
        base, new = (Simulated(self.telling, {FREE: own}) for own in states)
        return mean_difference(base, new, Case(FREE, TASK, LEMMA), [Case(FREE, TASK, LEMMA)])

    def _gain(self, states, beyond=0):
        change = self._change(*states)
        compared = SimpleNamespace(headlines=[change])
        comparison = SimpleNamespace(compared=compared, baseline="base", _headline=lambda _: change)
        return Comparison.gain(comparison, beyond).verdict

    def gain(self, *kinds):
        return self._gain([self.states(kind, self.telling) for kind in kinds])

    def training(self, width, apart=0):
        """An untrained model is one draw of letter vectors. The other is a second draw, or has a feature."""
        rng, forms = np.random.default_rng([self.seed, 10]), self.telling.forms
        states = [
            letters(rng, forms, width),
            feature(rng, forms, apart) if apart else letters(rng, forms, width),
        ]
        return self._gain(states, beyond=0.05)

    def gate(self, *kinds):
        change = self._change(*(self.states(kind, self.telling) for kind in kinds))
        verdict = verdict_on(change.estimate, MAX_DROP)
        return {"not worse": "supported", "worse": "refuted"}.get(verdict, verdict)


CASES = {
    ("The random split is optimistic", Run.optimism): [
        ("States are the lemma's identity", True, "telling", "identity"),
        ("A strong feature; no lemma has two rows", False, "unrelated", 3),
    ],
    ("Hidden states beat spelling", Run.spelling): [
        ("A feature that spelling only hints at", True, "telling", 5, FULL),
        ("Sums of random letter vectors, of the word", False, "telling", "letters", FREE),
        ("Sums of random letter vectors, of every field", False, "telling", "letters", FULL),
        ("Letter sums, and the label is a count of letters", False, "counted", "letters", FREE),
        ("Noise", False, "telling", 0, FREE),
    ],
    ("The full prompt adds more than its Pattern line", Run.pattern): [
        ("Only `full` has the feature", True, 5, "letters"),
        ("Both prompts have it", False, 5, 5),
        ("Sums of random letter vectors, of every field", False, "letters", "letters"),
    ],
    ("Errors follow the number of tokens", Run.tokens): [
        ("Words in more tokens have noisier states", True, "noisier"),
        ("Tokens are unrelated to states", False, "unrelated"),
        ("The same, and the probe seldom errs", False, "clear"),
        ("One class is both harder and longer", False, "confounded"),
        ("Noise, larger in longer words, so that a rare class is guessed more there", False, "louder"),
    ],
    ("The probes beat the baseline", Run.gain): [
        ("A feature, against letter sums", True, "letters", 3),
        ("Two models with the same strong feature", False, 3, 3),
        ("Two sets of random letter vectors", False, "letters", "letters"),
    ],
    ("Training helps, by over 0.05", Run.training): [
        ("A feature, against letter sums", True, 64, 3),
        ("Two random draws of letter vectors, of width 64", False, 64),
        ("Two random draws of letter vectors, of width 8", False, 8),
    ],
    (f"The probes are no worse, at {MAX_DROP}", Run.gate): [
        ("Better by 0.06", True, 3, 5),
        ("Two models with the same strong feature", True, 3, 3),
        ("Worse by the margin", False, 3, 2.7),
        ("Worse by 0.17", False, 3, 1.5),
    ],
}
"""By finding: each world, whether the finding is true there, and the arguments that make it."""


def rates(runs, only=""):
    """The count of each verdict, by finding, world and truth."""
    counts = defaultdict(Counter)
    for run in map(Run, range(runs)):
        for (finding, verdict_of), cases in CASES.items():
            for world, true, *arguments in cases if only in finding else ():
                counts[finding, world, true][verdict_of(run, *arguments)] += 1
    return counts


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    print("| Finding | World | True? | Supported | Inconclusive | Refuted | Runs |\n" + "|---" * 7 + "|")
    for (finding, world, true), own in rates(runs, *sys.argv[2:3]).items():
        shares = " | ".join(f"{own[verdict] / own.total():.0%}" for verdict in VERDICTS)
        print(f"| {finding} | {world} | {'yes' if true else 'no'} | {shares} | {own.total()} |")
