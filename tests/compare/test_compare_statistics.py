import math

import numpy as np
import pytest
import simulated_pairs as simulated
from simulated_pairs import MARGIN, paired

from harness.compare.gate import verdict_on
from harness.stats.paired import Paired, Z


def tango(n, gained, lost, difference):
    """The score statistic in closed form."""
    b = -gained - lost + (2 * n - gained + lost) * difference
    loss = (math.sqrt(b * b + 8 * n * lost * difference * (1 - difference)) - b) / (4 * n)
    return (gained - lost - n * difference) / math.sqrt(n * (2 * loss + difference * (1 - difference)))


@pytest.mark.parametrize("counts", [(50, 0, 0), (50, 1, 0), (44, 0, 1), (200, 30, 12), (2000, 3, 90)])
def test_the_interval_is_tangos_with_one_answer_a_question(counts):
    estimate = paired(*counts).estimate()

    assert tango(*counts, estimate.low) == pytest.approx(Z)
    assert tango(*counts, estimate.high) == pytest.approx(-Z)


def test_an_interval_stays_within_what_is_possible():
    assert paired(5, 0, 5).estimate().low == -1
    assert paired(1, 1, 0).estimate().high == 1


def test_copies_in_one_cluster_add_no_evidence():
    change = np.repeat([1.0, -1.0, 0.0], [9, 4, 47])
    copied = Paired.of(np.tile(change, 4), np.tile(np.arange(60), 4))

    assert copied.estimate().low == pytest.approx(paired(60, 9, 4).estimate().low)


def test_few_identical_answers_do_not_pass():
    verdicts = [verdict_on(paired(n, 0, 0).estimate(), MARGIN) for n in (50, 188, 189)]

    assert verdicts == ["inconclusive", "inconclusive", "not worse"]
    assert paired(50, 0, 0).clusters_needed(-MARGIN) == 189


@pytest.mark.parametrize("n", [50, 200, 500, 2000])
@pytest.mark.parametrize("discordance", [0.02, 0.05, 0.3])
def test_a_model_worse_by_the_margin_seldom_passes(n, discordance):
    assert simulated.verdict_rates(n, discordance, 400)["not worse"] <= 0.05


def test_it_seldom_passes_on_unequal_clusters():
    assert simulated.clustered_pass_rate(400, 0.02, 200) <= 0.05


def test_a_whole_audit_passes_an_equal_model_and_not_one_that_is_worse_in_one_place():
    assert simulated.audit_verdicts(1000, 0.02, 10)["not worse"] >= 0.8
    assert simulated.audit_verdicts(1000, 0.1, 10, 0.08, simulated.AUDIT[1:2])["worse"] == 1


def test_probes_worse_by_the_margin_seldom_pass():
    assert simulated.probe_pass_rate(300, (0.5, 0.3, 0.2), 0, 100) <= 0.05


@pytest.mark.parametrize(("gained", "lost", "verdict"), [(5, 5, "not worse"), (2, 8, "worse")])
def test_the_questions_needed_settle_it_four_times_in_five(gained, lost, verdict):
    needed = paired(100, gained, lost).clusters_needed(-MARGIN)
    rates = simulated.verdict_rates(needed, (gained + lost) / 100, 300, drop=(lost - gained) / 100)

    assert 0.72 < rates[verdict] < 0.88


@pytest.mark.parametrize("change", simulated.CHANGES)
def test_a_gain_is_called_what_it_is(change):
    assert simulated.cause_rates(change, 1000, 12)[change] >= 0.8
