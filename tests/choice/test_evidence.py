"""Answers that say nothing about the model: unreadable, cut off, refused, or with no mass on the labels."""

from dataclasses import replace

import pytest

from harness.choice.analysis import Analysis
from harness.choice.answers import Answers
from harness.choice.records import Response
from harness.choice.tables import result_tables
from harness.data.requests import Reply


def answers(scoring, *replies):
    blank = Response(audit="recorded", id="", variant="", n_options=4, gold=1)
    return Answers(
        [replace(blank, id=str(i), **reply) for i, reply in enumerate(replies)], scoring, "unambiguous"
    )


def rescored(audit, change):
    return Analysis([replace(r, **change(r)) for r in audit.responses], "unambiguous", 0.05)


BOLD = {"text": "**B**", "logprobs": (-15, -12, -15, -15)}
PLAIN = {"text": "B", "logprobs": (-5, -0.1, -5, -5)}


def test_text_is_no_evidence_when_most_of_it_is_unparsed():
    assert answers("text", PLAIN, {"text": "Well"}).why_no_evidence == ""
    why = answers("text", PLAIN, {"text": "Well"}, {"text": "Well"}).why_no_evidence
    assert "2 of 3" in why
    assert "'Well'" in why


def test_cut_off_replies_name_the_option_that_mends_them():
    assert "--max-tokens" in answers("text", {"text": "<think>Well", "cut_off": True}).why_no_evidence


def test_likelihoods_are_no_evidence_when_most_have_next_to_no_mass():
    assert answers("text", BOLD).why_no_evidence == ""
    assert answers("likelihood", BOLD, PLAIN).why_no_evidence == ""
    assert "next to no probability" in answers("likelihood", BOLD, BOLD, PLAIN).why_no_evidence
    assert (
        "next to no probability"
        in answers("likelihood", {"logprobs": (None, -12, None, None)}).why_no_evidence
    )
    assert "unparsed" in answers("likelihood", {"logprobs": (None,) * 4}).why_no_evidence


@pytest.mark.parametrize(
    "replies",
    [
        [BOLD | {"extra": {"logprobs_of": "options"}}],
        [BOLD, BOLD, {"logprobs": (3, 12, 1, 0)}],
        [{"logprobs": (None, -7.5, None, None)}],
    ],
    ids=["whole option texts", "logits", "a server's lower bound"],
)
def test_likelihoods_whose_mass_is_not_known_to_be_small_are_evidence(replies):
    assert answers("likelihood", *replies).why_no_evidence == ""


def test_the_record_names_the_likelihoods_that_are_no_evidence(simulate, questions):
    audit = simulate(lambda *_: Reply(**BOLD), questions(4), audit=["option-position"])
    assert audit.record()["unusable"] == [{"audit": "option-position", "scoring": "likelihood"}]


def test_a_note_counts_repeated_questions(simulate, questions):
    first, second = questions(2)
    audit = simulate(lambda *_: 0, [first, second, replace(first, id="copy")], audit=["arabic-labels"])
    assert "Repeats of another question, and so counted in its cluster: 1." in audit.analysis.notes()


def refuse(response):
    """Half the questions are refused in English, and wherever the answer is at B."""
    refused = int(response.id[1:]) % 2 and response.variant in ("english-instruction", "correct_B")
    return {"text": None, "logprobs": None, "error": "content filter"} if refused else {}


@pytest.mark.parametrize("scoring", ["text", "likelihood"])
def test_a_refused_prompt_costs_only_itself_and_is_no_evidence_of_bias(simulate, questions, scoring):
    analysis = rescored(simulate(lambda k, gold, *_: gold, questions(300)), refuse)
    tables = {
        name: [row for row in rows if row["scoring"] == scoring]
        for name, rows in result_tables(analysis, []).items()
    }
    (rotated,) = [row for row in tables["choice"] if row["audit"] == "option-position"]
    assert (rotated["accuracy_all"], rotated["parse_failure_rate"]) == (0.875, 0.125)
    assert (rotated["position_range"], rotated["label_bias"], rotated["position_p"]) == (0, 0, 1)
    assert rotated["consistency_all_variants"] == rotated["accuracy_circular"] == 1
    assert {(row["reason"], row["example"]) for row in tables["choice_unparsed"]} == {
        ("unanswered", "content filter")
    }
    decided = {row["finding"] for row in tables["choice_findings"]}
    assert decided.isdisjoint(("wording", "position", "label-preference"))


def test_rotations_with_a_refusal_in_every_question_give_accuracy_alone(simulate, questions):
    audit = simulate(lambda k, gold, *_: gold, questions(2)[1:], audit=["option-position"])
    text, likelihood = result_tables(rescored(audit, refuse), [])["choice"]
    assert (text["accuracy_all"], likelihood["accuracy_all"], text["position_gap"]) == (0.75, 0.75, None)
