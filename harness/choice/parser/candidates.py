"""The places where a reply chooses or rejects an option, each with how firmly it does."""

import re
from dataclasses import replace
from itertools import pairwise

from harness.choice.parser import words
from harness.choice.parser.mentions import is_supposed, uncued_choice
from harness.choice.parser.normalize import lower_case, lower_case_pattern, pattern
from harness.choice.parser.opening import ARABIC_AFTER_LATIN, opening, starts_a_plan
from harness.choice.parser.references import begins_own_text, is_complete, reference_at, single_reference_at
from harness.choice.parser.remarks import VERB, remark_on
from harness.choice.parser.reply import Candidate, Reference, Reply, Strength

_CUE = lower_case_pattern(
    rf"(?<!\w)(?=\w)(?:[وف](?=\w\w))??"
    rf"(?:(?P<states>(?:final )?(?:{words.STATES}))|(?P<chooses>{words.CHOOSES}:?)"
    rf"|(?P<names>(?:final )?{words.NAMES_ANSWER})|(?P<denies>{words.DENIES})|(?P<hedges>{words.HEDGES},?)"
    rf"|(?P<implies>{words.IMPLIES}{words.ASIDE}[,:]?)|(?P<points>{words.POINTS})"
    rf"|(?P<clause>{words.JOINS_CLAUSES}))|(?P<line>\n)(?!\n)|(?P<sentence>[.!?] )|(?P<comma>[,;:] )"
    r"|(?P<aside> (?=\(option))"
)
"""Every place after which an option may be named."""
_FINAL = pattern("final|نهائي")
_CLAUSE_START = pattern(rf"[.!?,;:\n]|(?-i:(?<=[ A-Z)]))- ?$|\b[وف]?{words.NEW_CLAUSE}")
_OWN_CLAUSE = pattern(rf"ف|و?{words.NEW_CLAUSE}|{words.CORRECTS}")
_EXAMPLE = pattern(r"(?:for example,?|e\.g\.,?|format|like this|بصيغة|(?:example|مثال|مثلا):)\W*$")
_CONDITION = pattern(r"(?:^\W*|[:,] |but |أما )(?:if|و?لو|و?إذا كانت?)\b")
_WOULD = pattern(r"\bwould\b")
_REVIEWS = pattern(r"(?:\b(?:each|every|the) (?:option|choice)s?|الخيارات|كل خيار)[^.:\n]{0,20}[.:]\s*\(?$")
_AS_FOR = pattern(r"\b(?:whereas|while|و?أما|بينما)\b")
_CONCLUDES = pattern(rf"\W*[وف]?{words.CONCLUDES}")
_NEXT_WORD = re.compile(r"(?<=[B-HJ-Z]) (?:[A-Z][a-z]|the |it |is |with |when |if )|(?<=[أبج]) (?!او\b)\w\w")
"""A word after "the answer is B" that does not make one term with the letter, as "cells" would."""
_LINE_START = re.compile(r"(?m)^(?=.)")
_INLINE_LIST = re.compile(r"(?i)\(?[aأ][.)] .{1,200}?[ (][bب][.)] ")


def collect(reply: Reply) -> list[Candidate]:
    """The reply's candidates, in the order of the text."""
    found = [first] if (first := opening(reply)) else []
    read_to = first.reference.end if first else 0
    for cue in _CUE.finditer(lower_case(reply.text), read_to):
        if cue.end() < read_to or not (reference := reference_at(reply, cue.end())):
            continue
        if candidate := _after_cue(reply, cue, reference):
            found.append(candidate)
        # A long list is read once, and not again from each comma.
        if candidate or reference.end - reference.start > 20:
            read_to = reference.end
    found = [
        one for one in found if one.strength == Strength.REJECTED or not is_supposed(reply, one.reference)
    ]
    if all(one.strength == Strength.REJECTED for one in found) and (uncued := uncued_choice(reply)):
        found = sorted([*found, uncued], key=lambda one: one.reference.start)
    neighbours = _list_items(reply) if found else {}
    return [_as_item(candidate, neighbours) for candidate in found]


def _list_items(reply: Reply) -> dict[int, int]:
    """The items of a list of the options, which choose none: for each one's start, a neighbour's option."""
    neighbours = {int(reply.text[0] == "("): 1} if _INLINE_LIST.match(reply.text) else {}
    if "\n" not in reply.text:
        return neighbours
    heads = (single_reference_at(reply, line.start()) for line in _LINE_START.finditer(reply.text))
    offered = (head for head in heads if head and head.options[0] < reply.n_options)
    items = [head for head in offered if head.marked or is_complete(reply, head)]
    for one, other in pairwise(items):
        between = reply.text[one.end : other.start]
        in_order = other.options[0] == one.options[0] + 1
        if one.options == other.options or not (in_order or between.count("\n") == 1):
            continue
        if one.letter.isascii() != other.letter.isascii():
            continue
        neighbours[other.start] = one.options[0]
        set_apart = between.count("\n") > 1 and len(reply.line_from(other.start).split()) > 2
        stands_first = one is items[0] and reply.ends_line(one.end) and not reply.ends_line(other.end)
        if not (stands_first and (set_apart or not one.marked)):  # Else it is the answer, before a review.
            neighbours[one.start] = other.options[0]
    return neighbours


def _as_item(candidate: Candidate, neighbours: dict[int, int]) -> Candidate:
    """The candidate, weakened to `LISTED` if it is only an item in a list of the options."""
    reference = candidate.reference
    if reference.start not in neighbours or candidate.verdict or candidate.strength == Strength.REJECTED:
        return candidate
    options = (*reference.options, neighbours[reference.start])
    return Candidate(replace(reference, options=options), Strength.LISTED, candidate.start)


def _after_cue(reply: Reply, cue: re.Match[str], reference: Reference) -> Candidate | None:
    """The candidate that a cue makes of the option after it; None where it is not the model's own choice."""
    kind, start = cue.lastgroup, cue.start()
    if kind == "denies":
        return Candidate(reference, Strength.REJECTED, start) if is_complete(reply, reference) else None
    if kind in ("line", "sentence", "comma"):
        return remark_on(reply, reference, cue.end()) or _standing_alone(reply, cue, reference)
    clause = "" if _OWN_CLAUSE.match(cue[0]) else _CLAUSE_START.split(reply.before(start))[-1]
    if pattern(rf"\b[وف]?{words.UNASSERTED}").search(clause) or reply.text.startswith("?", reference.end):
        return None
    low = kind == "points" and pattern(rf"\b{words.RANKS_LOW}").search(clause)
    if low and low[0].lower() not in reply.question_words:
        return None
    if kind in ("states", "chooses"):
        return _stated(reply, cue, reference)
    if remark := remark_on(reply, reference, start):
        return remark
    if kind == "clause" or not is_complete(reply, reference):
        return None
    if kind == "names":
        # In English, "answer B" is a remark on one option unless it heads its clause.
        heads = not cue[0].isascii() or not clause.strip() or _FINAL.match(cue[0])
        return _stated(reply, cue, reference) if heads else None
    if not (_is_chosen_text if reference.by == "text" else _is_plainly_a_label)(reply, reference, kind):
        return None
    alternative = kind == "hedges" and pattern(words.OR).match(cue[0])
    return Candidate(reference, Strength.LISTED if alternative else Strength.IMPLIED, start, kind == "hedges")


def _stated(reply: Reply, cue: re.Match[str], reference: Reference) -> Candidate | None:
    """The option after "the answer is", if the phrase ends with it and does not go on to call it wrong."""
    text, end, whole = reply.text, reference.end, _is_whole(reply, reference)
    own_line = "\n" in text[cue.end() : reference.start]
    if (own_line and starts_a_plan(reply, reference)) or _EXAMPLE.search(reply.before(cue.start(), 20)):
        return None
    subject = end - reference.start <= 2 and VERB.match(text, end)
    if (own_line or subject or not whole or not reference.marked) and text.startswith(" ", end):
        remark = remark_on(reply, reference, cue.start())
        if remark and (remark.strength == Strength.REJECTED or not whole):
            return remark
    if not whole or (cue["chooses"] and reference.by != "label" and not reply.ends_sentence(end)):
        return None
    strength = Strength.FINAL if _FINAL.search(cue[0]) else Strength.STATED
    sentence = reply.sentence_to(cue.start())
    would = _WOULD.search(cue[0]) and cue["states"] and "," in sentence and not _CONCLUDES.match(sentence)
    hedged = text.startswith(" if ", end) or bool(would or _CONDITION.search(sentence))
    return Candidate(reference, strength, cue.start(), hedged)


def _is_whole(reply: Reply, reference: Reference) -> bool:
    """Whether the phrase ends with the reference, or goes on in a way that leaves it an answer."""
    text, end = reply.text, reference.end
    if is_complete(reply, reference) or (reference.marked and not text.startswith(("^", "(", " ="), end)):
        return True
    return reference.by == "label" and bool(
        (begins_own_text(reply, reference) and reference.letter not in "aAI")
        or ARABIC_AFTER_LATIN.match(text, end)
        or _NEXT_WORD.match(text, end)
    )


def _standing_alone(reply: Reply, cue: re.Match[str], reference: Reference) -> Candidate | None:
    """An option that is a line to itself, or the reply's last sentence."""
    if not reply.ends_line(reference.end) or (reference.by == "position" and not reference.marked):
        return None
    if reference.end == len(reply.text) and not reference.marked:
        unclosed = reply.before(reference.start, 1) in "({" and reference.end == reference.start + 1
        # A short reply that ends in one Arabic letter has most likely been cut within a word.
        if reply.cut_off or unclosed or (not reference.letter.isascii() and reference.start < 20):
            return None
    if reference.options == (0,) and _REVIEWS.search(reply.before(reference.start, 50)):
        return None  # The first of the options that the reply is about to go through.
    last_label = reference.by == "label" and reply.ends_at(reference.end)
    if cue["line"]:
        return Candidate(reference, Strength.ALONE if last_label else Strength.IMPLIED, cue.end())
    if last_label and not reference.letter.islower() and (cue["sentence"] or reference.marked):
        return Candidate(reference, Strength.IMPLIED, cue.end())
    return None


def _is_plainly_a_label(reply: Reply, reference: Reference, kind: str | None) -> bool:
    """Whether a letter after a weak cue is a label, and no variable, vitamin or pronoun."""
    following = reply.line_from(reference.end, 1)
    if reference.letter == "I" and not reference.marked:
        return following == "."
    if reference.letter.islower():
        return reference.marked and reply.ends_at(reference.end)
    if kind == "points":
        ends_an_aside = reference.end - reference.start == 2 and reply.before(reference.start, 1) == " "
        return reference.marked and not (ends_an_aside and following in (".", ",", ""))
    return reference.marked or reference.by == "label"


def _is_chosen_text(reply: Reply, reference: Reference, kind: str | None) -> bool:
    """Whether an option's text after a weak cue is a choice: it must end the first or last sentence."""
    if kind == "hedges":
        return True
    sentence = reply.sentence_to(reference.start)
    first = len(sentence) == reference.start and not _AS_FOR.search(sentence)
    opens = first and not reply.text[reference.start].isdigit() and reply.ends_sentence(reference.end)
    if kind == "implies":
        return opens or reply.ends_at(reference.end)
    concludes = reply.ends_at(reference.end) and (first or bool(_CONCLUDES.match(sentence)))
    return concludes and reply.options_in(sentence) <= set(reference.options)
