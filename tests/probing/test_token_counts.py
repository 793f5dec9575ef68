"""Tokens per word, and the errors that follow them."""

from types import SimpleNamespace

import numpy as np
import probing_verdicts
import pytest
from probing_worlds import FREE, TASK, Simulated

from harness.core.errors import NotApplicable
from harness.probing.detail_tables import probing_tokens_per_word
from harness.probing.findings import Findings
from harness.probing.report.tokens import TOKENS, takeaways
from harness.probing.token_counts import token_errors


@pytest.fixture(scope="module")
def words():
    return probing_verdicts.Run(0).telling


def analysis_of(words, counts, wrong):
    analysis, gold = Simulated(words, {}), words.design.tasks[TASK].labels
    analysis.bundle = SimpleNamespace(examples=lambda _: [SimpleNamespace(tokens=range(n)) for n in counts])
    analysis.outcome = lambda *_: (gold, np.where(wrong, 1 - gold, gold))
    return analysis


def test_errors_are_compared_within_each_class(words):
    gold = words.design.tasks[TASK].labels
    counts = np.where(np.arange(len(gold)) % 4 == 0, 2 - gold, 1 + gold)

    by_class = token_errors(analysis_of(words, counts, wrong=gold == 1), FREE, TASK)
    by_tokens = token_errors(analysis_of(words, counts, wrong=counts == 2), FREE, TASK)

    assert gold[counts == 2].mean() - gold[counts == 1].mean() > 0.4
    assert by_class.excess.value == pytest.approx(0)
    assert (by_tokens.cut, by_tokens.few, by_tokens.many) == pytest.approx((1, 0, 1))


def test_guessing_a_rare_class_more_often_for_long_words_supports_nothing():
    words, rng = probing_verdicts.Run(0).uneven, np.random.default_rng(0)
    gold = words.design.tasks[TASK].labels
    counts = rng.integers(1, 3, len(gold))
    guessed = (rng.random(len(gold)) < 0.6) & (counts == 2)
    knows_short_words = (guessed != gold) & (counts == 2)

    blind, seeing = (
        Findings(analysis_of(words, counts, wrong)).errors_follow_tokens(FREE, TASK)
        for wrong in (guessed != gold, knows_short_words)
    )

    assert blind.estimate.low > 0.1
    assert (blind.verdict, seeing.verdict) == ("inconclusive", "supported")
    assert "may only guess other classes" in blind.note


def test_too_few_long_words_give_no_interval_and_none_no_finding(words):
    counts = np.ones(len(words.design.words), int)
    with pytest.raises(NotApplicable, match="same number of tokens"):
        token_errors(analysis_of(words, counts, wrong=counts > 1), FREE, TASK)

    counts[:10] = 5
    analysis = analysis_of(words, counts, wrong=counts > 1)

    assert "an interval needs 30" in token_errors(analysis, FREE, TASK).excess.withheld
    assert {row["tokens_per_word"] for row in probing_tokens_per_word(analysis)} == {1 + 40 / len(counts)}


@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        (
            "supported",
            ", and errors follow: pos is wrong for 30% of words in 3 or more tokens, and 10% of the others.",
        ),
        ("refuted", "; errors do not rise with their number."),
        ("inconclusive", "; errors are not shown to rise with their number."),
    ],
)
def test_the_takeaway_follows_the_verdict(outcome, said):
    tables = {
        "probing_tokens_per_word": [{"tokens_per_word": 2.54}],
        "probing_token_errors": [
            {"task": "pos", "cut": 2, "error_few": 0.1, "error_many": 0.3, "excess": 0.2}
        ],
    }
    part = SimpleNamespace(
        record={"interfaces": {"word": {"prompt": "free", "site": "target", "shown_before_site": []}}},
        claims=[SimpleNamespace(name=TOKENS, case="word pos", outcome=outcome)],
        rows=lambda table, **_: tables[table],
    )

    assert [one.text for one in takeaways(part)] == [f"It spends 2.5 tokens on a word{said}"]
