"""The tables of voidwest's measurement note on ArabicMMLU stay as they are."""

import pytest


@pytest.mark.frozen
def test_choice_metrics_are_unchanged(audit, freeze):
    """Accuracy, parse failures, consistency, label bias and position range, for each audit."""
    freeze(audit, "choice")


@pytest.mark.frozen
def test_accuracy_by_correct_label_is_unchanged(audit, freeze):
    """Accuracy by the label that the correct answer has."""
    freeze(audit, "choice_positions")


@pytest.mark.frozen
def test_predicted_labels_are_unchanged(audit, freeze):
    """The share of answers that go to each label, or are unparsed."""
    freeze(audit, "choice_labels")


@pytest.mark.frozen
def test_accuracy_by_variant_is_unchanged(audit, freeze):
    """Accuracy and parse failures under each variant."""
    freeze(audit, "choice_variants")


@pytest.mark.frozen
def test_replay_gives_the_published_figures(audit):
    """Every published cell follows from the responses, or from a stated rule that the note applied."""
    unexplained = [row for row in audit.beside_published if not row["agrees"] and not row["explanation"]]

    assert not unexplained, f"{audit.model}: the responses do not give these published cells: {unexplained}"
