"""The multiple-choice measurement is sound."""

import pytest

from harness.choice import checks
from harness.data.messages import some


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
