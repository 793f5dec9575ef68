"""Collects the places where a reply chooses or rejects an option, each with how firmly it does."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum

from harness.choice.parser import words
from harness.choice.parser.lists import fills_line, listed
from harness.choice.parser.normalize import pattern
from harness.choice.parser.references import Reference, begins_own_text, is_complete, reference_at
from harness.choice.parser.reply import Reply, words_in


class Strength(IntEnum):
    REJECTED = 0
    """ "Not B", "B is wrong"."""
    LISTED = 1
    """An item in a list of the options, or an alternative: "or B"."""
    IMPLIED = 2
    """ "So B", "B is correct"."""
    ALONE = 3
    """It opens the reply, or is its last line."""
    STATED = 4
    """ "The answer is B"."""
    FINAL = 5
    """ "Final answer: B", or an answer in a box, a tag or a JSON field."""


@dataclass(frozen=True, slots=True)
class Candidate:
    reference: Reference
    strength: Strength
    start: int
    """Where its cue starts."""
    hedged: bool = False
    """It is offered as one possibility."""
    verdict: bool = False
    """The option is only called correct, which in a question that asks for the false one is no choice."""


_CUE = pattern(
    rf"(?<!\w)(?:[وف](?=\w\w))??(?:(?P<states>(?:final )?(?:{words.STATES}))|(?P<chooses>{words.CHOOSES}:?)"
    rf"|(?P<names>(?:final )?{words.NAMES_ANSWER})|(?P<denies>{words.DENIES})|(?P<hedges>{words.HEDGES})"
    rf"|(?P<implies>{words.IMPLIES})|(?P<points>{words.POINTS})|(?P<clause>(?:and|that|only|أن|لكن)\b))"
    r"|(?P<line>\n)(?!\n)|(?P<sentence>[.!?] )|[,;:] |(?P<aside> (?=\(option))"
)
_SCAFFOLD = pattern(r"(?:A|ج|assistant) ?:\s")
"""It answers "Q:" or "س:"."""
_FINAL = pattern("final|نهائي")
_CLAUSE_START = pattern(rf"[.!?,;:\n]|\b[وف]?{words.NEW_CLAUSE}")
_SENTENCE_START = re.compile(r"[.!?] |\n")
_UNASSERTED = pattern(rf"\b[وف]?{words.UNASSERTED}")
_CONDITION = pattern(r"\W*(?:but |however, )?(?:if|و?لو|و?إذا كانت?)\b")
_CONCLUDES = pattern(rf"\W*[وف]?{words.CONCLUDES}")
_IS_THE_ANSWER, _IS_RIGHT, _IS_WRONG = map(pattern, (words.IS_THE_ANSWER, words.IS_RIGHT, words.IS_WRONG))
_OR = pattern(words.OR)
_PLURAL = pattern(r"\bare\b|صحيحت?ان")
_PLAN = pattern(rf"[.:]? {words.STARTS_A_PLAN}")
_SURNAME = re.compile(r"\. ([A-Z][a-z]+)(?:'s)? (?!of )[a-z]{2}")
_SENTENCE = pattern(words.STARTS_A_SENTENCE)
_IS = pattern(r" (?:is|are|was|ه[يو]) ")
_OTHER_SCRIPT = re.compile(r"(?<=[A-Z]) (?![وأا]و?\b)[\u0621-\u064a]")
_NEXT_WORD = re.compile(r"(?<=[B-HJ-Z]) (?:[A-Z][a-z]|the |it |is |with |when |if )|(?<=[أبج]) (?!او\b)\w\w")


def collect(reply: Reply) -> list[Candidate]:
    """In the order of the text."""
    found, neighbours, read_to = [], listed(reply), 0
    if (opening := _opening(reply)) is not None:
        found.append(opening)
        read_to = opening.reference.end
    for cue in _CUE.finditer(reply.text, read_to):
        if cue.end() < read_to or not (reference := reference_at(reply, cue.end())):
            continue
        if candidate := _after_cue(reply, cue, reference):
            found.append(candidate)
        if (
            candidate or reference.end - reference.start > 20
        ):  # A long list is read once, not from each comma.
            read_to = reference.end
    return [_as_item(candidate, neighbours) for candidate in found]


def closes_reply(reply: Reply, reference: Reference) -> bool:
    return len(reply.text) - reference.end < 5 and not reply.text[reference.end :].strip(" .!\n\"')")


def sentence_before(reply: Reply, position: int) -> str:
    return _SENTENCE_START.split(reply.before(position, 300))[-1]


def _as_item(candidate: Candidate, neighbours: dict[int, int]) -> Candidate:
    reference = candidate.reference
    if reference.start not in neighbours or candidate.verdict or candidate.strength == Strength.REJECTED:
        return candidate
    options = (*reference.options, neighbours[reference.start])
    return Candidate(replace(reference, options=options), Strength.LISTED, candidate.start)


def _opening(reply: Reply) -> Candidate | None:
    """What the reply starts with, where that is an option."""
    scaffold = _SCAFFOLD.match(reply.text)
    if scaffold and (after := reference_at(reply, scaffold.end())) and fills_line(reply, after):
        return Candidate(after, Strength.ALONE, 0)
    if not (reference := reference_at(reply, 0)):
        return None
    if judged := _judged(reply, reference, 0):
        return judged
    if fills_line(reply, reference) or reply.text[reference.end :] == "?":
        return Candidate(reference, Strength.ALONE, 0)
    if reference.by == "label":
        # The first of a series may also number a heading.
        doubtful = (
            reference.letter in "aAأI" and not begins_own_text(reply, reference) and not reference.marked
        )
        if _opens_as_label(reply, reference):
            return Candidate(reference, Strength.IMPLIED if doubtful else Strength.ALONE, 0)
        return Candidate(reference, Strength.IMPLIED, 0) if _restates_question(reply, reference) else None
    if reference.by == "position":
        return (
            Candidate(reference, Strength.IMPLIED, 0)
            if reference.marked and is_complete(reply, reference)
            else None
        )
    return Candidate(reference, Strength.IMPLIED, 0) if _opens_as_text(reply, reference) else None


def _opens_as_label(reply: Reply, label: Reference) -> bool:
    """Whether a letter that has more on its line is a label, and no initial, variable or step of a plan."""
    rest = reply.line_from(label.end)
    if begins_own_text(reply, label) or len(label.options) > 1:
        return True
    if label.options == (0,) and _PLAN.match(rest):
        return False
    if label.letter in "aiI" and not reply.options_in(reply.line_from(label.start)) and reply.options:
        return label.letter == "I" and bool(_SENTENCE.match(rest.lstrip(". ")))
    if label.marked:
        return is_complete(reply, label) or (label.start <= 1 and not rest.startswith("?"))
    if label.letter == "I" and rest.startswith(","):
        return False
    if label.letter.islower() and (reply.options or not rest.startswith(". ")):
        return False
    if reply.options and (name := _SURNAME.match(rest)) and not _SENTENCE.match(name[1]):
        return bool(reply.options_in(rest))
    return is_complete(reply, label) or bool(_OTHER_SCRIPT.match(reply.text, label.end))


def _opens_as_text(reply: Reply, text: Reference) -> bool:
    """As in "Mars, because…", where no other option comes up."""
    said = is_complete(reply, text) and not reply.text.startswith(":", text.end)
    return (said or _restates_question(reply, text)) and reply.options_in(reply.text) == set(text.options)


def _restates_question(reply: Reply, subject: Reference) -> bool:
    """As in "Mars is the red planet", when the red planet is what was asked for."""
    if reply.cut_off or not (verb := _IS.match(reply.text, subject.end)):
        return False
    said = words_in(_SENTENCE_START.split(reply.line_from(verb.end()))[0])
    return len(said) > 1 and said <= reply.question_words


def _judged(reply: Reply, reference: Reference, start: int) -> Candidate | None:
    """An option that the words after it call right or wrong."""
    text, end = reply.text, reference.end
    if reference.letter.islower() and not reference.marked:
        return None
    if reference.by != "label" and not reference.marked and not text.startswith((" ", ":"), end):
        return None
    remark = _IS_WRONG.match(text, end) or _IS_THE_ANSWER.match(text, end) or _IS_RIGHT.match(text, end)
    if not remark or text.startswith("?", remark.end()):
        return None
    if remark.re is _IS_WRONG:
        # After a bare label and a full stop, the word is the option's own, as in "B. خطأ".
        own = not reply.options and remark[0].count(" ") <= 2 and not _IS.search(remark[0])
        own &= remark[0][0] in ".:" or text[end - 1] == ")"
        return (
            None
            if own or begins_own_text(reply, reference)
            else Candidate(reference, Strength.REJECTED, start)
        )
    if len(reference.options) == 1 and _PLURAL.search(remark[0]):
        return None  # The last of several.
    if remark.re is _IS_THE_ANSWER:
        return Candidate(reference, Strength.STATED, start)
    also = bool(remark["also"] or remark["too"])
    return Candidate(reference, Strength.IMPLIED, start, hedged=also, verdict=True)


def _after_cue(reply: Reply, cue: re.Match[str], reference: Reference) -> Candidate | None:
    kind, start = cue.lastgroup, cue.start()
    if kind == "denies":
        return Candidate(reference, Strength.REJECTED, start) if is_complete(reply, reference) else None
    if kind in ("line", "sentence", None):
        return _judged(reply, reference, cue.end()) or _standing_alone(reply, cue, reference)
    clause = _CLAUSE_START.split(reply.before(start))[-1]
    if not cue[0].startswith("ف") and kind != "implies" and _UNASSERTED.search(clause):
        return None
    if kind == "implies" and not _CLAUSE_START.match(cue[0]) and _UNASSERTED.search(clause):
        return None
    if reply.text.startswith("?", reference.end):
        return None
    if kind in ("states", "chooses"):
        return _stated(reply, cue, reference)
    if judged := _judged(reply, reference, start):
        return judged
    if kind == "clause" or not is_complete(reply, reference):
        return None
    if kind == "names":
        # English "answer B" is a remark on one option, unless it heads its line.
        heads = not cue[0].isascii() or not clause.strip() or cue[0].lower().startswith("final")
        return _stated(reply, cue, reference) if heads else None
    if not _plainly_an_option(reply, reference, kind):
        return None
    alternative = kind == "hedges" and _OR.match(cue[0])
    return Candidate(reference, Strength.LISTED if alternative else Strength.IMPLIED, start, kind == "hedges")


def _stated(reply: Reply, cue: re.Match[str], reference: Reference) -> Candidate | None:
    text, end = reply.text, reference.end
    whole = is_complete(reply, reference) or (reference.marked and not text.startswith(("^", "(", " ="), end))
    if reference.by == "label" and not whole:
        whole = begins_own_text(reply, reference) and reference.letter not in "aAI"
        whole |= bool(_OTHER_SCRIPT.match(text, end) or _NEXT_WORD.match(text, end))
    own_line = "\n" in text[cue.end() : reference.start]
    if own_line and reference.options == (0,) and _PLAN.match(text, end):
        return None
    subject = end - reference.start <= 2 and _IS.match(text, end)
    if (own_line or subject or not whole or not reference.marked) and text.startswith(" ", end):
        judged = _judged(reply, reference, cue.start())
        if judged and (judged.strength == Strength.REJECTED or not whole):
            return judged
    if not whole or (cue["chooses"] and reference.by != "label" and not _ends_sentence(reply, reference)):
        return None
    strength = Strength.FINAL if _FINAL.search(cue[0]) else Strength.STATED
    hedged = bool(_CONDITION.match(sentence_before(reply, cue.start())))
    return Candidate(reference, strength, cue.start(), hedged)


def _ends_sentence(reply: Reply, reference: Reference) -> bool:
    return fills_line(reply, reference) or reply.text.startswith(". ", reference.end)


def _standing_alone(reply: Reply, cue: re.Match[str], reference: Reference) -> Candidate | None:
    """An option that is a line to itself, or the reply's last sentence."""
    last = closes_reply(reply, reference)
    if not fills_line(reply, reference) or (reference.by == "position" and not reference.marked):
        return None
    if reference.end == len(reply.text) and not reference.marked:
        # A short reply that ends in one Arabic letter has most likely been cut within a word.
        unclosed = reply.before(reference.start, 1) in "({" and reference.end == reference.start + 1
        if reply.cut_off or unclosed or (not reference.letter.isascii() and reference.start < 20):
            return None
    if cue["line"]:
        strength = Strength.ALONE if last and reference.by == "label" else Strength.IMPLIED
        return Candidate(reference, strength, cue.end())
    label = (
        reference.by == "label" and not reference.letter.islower() and (cue["sentence"] or reference.marked)
    )
    return Candidate(reference, Strength.IMPLIED, cue.end()) if last and label else None


def _plainly_an_option(reply: Reply, reference: Reference, kind: str | None) -> bool:
    """After a weak cue, a letter may be a variable or a vitamin, and an option's text a passing mention."""
    if reference.by != "text":
        if reference.letter.islower():
            return reference.marked and closes_reply(reply, reference)
        unopened = reference.end - reference.start == 2 and reply.before(reference.start, 1) == " "
        if kind == "points":
            return reference.marked and not (unopened and reply.line_from(reference.end, 1) in (".", ",", ""))
        return reference.marked or reference.by == "label"
    if kind == "hedges":
        return True
    sentence = sentence_before(reply, reference.start)
    only = len(sentence) == reference.start
    if not (only or closes_reply(reply, reference)) or not _ends_sentence(reply, reference):
        return False
    if kind == "implies":
        return True
    return (only or bool(_CONCLUDES.match(sentence))) and reply.options_in(sentence) <= set(reference.options)
