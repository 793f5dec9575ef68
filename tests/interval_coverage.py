"""How often the probing intervals cover the truth in simulated worlds. It prints docs/probing.md's table.

    python tests/interval_coverage.py [SEEDS]

The truth is a statistic's mean over all the seeds, each with new words, states and probes.
"""

import sys
from collections import defaultdict

import numpy as np
import probing_worlds as worlds
from probing_worlds import FREE, TASK, Simulated, Words

from harness.probing.comparison import mean_difference
from harness.probing.design import Case
from harness.probing.options import LEMMA, RANDOM, ROOT


def estimates(base, new):
    """By the table's column, each statistic that it sums up."""
    own, case = (FREE, LEMMA), Case(FREE, TASK, LEMMA)
    rivals = [("char-ngram", LEMMA), ("majority", LEMMA)]
    return {
        "Scores": [base.score(FREE, TASK, split) for split in (LEMMA, RANDOM, ROOT)],
        "Deltas": [base.difference((FREE, RANDOM), (FREE, split), TASK) for split in (LEMMA, ROOT)],
        "Gains": [base.difference(own, rival, TASK) for rival in rivals],
        "Two models": [mean_difference(base, new, case, [case]).estimate],
        "Accuracy": [
            *(base.score(FREE, TASK, split, metric="accuracy") for split in (LEMMA, RANDOM, ROOT)),
            base.difference(own, rivals[1], TASK, metric="accuracy"),
        ],
        "Baselines": [base.score(name, TASK, split) for name, split in rivals],
    }


def models(cases, seed):
    """For each case, a model and a second one that is close to it."""
    samples = {}
    for name, world in cases.items():
        if world.words not in samples:
            samples[world.words] = Words(world.words(np.random.default_rng([seed, 0])))
        words, rng = samples[world.words], np.random.default_rng([seed, 1])
        states = world.states(rng, words.forms)
        yield name, Simulated(words, {FREE: states}), Simulated(words, {FREE: worlds.perturbed(rng, states)})


def coverage(cases, seeds):
    """By case and column: the lowest coverage among its statistics, and the mean width of the first."""
    runs = defaultdict(lambda: defaultdict(list))
    for seed in range(seeds):
        for name, base, new in models(cases, seed):
            for column, own in estimates(base, new).items():
                runs[name][column].append([(one.value, one.low, one.high) for one in own])
    return {
        name: {column: _summary(own) for column, own in columns.items()} for name, columns in runs.items()
    }


def _summary(runs):
    """Of the intervals that were given."""
    value, low, high = np.array(runs).T
    truth = value.mean(axis=1, keepdims=True)
    covered = ((low <= truth) & (truth <= high)).sum(axis=1) / np.isfinite(low).sum(axis=1)
    return covered.min(), np.nanmean(high[0] - low[0])


def print_table(cases, seeds):
    found = coverage(cases, seeds)
    columns = list(next(iter(found.values())))
    print(f"| Case | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, own in found.items():
        print(f"| {name} | {' | '.join(f'{share:.1%} ({width:.2f})' for share, width in own.values())} |")


if __name__ == "__main__":
    print_table(
        worlds.TUNED_ON | worlds.HELD_OUT | worlds.AT_THE_LIMIT, int(sys.argv[1]) if sys.argv[1:] else 500
    )
