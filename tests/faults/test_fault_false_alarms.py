"""A sound pipeline trips the one statistical gate no more often than its stated level."""

import numpy as np
import planted
import pytest
from scipy.stats import hypergeom

from harness.probing import checks, controls, rivals

SEEDS = 200


@pytest.fixture(scope="module")
def sound_runs(tmp_path_factory):
    """Each seed has its own words and states: noise, lemma identity, or a real feature."""
    kinds, runs = (planted.noise, planted.identity, planted.feature), []
    for seed in range(SEEDS):
        words = planted.lexicon(np.random.default_rng(seed), n_lemmas=40)
        runs.append(planted.probing_of(tmp_path_factory.mktemp("seed"), kinds[seed % 3], seed, data=words))
    return runs


@pytest.mark.parametrize(
    "level", [controls.ALARM_LEVEL, 0.2], ids=["as shipped", "at a level that can be seen"]
)
def test_false_alarms_of_the_shuffled_control(sound_runs, monkeypatch, level):
    """200 runs expect 0.2 alarms at most at the shipped level, so the rule is also tried at a loose one."""
    monkeypatch.setattr(controls, "ALARM_LEVEL", level)
    monkeypatch.setattr(rivals, "names_for", lambda *_: ["majority"])  # The gate reads no other rival.

    alarms = sum(
        any(
            checks.shuffled_labels_do_not_beat_the_majority_baseline(run, *cell)
            for cell in run.analysis.design.cases()
        )
        for run in sound_runs
    )

    print(f"{alarms} false alarms in {SEEDS} runs at level {level}")
    assert alarms <= level * SEEDS
    assert alarms or level * SEEDS < 1, "a gate that never fires shows nothing"


@pytest.mark.parametrize("ones", [33, 20, 0])
def test_the_p_value_is_exact_for_two_classes_even_where_one_is_absent(ones):
    gold, predicted = (np.arange(33) < ones).astype(int), np.roll(np.arange(33) < 21, 6).astype(int)

    exact = hypergeom.sf((gold & predicted).sum() - 1, 33, ones, 21)

    assert controls.permutation_p(gold, predicted, 0.001) == pytest.approx(exact, abs=0.1)
