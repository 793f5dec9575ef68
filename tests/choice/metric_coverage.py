"""How often the intervals of the multiple-choice metrics cover the truth. Run it for docs/multiple-choice.md.

The truth is a metric's value on 20,000 clusters.
"""

import random
from collections import Counter

from harness.choice.answers import Answers
from harness.choice.metrics import measure
from harness.choice.records import Response

CASES = {
    "10 questions, knows half": (10, (1,), (0.5,)),
    "30 questions, knows 97%": (30, (1,), (0.97,)),
    "100 questions, knows 90%": (100, (1,), (0.9,)),
    "300 questions, knows half": (300, (1,), (0.5,)),
    "10 clusters of 3; knows 10% or 90% of each": (10, (3,), (0.1, 0.9)),
    "20 clusters of 1 to 12; knows 20% of one in six, and all the rest": (
        20,
        (1, 2, 4, 12),
        (0.2, 1, 1, 1, 1, 1),
    ),
}
"""The number of clusters, their possible sizes, and the possible shares of a cluster that the model knows."""


def metrics(clusters, sizes, abilities, seed):
    """Rotations. Where the model does not know, it guesses, leans to A, or gives no label."""
    rng, responses = random.Random(seed), []
    for cluster in range(clusters):
        ability = rng.choice(abilities)
        for question in range(rng.choice(sizes)):
            knows = rng.random() < ability
            responses += [
                Response(
                    audit="option-position",
                    id=f"{cluster} {question}",
                    variant=str(gold),
                    cluster=str(cluster),
                    n_options=4,
                    gold=gold,
                    order=tuple((i - gold) % 4 for i in range(4)),
                    text="ABCD"[gold] if knows else rng.choice("AABCD?"),
                )
                for gold in range(4)
            ]
    return measure(Answers(responses, "text", "unambiguous")).estimates


def coverage(clusters, sizes, abilities, runs, truth_from=20_000):
    """By metric, the share of runs that cover; and the mean width of accuracy's interval."""
    truth, covered, width = metrics(truth_from, sizes, abilities, -1 - runs), Counter(), 0
    for seed in range(runs):
        found = metrics(clusters, sizes, abilities, seed)
        covered.update({name: one.low <= truth[name].value <= one.high for name, one in found.items()})
        width += found["accuracy_all"].high - found["accuracy_all"].low
    return {name: count / runs for name, count in covered.items()}, width / runs


if __name__ == "__main__":
    print("| Case | `accuracy_all` covered | Its width | Least covered metric |\n|---|---|---|---|")
    for case, setting in CASES.items():
        shares, mean_width = coverage(*setting, runs=1000)
        least = min(shares, key=shares.get)
        print(
            f"| {case} | {shares['accuracy_all']:.1%} | {mean_width:.2f} | {shares[least]:.1%}, `{least}` |",
            flush=True,
        )
