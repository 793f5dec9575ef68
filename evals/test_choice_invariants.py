"""The multiple-choice measurement is sound."""

import pytest

from harness.choice import checks, score_checks
from harness.data.messages import some
from harness.stale import mismatches


@pytest.mark.invariant(scoring="text")
def test_strict_prompts_get_a_readable_label(audit):
    """Asked for exactly one character, the model names one label."""
    failures = checks.strict_failures(audit.responses, audit.parser)

    assert failures.rate <= audit.parse_tolerance, (
        f"{audit.model}, tolerance {audit.parse_tolerance:g}: {failures}"
    )


@pytest.mark.invariant
def test_permutations_keep_the_question_and_its_answer(audit):
    """Every prompt shows the same question and options, and its answer maps back to the same text."""
    faults = checks.altered(audit.responses)

    assert not faults, f"{audit.data}: the variants do not put the same question: {some(faults)}"


@pytest.mark.invariant
def test_correct_answer_appears_equally_under_every_label(audit):
    """In the position audit, each question has its correct answer once under each of its labels."""
    faults = checks.unbalanced(audit.responses)

    assert not faults, f"{audit.data}: position is confounded with the question: {some(faults)}"


@pytest.mark.invariant
def test_every_prompt_has_exactly_one_response(audit):
    """No prompt is lost or counted twice, and no response answers a prompt that was not put."""
    faults = checks.unmatched(audit.transcript)

    assert not faults, f"{audit.model}: the responses do not match the prompts: {some(faults)}"


@pytest.mark.invariant
def test_replies_come_from_the_weights_asked_for(audit):
    """The stored replies have the revision, base, dtype and quantization that the run names."""
    faults = mismatches(audit.record().get("weights", {}))

    assert not faults, f"{audit.model}: the replies are stale: {some(faults)}"


@pytest.mark.invariant
def test_likelihoods_equal_a_plain_forward(audit):
    """On sampled prompts, the label likelihoods equal those of the prompt run alone."""
    faults = score_checks.departures(audit.responses, audit.record().get("weights", {}))

    assert not faults, f"{audit.model}: the replies are not those of their own prompts: {some(faults)}"


@pytest.mark.invariant(scoring="text")
def test_labels_are_never_read_inside_words(audit):
    """Each parsed response has its label as a letter of its own, and known traps read as they should."""
    faults = score_checks.misread(audit.responses, audit.parser)

    assert not faults, f"{audit.model}: the parser finds labels that were not given: {some(faults)}"


@pytest.mark.invariant
def test_metrics_follow_from_the_responses(audit):
    """Accuracy, parse failures and consistency equal a recount from the responses."""
    faults = score_checks.miscounted(audit.responses, audit.parser, audit.tables["choice"].to_dict("records"))

    assert not faults, f"{audit.model}: the table does not hold the metrics that it names: {some(faults)}"
