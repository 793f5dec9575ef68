"""Simulated runs of --until-decided. Run this file for the tables of docs/until-decided.md."""

import random
import sys
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "choice"))
import choice_worlds as choice

from harness.choice.live import LiveAudit
from harness.choice.options import ChoiceOptions
from harness.compare.differences import Outcomes
from harness.compare.gate import verdict_on
from harness.compare.stopping import Contest, decided, of_audits
from harness.core.looks import looks_at
from harness.data.records import DataSet, Question
from harness.data.requests import Reply
from harness.stats.proportions import proportion

MARGIN, FULL = 0.02, 14_455


def alone(n):
    return np.arange(n)


def in_small_clusters(n):
    return np.repeat(np.arange(n), np.random.default_rng(0).integers(2, 13, n))[:n]


def with_a_few_large_clusters(n):
    """Ten clusters hold 5% of the questions."""
    return np.concatenate([np.repeat(np.arange(10), n // 200), 10 + np.arange(n - 10 * (n // 200))])


def with_copies(n):
    """A third of the rows repeat a question, up to 20 times."""
    sizes = np.random.default_rng(0).choice([1, 2, 4, 10, 20], n, p=[0.84, 0.1, 0.04, 0.017, 0.003])
    return np.repeat(np.arange(n), sizes)[:n]


def evenly(discordance, drop, cluster, rng):
    chances = [(discordance - drop) / 2, (discordance + drop) / 2, 1 - discordance]
    return rng.choice([1, -1, 0], len(cluster), p=chances)


def by_cluster(discordance, drop, cluster, rng):
    return evenly(discordance, drop, np.unique(cluster), rng)[cluster]


def in_the_last_subject(discordance, drop, cluster, rng):
    """The file is sorted by subject, and the last of its 20 has the whole drop."""
    change, last = evenly(discordance, 0, cluster, rng), len(cluster) // 20
    change[-last:] = evenly(max(discordance, 20 * drop), 20 * drop, cluster[-last:], rng)
    return change


def in_the_largest(discordance, drop, cluster, rng):
    """The worst case: the largest clusters have the whole drop, and each changes as one."""
    largest = (sizes := np.bincount(cluster)) == sizes.max()
    lost = largest & (rng.random(len(sizes)) < drop / largest[cluster].mean())
    return np.where(largest[cluster], -1 * lost[cluster], by_cluster(discordance, 0, cluster, rng))


GATES = {
    "No answer improves": (alone, lambda drop, cluster, rng: evenly(drop, drop, cluster, rng)),
    "2% of answers differ": (alone, partial(evenly, 0.02)),
    "10% differ": (alone, partial(evenly, 0.1)),
    "20% differ": (alone, partial(evenly, 0.2)),
    "10% differ, in clusters of 2 to 12 that change as one": (in_small_clusters, partial(by_cluster, 0.1)),
    "2% differ; sorted by subject, and the drop is in the last": (alone, partial(in_the_last_subject, 0.02)),
    "None improves; the drop is in the clusters of 12": (in_small_clusters, partial(in_the_largest, 0)),
    "2% differ; the drop is in the clusters of 12": (in_small_clusters, partial(in_the_largest, 0.02)),
    "2% differ; questions are repeated": (with_copies, partial(by_cluster, 0.02)),
    "None improves; the drop is in the most repeated": (with_copies, partial(in_the_largest, 0)),
    "2% differ; the drop is in the most repeated": (with_copies, partial(in_the_largest, 0.02)),
    "2% differ; the drop is in ten large clusters": (
        with_a_few_large_clusters,
        partial(in_the_largest, 0.02),
    ),
}


@cache
def rounds(clusters, n, naming=0):
    """Each question's cluster, and each look's rows and share of the error rate. `naming` moves the order."""
    cluster = clusters(n)
    drawn_as = alone(n) if clusters is with_copies else cluster
    looks = looks_at({str(row): f"{naming} {own}" for row, own in enumerate(drawn_as.tolist())})
    rows = [np.setdiff1d(np.arange(n), np.array([*look.unasked], int)) for look in looks]
    return cluster, list(zip(rows, (look.error_share for look in looks), strict=True))


@dataclass(frozen=True)
class Rates:
    passed: float
    covered: float
    fewer: float
    """The median of all the questions over those that were asked."""


def gate_rates(name, drop, runs, n=FULL, corrected=True):
    """Without `corrected`, every look is tested at 5%."""
    (clusters, changes), rng, found = GATES[name], np.random.default_rng(n), []
    for run in range(runs):
        cluster, looks = rounds(clusters, n, run % 20)
        change = changes(drop, cluster, rng)
        outcomes = Outcomes(base=change < 0, new=change > 0, item=np.arange(n), cluster=cluster)
        for rows, share in looks:
            estimate = replace(outcomes[rows], error_share=share if corrected else 1).difference({}).estimate
            if (verdict := verdict_on(estimate, MARGIN)) != "inconclusive":
                break
        found.append((verdict == "not worse", estimate.low <= -drop <= estimate.high, n / len(rows)))
    passed, covered, fewer = np.array(found).T
    return Rates(passed.mean(), covered.mean(), float(np.median(fewer)))


def accuracy_covered(clusters, accuracy, runs, n=3000):
    """How often an accuracy's interval holds at every look, and so wherever the asking stops."""
    (cluster, looks), rng, held = rounds(clusters, n), np.random.default_rng(n), 0
    for _ in range(runs):
        right = (rng.random(n) < accuracy)[cluster]
        each = (proportion(cluster[rows], right[rows], np.ones(len(rows), bool), one) for rows, one in looks)
        held += all(estimate.low <= accuracy <= estimate.high for estimate in each)
    return held / runs


@cache
def questions(n):
    """Sorted by subject, as benchmarks are."""
    rows = [
        Question(
            id=str(i),
            where=f"row {i}",
            text=f"أين {i}؟",
            options=tuple("wxyz"),
            gold=(0, 1, 0, 2, 0, 3)[i % 6],
            extra={"subject": f"subject {i * 40 // n}"},
        )
        for i in range(n)
    ]
    return DataSet(name="simulated", rows=tuple(rows), checksum="0")


class Simulated:
    """An answerer that chooses as one of `choice_worlds` does, and counts the prompts that it is paid for."""

    def __init__(self, choose, seed, write=choice.plainly):
        self.choose, self.write, self.seed, self.prompts, self.replies = choose, write, seed, {}, {}

    def audit(self, n, audits=(), **options):
        audit = LiveAudit(
            f"m{self.seed}", "simulated", partial(questions, n), self, ChoiceOptions(audit=audits, **options)
        )
        self.prompts = {
            request.id: one for one, request in zip(audit._plan.prompts, audit._plan.requests, strict=True)
        }
        return audit

    def answer(self, requests):
        for request in (request for request in requests if request.id not in self.replies):
            prompt = self.prompts[request.id]
            own, rng = random.Random(f"{self.seed} {prompt.id}"), random.Random(f"{self.seed} {request.id}")
            mind = choice.Mind(own.random() < choice.KNOWN, own.randrange(4))
            written = self.write(prompt, self.choose(prompt, mind, rng), rng)
            self.replies[request.id] = Reply(**written | ({} if request.max_tokens else {"text": None}))
        return [self.replies[request.id] for request in requests]

    def identity(self):
        return {}

    def record(self):
        return {}


AUDITS = {
    "Always answers A": choice.always_a,
    "Answers C 20% of the time": partial(choice.leaning, 0.2),
    "Loses 15 points under four variants": partial(choice.losing, 0.15),
    "Guesses at random": choice.at_random,
    "Steady, and slips on 1% of prompts": choice.slipping,
    "Unbiased, but guesses anew on 40% of questions": choice.guessing_anew,
}


def stopped_audit(choose, seed, n=FULL, audits=()):
    """The audit where it stopped, and how many times fewer prompts it took."""
    model = Simulated(choose, seed)
    (audit,) = decided(Contest([model.audit(n, audits)]), of_audits).models
    return audit, len(model.prompts) / len(model.replies)


def _gates():
    for name in GATES:
        worse, equal = gate_rates(name, MARGIN, 1000), gate_rates(name, 0, 200)
        cells = f"{worse.passed:.1%} | {worse.covered:.1%} | {equal.passed:.0%} | {equal.covered:.1%}"
        yield f"| {name} | {cells} | {equal.fewer:.1f}× |"
    yield f"Uncorrected: {gate_rates('10% differ', MARGIN, 500, corrected=False)}"


def _accuracies():
    for clusters in (alone, in_small_clusters):
        yield from (
            f"{clusters.__name__} {p}: {accuracy_covered(clusters, p, 500):.1%}" for p in (0.02, 0.5, 0.9)
        )


def _audits():
    for name, choose in AUDITS.items():
        fewer = [stopped_audit(choose, seed)[1] for seed in range(5)]
        yield f"| {name} | {median(fewer):.1f}× | {min(fewer):.1f}× |"


def _at_the_margin():
    leaning = partial(choice.leaning, choice.MARGIN)
    audits = (stopped_audit(leaning, seed, 2000, ("option-position",))[0] for seed in range(60))
    yield str(Counter(audit.finding("position").verdict for audit in audits))


if __name__ == "__main__":
    tables = {"gates": _gates, "accuracies": _accuracies, "audits": _audits, "margin": _at_the_margin}
    for table in sys.argv[1:] or tables:
        for line in tables[table]():
            print(line, flush=True)
