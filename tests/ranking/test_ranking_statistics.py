"""Ranges of ranks cover the truth, the order survives only on evidence, and a shared bias accuses no key."""

import csv

import numpy as np
import pytest
from ranking_worlds import ORDERS, PROBE_WORLDS, WORLDS, answers, coverage, verdicts
from scipy.stats import binom, binomtest

from harness.choice.comparison.keys import agreements
from harness.compare.ranking.order import survival
from harness.compare.ranking.standing import Standing
from harness.compare.ranking.takeaways import who_is_ahead
from harness.paths import FIXTURES
from harness.probing.ranking import deltas_across


def first_right(n, **counts):
    """Models that are each right on the first so many of `n` questions, and the questions' clusters."""
    return {model: (np.arange(n) < count).astype(float) for model, count in counts.items()}, np.arange(n)


@pytest.mark.parametrize("name", [name for name in WORLDS if "clusters" in name or "20 q" in name])
def test_ranges_of_ranks_cover_together(name):
    assert coverage(*WORLDS[name], runs=100)[0] >= 0.93


def test_ranges_of_probes_cover_and_set_a_poor_model_apart():
    held, width = coverage(*PROBE_WORLDS["Probes: 2 equal and 1 far behind, a 15% class"], runs=20)

    assert held >= 0.9
    assert width < 2.9


@pytest.mark.parametrize("differing", [4, 5, 17, 44, 125])
def test_two_equal_models_are_told_apart_at_most_once_in_twenty(differing):
    """Exactly, given how many answers differ. With the score test alone, 4 would give 12.5%."""

    def told_apart(wins):
        one = (np.arange(differing) < wins).astype(float)
        scores = {"a": np.r_[one, np.ones(50)], "b": np.r_[1 - one, np.ones(50)]}
        return Standing(scores, np.arange(differing + 50)).leads[0].shown

    wins = np.arange(differing + 1)
    assert binom.pmf(wins, differing, 0.5) @ list(map(told_apart, wins)) <= 0.05


def test_p_values_are_mcnemars_with_holms_correction():
    standing = Standing(*first_right(2000, a=1300, b=1294, c=1290))

    plain = [binomtest(0, gap).pvalue for gap in (6, 10, 4)]
    assert [one.p for one in standing.leads] == pytest.approx(plain, rel=1e-6)
    assert [one.p_holm / one.p for one in standing.leads] == pytest.approx([2, 3, 1])


def test_copies_of_a_question_add_no_evidence():
    scores, cluster = first_right(40, a=24, b=20)
    copied = {model: np.repeat(own, 10) for model, own in scores.items()}

    assert Standing(copied, np.arange(400)).ranks("a") == (1, 1)
    assert Standing(copied, np.repeat(cluster, 10)).ranks("a") == (1, 2)


@pytest.mark.parametrize(
    ("counts", "sentence"),
    [
        ({"a": 50, "b": 49, "c": 48}, "no model is shown to be ahead: a, b and c cannot be told apart."),
        ({"a": 90, "b": 60, "c": 30}, "each model is ahead of the next: a, then b, then c."),
        ({"a": 90, "b": 89, "c": 30}, "a and b are ahead of c. a and b cannot be told apart."),
        ({"a": 58, "b": 54, "c": 50}, "a is ahead of c. a and b cannot be told apart; nor can b and c."),
    ],
)
def test_the_sentence_says_who_is_ahead_and_who_cannot_be_told_apart(counts, sentence):
    assert who_is_ahead(Standing(*first_right(100, **counts)), "these") == f"On these, {sentence}"


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("The same order", "supported"),
        ("The first two change places", "refuted"),
        ("The first loses its lead", "refuted"),
        ("All are equal", "inconclusive"),
        ("Two are equal, and one is far behind", "inconclusive"),
    ],
)
def test_the_verdict_on_the_order_in_each_world(name, verdict):
    assert verdicts(*ORDERS[name], n=4000, runs=10)[verdict] >= 0.8


def test_an_order_does_not_survive_a_wording_that_one_model_lacks():
    scores, cluster = answers(np.random.default_rng(0), [0.8, 0.5, 0.2], 500)
    standing, partly = Standing(scores, cluster), {model: scores[model] for model in ("m0", "m1")}

    def verdict(**others):
        return survival(standing, "wording", others, cluster).finding.verdict

    assert (verdict(one=scores), verdict(one=scores, two=partly)) == ("supported", "inconclusive")
    assert survival(standing, "wording", {"one": {"m0": scores["m0"]}}, cluster) is None


def test_models_that_tie_as_ranked_and_swap_under_two_wordings_refute_the_order():
    tied, cluster = first_right(300, a=150, b=150)
    others = {"one": first_right(300, a=200, b=100)[0], "two": first_right(300, a=100, b=200)[0]}

    finding = survival(Standing(tied, cluster), "wording", others, cluster).finding

    assert finding.verdict == "refuted"
    assert "a is ahead of b under one, but behind under two" in finding.note


def choices(rng, truth, knows, fallback=None):
    """Five models that know the answer of the easiest questions, and else guess or take one label."""
    known = rng.random(len(truth)) + 0.2 * rng.normal(size=(5, len(truth))) < knows
    return np.where(known, truth, rng.integers(4, size=known.shape) if fallback is None else fallback)


def listed(chosen, key):
    found, biased = agreements(chosen, key, np.full(len(key), 4))
    return {question: label for question, label, _ in found}, biased


def test_wrong_keys_are_listed_with_the_right_label():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=1000)
    key = np.r_[(truth[:40] + 1) % 4, truth[40:]]

    found, biased = listed(choices(rng, truth, 0.85), key)

    planted = {question for question in found if question < 40}
    assert (len(planted) >= 28, len(found) - len(planted) <= 3, biased) == (True, True, [])
    assert all(found[question] == truth[question] for question in planted)


@pytest.mark.parametrize("shares", [(0.25, 0.25, 0.25, 0.25), (0.55, 0.15, 0.15, 0.15)])
@pytest.mark.parametrize("knows", [-9, 0.3, 0.7, 0.9])
@pytest.mark.parametrize("n", [60, 1000])
def test_a_shared_favourite_letter_accuses_no_key(knows, shares, n):
    rng = np.random.default_rng(0)
    truth = rng.choice(4, n, p=shares)

    assert listed(choices(rng, truth, knows, fallback=0), truth)[0] == {}


def test_the_view_across_models_gives_the_studys_figures():
    """The study has 12 deltas a model, all positive, and publishes each model's mean and the means of all."""
    published = list(csv.DictReader((FIXTURES / "published/probing_deltas.csv").read_text().splitlines()))
    spread = np.linspace(-0.05, 0.05, 12)
    deltas = {
        row["model"]: [
            {name: float(row[name]) + off for name in ("delta_lemma", "delta_root")} for off in spread
        ]
        for row in published
    }

    (table,) = deltas_across(deltas)

    assert [row["delta_root"] for row in table.rows] == pytest.approx(
        [float(r["delta_root"]) for r in published]
    )
    assert "lemmas in 132 of 132 cases (mean delta_lemma +0.106)" in table.takeaways[0].text
    assert "roots in 132 of 132 cases (mean delta_root +0.118)" in table.takeaways[0].text
    deltas["allam-7b"][0] = {"delta_lemma": -0.01, "delta_root": float("nan")}
    (table,) = deltas_across(deltas)
    assert [table.rows[0][f"n_delta_{name}"] for name in ("lemma", "lemma_positive", "root")] == [12, 11, 11]
