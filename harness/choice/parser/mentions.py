"""The labels that no cue leads up to, each weighed by the clause that it is in.

Cues are a finite list, so this is the safety net: an answer is in doubt if the reply goes on to name
another option, unless it plainly does so to dismiss or explain it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from harness.choice.parser import words
from harness.choice.parser.normalize import pattern
from harness.choice.parser.references import reference_at
from harness.choice.parser.reply import Candidate, Reference, Reply, Strength, words_in

_LETTER = re.compile(r"(?:(?<![^\s(\[\"':,])|(?<=\bو))[A-Zأبجد](?![\w'^/(+*=-]|\.\w| [=+*/<>^])")
_NO_LABEL = pattern(
    rf"(?:\d|[=+*/<>]|\b{words.HAS_A_LETTER}|\w (?!option|choice)(?-i:[A-Z][a-z]+)(?= $)) \(?$"
)
_WORD = re.compile(r"(?<![a-z] )(?<!ever, )A (?!(?:is|would|fits|seems|and|or|instead|then)\b)\w|I ")
_LEAD = pattern(rf"(?:(?:{words.OPTION}|(?<!\w\w )answer) )?[(\[\"']?$")
_NAMED = pattern(rf"{words.OPTION} $")
_TURNS = pattern(rf"\b[وف]?(?:{words.CONTRASTS}|(?P<corrects>{words.CORRECTS}))")
_NEW_THOUGHT = rf"{words.CONTRASTS}|{words.CONCLUDES}(?! كان)"
_CLAUSE = pattern(rf"(?<!example)[,;] (?=\S)| - (?=\S)|\b[وف]?(?:{_NEW_THOUGHT})")
_CLAUSE_END = pattern(r"[.!?;](?: |$)|, (?!which|but|لكن)")
_DISMISSES = pattern(rf"\b(?:[وف]?(?:ال)?(?:{words.DISMISSES}|{words.DENIES}|{words.UNASSERTED}))|✗")
_FAVOURS = pattern(rf"\b[وف]?{words.FAVOURS}")
_LINKS = pattern(rf"(?:\b{words.LINKS}|[,:→是-]) ?$")
_SUPPOSES = pattern(rf"\b[وف]?{words.SUPPOSES}")
_CONDITION_FOLLOWS = pattern(rf"(?: [^\s,.;]+){{0,5}}? {words.ONLY_IF}")
_OWN_VIEW = pattern(rf"\b[وف]?(?:{_NEW_THOUGHT}|now\b|الآن)|;")
_REACH = 200


def is_supposed(reply: Reply, reference: Reference) -> bool:
    """Whether an option answers another question, or only at first sight: "If it were…, B"."""
    sentence = _OWN_VIEW.split(reply.sentence_to(reference.start))[-1]
    return bool(_SUPPOSES.search(sentence) or _CONDITION_FOLLOWS.match(reply.text, reference.end))


def uncued_choice(reply: Reply) -> Candidate | None:
    """A label that ends the first or last sentence, if its clause favours it or rewords its option."""
    for label in _labels(reply, 0):
        first = len(reply.sentence_to(label.start)) == label.start
        if not (reply.ends_at(label.end) or (first and reply.ends_sentence(label.end))):
            continue
        lead = _lead_up(reply, label)
        if _is_offered(reply, label, lead) and not _is_dismissed(reply, label):
            return Candidate(label, Strength.IMPLIED, label.start - len(lead), hedged=True)
    return None


def _is_offered(reply: Reply, label: Reference, lead: str) -> bool:
    """Whether the words before a label put it forward as the answer."""
    favoured = _favours(reply, lead)
    # It may be a symbol for the words before it, as in "carbon (C)".
    symbol = label.letter.lower() in (word[0] for word in lead.lower().split()[-2:] if len(word) > 3)
    own, other = _overlaps(reply, lead, label)
    if _LINKS.search(lead):
        return favoured or (own > other and lead.endswith((": ", "→ ")))
    if not reply.before(label.start).endswith(f"{lead}("):
        return favoured and label.marked
    whole_reply = len(lead) + 1 == label.start and reply.ends_at(label.end)
    return own > other or (own == other and not symbol and label.letter != "I" and (whole_reply or favoured))


def _favours(reply: Reply, clause: str) -> bool:
    """Whether the clause approves of something, or describes it in the words of the question."""
    said = {word for word in words_in(clause) - words_in(" ".join(reply.options)) if len(word) > 3}
    return bool(_FAVOURS.search(clause)) or (len(said) > 1 and said <= reply.question_words)


def rivals_of(reply: Reply, answer: Candidate) -> set[int]:
    """The other options that the reply names in a way that may overrule `answer`."""
    chosen, rivals = answer.reference, set()
    for label in _labels(reply, max(0, chosen.start - _REACH) if answer.hedged else chosen.end):
        others = set(label.options) - set(chosen.options)
        if len(others) != 1 or _is_dismissed(reply, label):
            continue
        sentence, lead = reply.sentence_to(label.start), _lead_up(reply, label)
        explained = not sentence.strip("( ") or sentence.endswith(" (")  # An item of a list, or an aside.
        # A last Arabic letter may start a word: many files do not say that a reply was cut off.
        fragment = label.end == len(reply.text) and not (label.marked or label.letter.isascii())
        explained = explained or (fragment and not _LINKS.search(lead))
        if (
            _TURNS.search(sentence)
            or (reply.ends_sentence(label.end) and not explained)
            or (_FAVOURS.search(f"{lead} {_clause_from(reply, label.end)}") and not reply.asks_for_the_false)
            or (answer.hedged and label.start < chosen.start and not explained)
            or (0 < label.start - chosen.end < 6 and reply.before(label.start, 4).endswith(("and ", "و")))
        ):
            rivals |= others
    return rivals | _rivals_by_text(reply, chosen)


def _rivals_by_text(reply: Reply, chosen: Reference) -> set[int]:
    """Another option's text after a turn, as in "B, but Jupiter is larger". Without one, it only explains."""
    for turn in _TURNS.finditer(reply.text, chosen.end, chosen.end + _REACH):
        clause = _clause_from(reply, turn.end())
        named = reply.options_in(clause)
        if len(named) != 1 or named & set(chosen.options) or _DISMISSES.search(clause):
            continue
        same_sentence = len(reply.sentence_to(turn.start())) >= turn.start() - chosen.start
        if turn["corrects"] or same_sentence or _favours(reply, clause):
            return named
    return set()


def _labels(reply: Reply, start: int) -> Iterator[Reference]:
    """The labels from `start`, without the letters that are words, units, variables or parts of names."""
    text = reply.text
    for letter in _LETTER.finditer(text, start):
        at = letter.start()
        if at < start or _WORD.match(text, at) or _NO_LABEL.search(reply.before(at, 20)):
            continue
        if not (label := reference_at(reply, at)) or label.by != "label":
            continue
        start, marked = label.end, label.marked or bool(_NAMED.search(reply.before(at, 20)))
        if min(label.options) < reply.n_options and (marked or letter[0] not in reply.letters_shown):
            yield replace(label, marked=marked)


def _lead_up(reply: Reply, label: Reference) -> str:
    """The label's clause as far as the label, without a word such as "option"."""
    return _CLAUSE.split(_LEAD.sub("", reply.sentence_to(label.start)))[-1]


def _clause_from(reply: Reply, position: int) -> str:
    return _CLAUSE_END.split(reply.line_from(position).lstrip(","), maxsplit=1)[0]


def _is_dismissed(reply: Reply, label: Reference) -> bool:
    clause = f"{_lead_up(reply, label)}| {_clause_from(reply, label.end)}"
    return bool(_DISMISSES.search(clause)) or is_supposed(reply, label)


def _overlaps(reply: Reply, lead: str, label: Reference) -> tuple[int, int]:
    """How many words the clause shares with the label's option, and the most that it shares with another."""
    said = {word[:5] for word in words_in(lead) if len(word) > 3 or word.isdigit()} | words_in(label.letter)
    stems = [{word[:5] for word in words_in(option)} for option in reply.options]
    counts = [len(said & own) for own in stems] or [0] * reply.n_options
    return counts.pop(min(label.options)), max(counts, default=0)
