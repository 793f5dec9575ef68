"""How often the probing intervals cover the truth on planted states. Run it to get docs/probing.md's table.

The truth is a statistic's mean over all the seeds, each with new words, states and probes.
"""

import tempfile
from pathlib import Path

import numpy as np
import planted

LEMMAS = ("state", "lemma-heldout")


def estimates(plant, width, seed):
    with tempfile.TemporaryDirectory() as folder:
        analysis = planted.probing_of(Path(folder), plant, seed, width).analysis
        return {
            "random": analysis.score("state", "gender", "random"),
            "lemma-heldout": analysis.score("state", "gender", "lemma-heldout"),
            "root-heldout": analysis.score("state", "gender", "root-heldout"),
            "delta_lemma": analysis.difference(("state", "random"), LEMMAS, "gender"),
            "over spelling": analysis.difference(LEMMAS, ("char-ngram", "lemma-heldout"), "gender"),
        }


def coverage(plant, width, seeds):
    runs, shares = [estimates(plant, width, seed) for seed in range(seeds)], {}
    for name in runs[0]:
        truth = np.mean([run[name].value for run in runs])
        shares[name] = float(np.mean([run[name].low <= truth <= run[name].high for run in runs]))
    return shares


if __name__ == "__main__":
    for plant, width in [(planted.feature, 8), (planted.identity, 64), (planted.noise, 8)]:
        print(plant.__name__, coverage(plant, width, 200))
