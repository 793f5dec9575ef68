"""A probe score means something only if all of these hold.

After voidwest, "Lexical Split Design and Representation-Interface Validity in Decoder-Only Morphology
Probing".
"""

import pytest


@pytest.mark.invariant
def test_no_group_key_is_shared_across_folds(probing, split, rule_out):
    """No key is in two of train, development and test."""
    rule_out(probing.faults.shared_keys(split), "A probe could score by memorizing words")


@pytest.mark.invariant
def test_every_row_is_tested_exactly_once(probing, split, rule_out):
    """The five test parts cover the data without overlap."""
    rule_out(probing.faults.coverage(split), "The folds do not partition the data")


@pytest.mark.invariant
def test_majority_baseline_uses_training_labels_only(probing, task, split, rule_out):
    """The majority baseline predicts training's commonest class, whatever the test labels are."""
    rule_out(probing.faults.majority(task, split), "The majority baseline is not training's")


@pytest.mark.invariant
def test_bundle_has_its_identity_order_shapes_and_finite_values(probing, rule_out):
    """The stored states are this model's, in the data's order, complete and finite."""
    rule_out(probing.faults.bundle(), "The bundle is unsound")


@pytest.mark.invariant
def test_alignment_covers_span_contiguously(probing, prompt, rule_out):
    """For every example, the target's tokens are exactly the run of tokens that overlap the word."""
    rule_out(probing.faults.alignment(prompt), "Misaligned targets were probed")


@pytest.mark.invariant
def test_target_states_do_not_depend_on_what_follows(probing, prompt, rule_out):
    """On sampled rows, the target's states equal those of the prompt cut off after the target."""
    rule_out(probing.faults.target_states(prompt), "Target states are not those of the target's own prefix")


@pytest.mark.invariant
def test_final_states_equal_a_plain_forward(probing, prompt, rule_out):
    """On sampled rows, the prompt's last state equals that of the prompt run alone."""
    rule_out(probing.faults.final_states(prompt), "Packing or padding changed the prompt-final states")


@pytest.mark.invariant
def test_test_labels_cannot_change_the_selected_layer(probing, rule_out):
    """Layers are chosen on development rows alone."""
    rule_out(probing.faults.layer_choice(), "The test rows took part in choosing a layer")


@pytest.mark.invariant
def test_fast_ridge_predicts_what_scikit_learn_does(probing, interface, rule_out):
    """On a sampled cell, the probe is StandardScaler + RidgeClassifier fitted on training rows."""
    rule_out(probing.faults.ridge(interface), "The probe is not scikit-learn's pipeline")


@pytest.mark.invariant
def test_shuffled_labels_do_not_beat_the_majority_baseline(probing, interface, task, split, rule_out):
    """With labels shuffled, no fold is above the majority's accuracy by more than chance explains."""
    rule_out(probing.faults.shuffled(interface, task, split), "Real labels leak into the shuffled control")
