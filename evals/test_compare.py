"""A model against --baseline, or its untrained weights, paired on the same questions or words.

A run with nothing to compare with does not collect these.
"""

import pytest


@pytest.mark.finding
@pytest.mark.gate
def test_answers_are_no_worse_than_the_baseline(audit, against_baseline, decide):
    """Accuracy is less than --max-drop below the baseline's, overall and as asked, and no audit is worse."""
    decide(against_baseline(audit).no_worse())


@pytest.mark.finding
@pytest.mark.gate
def test_probes_are_no_worse_than_the_baseline(probing, against_baseline, decide):
    """On the headline split, the probes' mean macro-F1 is less than --max-drop below the baseline's."""
    decide(against_baseline(probing).no_worse())


@pytest.mark.finding
@pytest.mark.parametrize("scoring", ["text", "likelihood"])
def test_gain_over_the_baseline_is_real(audit, scoring, against_baseline, decide):
    """Accuracy beats the baseline's by more than formatting, label preference, order or wording explain."""
    decide(against_baseline(audit).real_gain(scoring))


@pytest.mark.finding
def test_probes_beat_the_baseline(probing, against_baseline, decide):
    """On the headline split, the probes' mean macro-F1 is above the baseline's."""
    decide(against_baseline(probing).gain())


@pytest.mark.finding
def test_training_helps(probing, against_untrained, decide):
    """On the headline split, the probes' mean macro-F1 is over 0.05 above that of one untrained draw.

    One random initialization can beat another by a few points, which the interval does not cover.
    """
    decide(against_untrained(probing).gain(beyond=0.05))
