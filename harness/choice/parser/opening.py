"""The option that a reply starts with, where no cue says that it is one."""

import re

from harness.choice.parser import words
from harness.choice.parser.normalize import pattern
from harness.choice.parser.references import STARTS_A_SENTENCE, begins_own_text, is_complete, reference_at
from harness.choice.parser.remarks import VERB, remark_on
from harness.choice.parser.reply import Candidate, Reference, Reply, Strength, words_in

_SCAFFOLD = pattern(r"(?:A|ج|assistant):\s")
"""The heading of an answer, which pairs with "Q:" or "س:"."""
_PLAN = pattern(rf"[.:]? {words.STARTS_A_PLAN}")
_SURNAME = re.compile(r"\. ([A-Z][a-z]+)(?:'s)? (?!of )[a-z]{2}")
ARABIC_AFTER_LATIN = re.compile(r"(?<=[A-Z]) (?![وأا]و?\b)[\u0621-\u064a]")
"""An Arabic word after a Latin capital, which is then no English word."""


def opening(reply: Reply) -> Candidate | None:
    """The candidate that the reply's first words make, if they name an option."""
    scaffold = _SCAFFOLD.match(reply.text)
    if scaffold and (after := reference_at(reply, scaffold.end())) and reply.ends_line(after.end):
        return Candidate(after, Strength.ALONE, 0)
    if not (reference := reference_at(reply, 0)):
        return None
    if remark := remark_on(reply, reference, 0):
        return remark
    if reply.ends_line(reference.end) or reply.text[reference.end :] == "?":
        return Candidate(reference, Strength.ALONE, 0)
    if reference.by == "label" and _is_label(reply, reference):
        may_number_a_heading = reference.letter in "aAأI" and not reference.marked
        return Candidate(reference, Strength.IMPLIED if may_number_a_heading else Strength.ALONE, 0)
    return Candidate(reference, Strength.IMPLIED, 0) if _is_implied(reply, reference) else None


def starts_a_plan(reply: Reply, label: Reference) -> bool:
    """Whether a label only numbers the first step of a plan, as in "A. First, compare…"."""
    return label.options == (0,) and bool(_PLAN.match(reply.text, label.end))


def _is_label(reply: Reply, label: Reference) -> bool:
    """Whether a letter that has more on its line is a label, and no initial, variable or step of a plan."""
    rest = reply.line_from(label.end)
    if begins_own_text(reply, label) or len(label.options) > 1:
        return True
    if starts_a_plan(reply, label):
        return False
    if label.letter in "aiI" and reply.options and not reply.options_in(reply.line_from(label.start)):
        return label.letter == "I" and bool(STARTS_A_SENTENCE.match(rest.lstrip(". ")))
    if label.marked:
        return is_complete(reply, label) or (label.start <= 1 and not rest.startswith("?"))
    if rest.startswith(",") and (label.letter == "I" or ", is " in rest):
        return False
    if label.letter.islower() and (reply.options or not rest.startswith(". ")):
        return False
    if reply.options and (name := _SURNAME.match(rest)) and not STARTS_A_SENTENCE.match(name[1]):
        return bool(reply.options_in(rest))
    return is_complete(reply, label) or bool(ARABIC_AFTER_LATIN.match(reply.text, label.end))


def _is_implied(reply: Reply, reference: Reference) -> bool:
    """Whether the opening implies a choice: "The second option, since…", or "Mars, since…" with no rival."""
    if reference.by == "label":
        return _restates_question(reply, reference)
    if reference.by == "position":
        return reference.marked and is_complete(reply, reference)
    heads_a_step = (":", ". ") if reply.text[reference.end - 1].isdigit() else ":"
    said = is_complete(reply, reference) and not reply.text.startswith(heads_a_step, reference.end)
    said = said or _restates_question(reply, reference)
    return said and reply.options_in(reply.text) == set(reference.options)


def _restates_question(reply: Reply, subject: Reference) -> bool:
    """Whether the sentence goes on in the question's own words, as in "Mars is the red planet"."""
    if reply.cut_off or not (verb := VERB.match(reply.text, subject.end)):
        return False
    said = words_in(reply.line_from(verb.end()).partition(". ")[0])
    return len(said) > 1 and said <= reply.question_words
