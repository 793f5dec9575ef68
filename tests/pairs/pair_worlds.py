"""Simulated models on minimal pairs, and how often each finding is supported in each world.

`python tests/pairs/pair_worlds.py` prints the figures of docs/findings.md.
"""

import numpy as np

from harness.data.minimal_pairs import MinimalPair
from harness.pairs.analysis import Analysis
from harness.pairs.findings import Findings

WORLDS = ("agrees", "guesses", "likes the shorter form", "reads another cue", "follows the nearest noun")
FINDINGS = ("over_rivals", "in_each_direction", "past_a_distractor")


def world(name, seed, n=240):
    """Pairs of which 73% are masculine and a quarter have a distractor. A lemma's pairs share their luck."""
    rng = np.random.default_rng(seed)
    lemma = rng.zipf(1.3, n) % (n // 2) if seed % 2 else rng.integers(n // 2, size=n)
    lemma = np.where(rng.random(n) < 0.6, rng.integers(n // 2, size=n), lemma)
    masculine, distractor = (rng.random(n) < 0.73)[lemma], rng.random(n) < 0.25

    def noise():
        return 0.7 * rng.normal(size=n)[lemma] + 0.7 * rng.normal(size=n)

    with_controller, without = {
        "agrees": (1.3, 0),
        "guesses": (0, 0),
        "likes the shorter form": (np.where(masculine, 2, -2),) * 2,
        "reads another cue": (1.3, 1.3),
        "follows the nearest noun": (np.where(distractor, 0, 1.6), 0),
    }[name]
    pairs = [
        MinimalPair(
            id=str(row),
            good=f"{row} {good}",
            bad=f"{row} {bad}",
            feature="gender",
            value_good=good,
            value_bad=bad,
            lemma=str(lemma[row]),
            distractor=bool(distractor[row]),
        )
        for row in range(n)
        for good, bad in [("m", "fem") if masculine[row] else ("fem", "m")]
    ]
    scores = (
        np.stack([lead + noise() - 20, np.full(n, -20.0)], axis=1) for lead in (with_controller, without)
    )
    return Analysis(pairs, *scores)


def supported(name, finding, seeds):
    verdicts = (getattr(Findings(world(name, seed), ()), finding)("all").verdict for seed in range(seeds))
    return sum(verdict == "supported" for verdict in verdicts) / seeds


if __name__ == "__main__":
    import constructed

    from harness.pairs.erasure import use_of

    for name in WORLDS:
        print(name, {finding: supported(name, finding, 100) for finding in FINDINGS})
    for name, seeds in (("uses", 20), ("unused", 60)):
        for masculine, nouns in ((0.5, 120), (0.7, 30)):
            effects = [constructed.effect(name, seed, masculine, nouns) for seed in range(seeds)]
            used = sum(use_of("gender", {"gender": one}).verdict == "supported" for one in effects)
            bare = sum(one.fall("control").low > 0 for one in effects)
            print(f"{name}, {nouns} lemmas: used in {used} of {seeds}; by the control alone, in {bare}")
