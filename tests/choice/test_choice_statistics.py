import numpy as np
import pytest
from metric_coverage import coverage
from scipy.stats import binom, binomtest, chi2

from harness.core.text import p_text
from harness.stats.estimates import Estimate
from harness.stats.paired import Paired
from harness.stats.permutation import holm, invariance, permute_columns
from harness.stats.proportions import proportions


@pytest.mark.parametrize("n", [5, 500])
def test_permuted_sums_keep_totals_and_have_the_stated_variance(n):
    values = np.random.default_rng(0).integers(2, size=(n, 4))
    null = permute_columns(values, np.arange(n))
    assert (null.sums[0] == values.sum(axis=0)).all()
    assert (null.sums.sum(axis=1) == values.sum()).all()
    assert null.sums[1:].var(axis=0) == pytest.approx([null.variance] * 4, rel=0.12)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize(
    ("low", "high", "p", "verdict"),
    [(0.01, 0.04, 0.001, "supported"), (0.02, 0.09, 0.01, "refuted"), (-0.08, 0.02, 0.4, "inconclusive")],
)
def test_verdicts(low, high, p, verdict):
    assert invariance(Estimate(value=low, low=low, high=high, n_clusters=9), p, 0.05) == verdict


def share(values):
    return proportions(np.arange(len(values)), {"": (np.array(values), np.ones(len(values), bool))})[""]


def test_a_perfect_score_gets_the_exact_bound():
    assert share([1] * 10).estimate().low == pytest.approx(binomtest(10, 10).proportion_ci().low)


def test_questions_needed_is_the_textbook_figure():
    """With a fifth of the answers changing, 0.05 takes 2.8² × 0.2 / 0.05² questions."""
    changes = np.array([1] * 100 + [-1] * 100 + [0] * 800)
    assert Paired.of(changes, np.arange(1000)).clusters_to_detect(0.05) == pytest.approx(628, rel=0.1)


def test_a_clear_difference_survives_the_correction_for_a_thousand_tests():
    assert holm([Paired.of(np.ones(40), np.arange(40)).p, *[1] * 999])[0] < 0.001


@pytest.mark.parametrize(
    ("p", "cell", "clause"),
    [(0.0004, "<0.001", "p < 0.001"), (0.0497, "0.049", "p = 0.049"), (0.05, "0.050", "p = 0.050")],
)
def test_a_printed_p_is_never_zero_and_stays_on_its_side_of_the_level(p, cell, clause):
    assert (p_text(p), p_text(p, "p")) == (cell, clause)


def test_the_score_test_is_mcnemars_chi_squared():
    assert Paired.of(np.array([1] * 12 + [-1] * 4 + [0] * 50), np.arange(66)).p == pytest.approx(
        chi2.sf(4, 1)
    )


@pytest.mark.parametrize("n", [10, 50])
def test_the_interval_of_a_share_covers_at_every_accuracy(n):
    """Exactly, over all outcomes."""
    found = [share([1] * right + [0] * (n - right)).estimate() for right in range(n + 1)]
    for truth in np.linspace(0.005, 0.995, 100):
        covering = [right for right, one in enumerate(found) if one.low <= truth <= one.high]
        assert binom.pmf(covering, n, truth).sum() >= 0.95


def test_the_metrics_cover_on_few_uneven_clusters():
    covered, _ = coverage(20, (1, 2, 4, 12), (0.2, 1, 1, 1, 1, 1), runs=40, truth_from=1000)
    assert min(covered.values()) >= 0.9


def test_a_loss_of_the_margin_is_seldom_called_none():
    """Exactly, where 120 questions each lose their answer one time in twenty."""
    lost = np.arange(10)
    found = [Paired.of(-1.0 * (np.arange(120) < count), np.arange(120)).estimate() for count in lost]
    supported = [invariance(one, 1, 0.05) == "supported" for one in found]
    assert 0 < binom.pmf(lost[supported], 120, 0.05).sum() < 0.025
