"""The words after an option that call it right or wrong, as in "B is correct"."""

from harness.choice.parser import words
from harness.choice.parser.normalize import pattern
from harness.choice.parser.references import begins_own_text
from harness.choice.parser.reply import Candidate, Reference, Reply, Strength

_IS_THE_ANSWER, _IS_RIGHT, _IS_WRONG = map(pattern, (words.IS_THE_ANSWER, words.IS_RIGHT, words.IS_WRONG))
_TICKS = {"✓": Strength.IMPLIED, "✗": Strength.REJECTED}
_PLURAL = pattern(r"\bare\b|صحيحت?ان")
VERB = pattern(r" (?:is|are|was|ه[يو]) ")


def remark_on(reply: Reply, reference: Reference, start: int) -> Candidate | None:
    """The candidate that a remark makes of `reference`, whose clause begins at `start`."""
    text, end = reply.text, reference.end
    # A label may have its full stop before a remark. After an option's text, that ends the sentence.
    may_follow = reference.by == "label" or text.startswith((" ", ":"), end)
    if not reference.marked and (reference.letter.islower() or not may_follow):
        return None
    is_item = reference.by == "label" and reference.marked and reply.starts_line(reference.start)
    if is_item and (tick := reply.line_from(end)[-1:]) in _TICKS:
        return Candidate(reference, _TICKS[tick], start, verdict=True)
    remark = _IS_WRONG.match(text, end) or _IS_THE_ANSWER.match(text, end) or _IS_RIGHT.match(text, end)
    if not remark or text.startswith("?", remark.end()):
        return None
    in_place_of_text = (remark[0][0] in ".:" or text[end - 1] == ")") and not VERB.search(remark[0])
    if remark.re is _IS_WRONG:
        # In "B. خطأ" the word may be the option's own.
        if begins_own_text(reply, reference) or (in_place_of_text and not reply.options):
            return None
        return Candidate(reference, Strength.REJECTED, start)
    if len(reference.options) == 1 and _PLURAL.search(remark[0]):
        return None  # It is the last of several.
    if remark.re is _IS_THE_ANSWER:
        new_sentence = in_place_of_text and text.startswith(" ", remark.end())
        return None if new_sentence else Candidate(reference, Strength.STATED, start)
    strength = Strength.LISTED if remark["possible"] else Strength.IMPLIED
    hedged = bool(remark["also"] or remark["too"] or remark["possible"])
    return Candidate(reference, strength, start, hedged, verdict=True)
