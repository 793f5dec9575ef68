"""Simulated models whose true difference is known. Run this file for the rates in docs/findings.md."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from harness.choice.answers import Answers
from harness.choice.comparison.gains import explain
from harness.choice.comparison.questions import _details, _headline, _Sides
from harness.choice.records import Response
from harness.choice.variants import VARIANTS, variant_named
from harness.compare.differences import Outcomes, corrected
from harness.compare.gate import deciding, gate, verdict_on
from harness.probing import metrics
from harness.probing.intervals import Predictions, resample
from harness.stats.bootstrap import Bootstrap
from harness.stats.paired import Paired

MARGIN = 0.02
AUDIT = (
    *(
        one.name
        for one in VARIANTS
        if one.factor != "question" and one.audit in ("prompt-variants", "arabic-labels")
    ),
    *(f"correct_{label}" for label in "ABCD"),
)
KEYS = (0.55, 0.15, 0.15, 0.15)
EVEN = (0.25, 0.25, 0.25, 0.25)


def paired(n, gained, lost):
    return Paired.of(np.repeat([1.0, -1.0, 0.0], [gained, lost, n - gained - lost]), np.arange(n))


@cache
def _verdict(n, gained, lost):
    return verdict_on(paired(n, gained, lost).estimate(), MARGIN)


def _chances(discordance, drop):
    """Of a gain, a loss and no change."""
    return [(discordance - drop) / 2, (discordance + drop) / 2, 1 - discordance]


def verdict_rates(n, discordance, runs, drop=MARGIN):
    """One answer a question."""
    drawn = np.random.default_rng(n).multinomial(n, _chances(discordance, drop), runs)
    counts = Counter(_verdict(n, gained, lost) for gained, lost, _ in drawn.tolist())
    return Counter({verdict: count / runs for verdict, count in counts.items()})


def clustered_pass_rate(n, discordance, runs):
    """Clusters of 2 to 12 prompts. Half change as one, and in the others each prompt changes alone."""
    rng, passed = np.random.default_rng(n), 0
    for _ in range(runs):
        cluster = np.repeat(np.arange(n), rng.integers(2, 13, n))
        whole, each = (
            rng.choice([1.0, -1.0, 0.0], k, p=_chances(discordance, MARGIN)) for k in (n, len(cluster))
        )
        change = np.where((rng.random(n) < 0.5)[cluster], whole[cluster], each)
        passed += verdict_on(Paired.of(change, cluster).estimate(), MARGIN) == "not worse"
    return passed / runs


def audit_verdicts(n, discordance, runs, drop=0.0, where=AUDIT):
    """The whole gate, on an audit's 11 prompts a question. The new model is `drop` worse `where`."""
    rng, verdicts = np.random.default_rng(n), Counter()
    keys = [
        (i, name, "ABCD".index(name[-1]) if "correct" in name else i % 4) for i in range(n) for name in AUDIT
    ]
    prompts = [
        Response(audit=variant_named(name).audit, id=str(i), variant=name, n_options=4, gold=gold, text="A")
        for i, name, gold in keys
    ]
    sides = _Sides(*(Answers(prompts, "text", "unambiguous") for _ in "12"))
    dropped = np.isin([name for _, name, _ in keys], where)
    for _ in range(runs):
        # Half the questions change under all their prompts at once; in the others each changes alone.
        draw = np.where(
            np.repeat(rng.random(n) < 0.5, len(AUDIT)),
            np.repeat(rng.random(n), len(AUDIT)),
            rng.random(len(keys)),
        )
        lost = draw < (discordance + drop * dropped) / 2
        sides.base.correct, sides.new.correct = lost | (draw >= discordance), ~lost
        scores = [*corrected([replace(_headline(sides), must_pass=True)]), *corrected([*_details(sides)])]
        verdicts[deciding(gate(one, MARGIN, [], "questions") for one in scores).verdict] += 1
    return Counter({verdict: count / runs for verdict, count in verdicts.items()})


def probe_pass_rate(n, classes, churn, runs):
    """`n` words in five folds. The new probe redraws `churn` of the baseline's predictions, and errs more.

    The margin is the true drop in macro-F1, about 0.02, as a million words give it.
    """
    rng, bootstrap, k = np.random.default_rng(n), Bootstrap(np.arange(n), resamples=500), len(classes)

    def draw(size):
        gold = rng.choice(k, size, p=classes)
        base, again = (np.where(rng.random(size) < 0.85, gold, rng.choice(k, size, p=classes)) for _ in "12")
        new = np.where(rng.random(size) < churn, again, base)
        return gold, base, np.where(rng.random(size) < 0.03, rng.choice(k, size, p=classes), new)

    def scores(gold, predicted):
        made = Predictions(
            gold=gold, predicted=predicted, fold=np.arange(n) % 5, classes=classes, scores=None
        )
        return resample(made, bootstrap, "word", pooled=False)["macro_f1"]

    gold, *sides = draw(1_000_000)
    base, new = (metrics.macro_f1(metrics.count(gold, side, k)) for side in sides)
    margin, passed = base - new, 0
    for _ in range(runs):
        gold, base, new = draw(n)
        estimate = (scores(gold, new) - scores(gold, base)).estimate()
        passed += verdict_on(estimate, margin) == "not worse"
    return passed / runs


def answers(gold, rng, *, knows=0.4, guesses=EVEN, unreadable=0.0):
    """A model's texts. It knows a share of the answers, guesses the rest, and garbles some of either."""
    label = np.where(rng.random(len(gold)) < knows, gold, rng.choice(4, len(gold), p=guesses))
    return np.where(
        rng.random(len(gold)) < unreadable, "Let me think", np.array(list("ABCD"))[label]
    ).tolist()


CHANGES = {
    "label preference": ({}, {"guesses": (0.85, 0.05, 0.05, 0.05)}),
    "formatting": ({"unreadable": 0.25}, {}),
    "real": ({}, {"knows": 0.55}),
    "no gain shown": ({}, {}),
}
"""By the right cause: the baseline and the new model."""


def cause_rates(change, n, runs):
    """Each question is put once, and 55% of the keys are A."""
    rng, causes = np.random.default_rng(n), Counter()
    for _ in range(runs):
        gold = rng.choice(4, n, p=KEYS)
        base, new = (_answers(gold.tolist(), answers(gold, rng, **model)) for model in CHANGES[change])
        outcomes = Outcomes(base=base.correct, new=new.correct, item=base.question, cluster=base.cluster)
        causes[explain(base, new, outcomes, *corrected([outcomes.difference({})]))[0]] += 1
    return Counter({cause: count / runs for cause, count in causes.most_common()})


def _answers(gold, texts):
    responses = [
        Response(audit="recorded", id=str(i), variant="", n_options=4, gold=key, text=text)
        for i, (key, text) in enumerate(zip(gold, texts, strict=True))
    ]
    return Answers(responses, "text", "unambiguous")


if __name__ == "__main__":
    sizes = (50, 100, 200, 500, 1000, 2000)
    for rate in (0.02, 0.05, 0.1, 0.3):
        print("worse by the margin", rate, [verdict_rates(n, rate, 10_000)["not worse"] for n in sizes])
    for rate in (0.02, 0.1):
        print("clustered", rate, [clustered_pass_rate(n, rate, 1000) for n in sizes])
    for rate in (0, 0.02, 0.1):
        print("equal", rate, [verdict_rates(n, rate, 2000, drop=0)["not worse"] for n in sizes])
    worlds = {
        "equal": (0, AUDIT),
        "worse": (MARGIN, AUDIT),
        "as asked": (MARGIN, AUDIT[:1]),
        "one wording": (0.08, AUDIT[1:2]),
    }
    for name, (drop, where) in worlds.items():
        for rate in (0.02, 0.1)[drop > 0 :]:
            print("audit", name, rate, [dict(audit_verdicts(n, rate, 200, drop, where)) for n in sizes[2:]])
    for shares in ((0.5, 0.3, 0.2), (0.8, 0.17, 0.03)):
        for rate in (0, 0.3):
            print("probes", shares, rate, [probe_pass_rate(n, shares, rate, 300) for n in (200, 500, 2000)])
    for name in CHANGES:
        for size in (200, 1000):
            print(name, size, dict(cause_rates(name, size, 200)))
