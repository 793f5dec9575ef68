"""A probe score means something only if all of these hold.

After voidwest, "Lexical Split Design and Representation-Interface Validity in Decoder-Only Morphology
Probing".
"""

import pytest

from harness.stale import mismatches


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
def test_rival_baselines_learn_from_training_rows_only(probing, rule_out):
    """The lookups, and on a sampled cell the character n-grams, predict what plain versions of them do."""
    rule_out(probing.faults.rivals(), "A baseline is not the one that it is called")


@pytest.mark.invariant
def test_intervals_resample_whole_groups(probing, split, rule_out):
    """Intervals resample lemmas or held-out groups, not the rows within them."""
    rule_out(probing.faults.resampling(split), "The intervals are too narrow")


@pytest.mark.invariant
def test_states_come_from_the_weights_asked_for(probing, rule_out):
    """The bundle has the revision, base, dtype and quantization that the run names."""
    rule_out(mismatches(probing.weights), "The bundle is stale")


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
def test_every_state_belongs_to_its_own_token(probing, rule_out):
    """Over all rows, the same token in the same place has the same embedding."""
    rule_out(probing.faults.own_tokens(), "States are stored under other rows or tokens")


@pytest.mark.invariant
def test_interface_pools_the_tokens_that_it_names(probing, interface, rule_out):
    """On sampled rows, the probe is given the named block's state at the named tokens."""
    rule_out(probing.faults.pooling(interface), "The probe reads other states than its interface names")


@pytest.mark.invariant
def test_test_labels_cannot_change_the_selected_layer(probing, rule_out):
    """Layers are chosen on development rows alone, and the shuffled control chooses its own."""
    rule_out(probing.faults.layer_choice(), "A layer was not chosen by its own development scores")


@pytest.mark.invariant
def test_fast_ridge_predicts_what_scikit_learn_does(probing, interface, rule_out):
    """On a sampled cell, the probe is StandardScaler + RidgeClassifier fitted on training rows."""
    rule_out(probing.faults.ridge(interface), "The probe is not scikit-learn's pipeline")


@pytest.mark.invariant
def test_control_labels_are_permuted_inside_each_part(probing, task, split, rule_out):
    """The shuffle moves the labels of train, development and test, and none from one to another."""
    rule_out(probing.faults.unshuffled(task, split), "The shuffled control is not shuffled as stated")


@pytest.mark.invariant
def test_shuffled_labels_do_not_beat_the_majority_baseline(probing, interface, task, split, rule_out):
    """With labels shuffled, no fold is above the majority's accuracy by more than chance explains."""
    rule_out(probing.faults.shuffled(interface, task, split), "Real labels leak into the shuffled control")


@pytest.mark.invariant
def test_scores_follow_from_the_saved_predictions(probing, rule_out):
    """Every score, baseline and delta equals a recount from the predictions and the data's labels."""
    rule_out(probing.faults.table(probing.tables), "A table does not hold the metric that it names")
