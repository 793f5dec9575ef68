"""The choice among a reply's candidates. Where it is unclear which the model meant, there is none."""

from dataclasses import replace

from harness.choice.labels import LATIN
from harness.choice.parser import words
from harness.choice.parser.mentions import rivals_of
from harness.choice.parser.normalize import pattern, plain_text
from harness.choice.parser.reply import Candidate, Reply, Strength

_CORRECTS = pattern(rf"\b{words.CORRECTS}")
_CONCLUDES = pattern(rf"\b[وف]?{words.CONCLUDES}")
_RETRACTS = pattern(
    r"[^\n]{0,30}?[,.] (?:which|(?:but|however,) (?:it|this|that)) is not "
    r"(?:the )?(?:correct|right|answer)\b|"
    rf"\W*+(?:(?:hm+|oh|wait)\W++)?{words.TAKES_BACK}|"
    rf"\W*+(?:{words.CORRECTS}\W++){{1,3}}(?:that(?:'s| was)?|this|هذا|هذه|ده|هيك){words.IS_WRONG}"
)
_DANGLES = pattern(rf",? (?:{words.OR}|and|و)$")
_REASONING = 5
"""Words between two answers, from which the second may be a conclusion and not just a contradiction."""
_LONG = 100
"""Characters of reasoning, after which a closing paragraph has the last word."""


def resolve(reply: Reply, candidates: list[Candidate], *, first_label: bool) -> int | str:
    """The index of the option chosen, or why there is none."""
    whole = [candidate for candidate in candidates if not _is_fragment(reply, candidate)]
    cut_off = reply.cut_off or len(whole) < len(candidates)
    choices = _choices(reply, whole)
    if first_label:
        labels = [c for c in choices if c.reference.by == "label" and c.strength > Strength.REJECTED]
        labels = [c for c in labels if c.strength > Strength.LISTED] or labels
        options = labels[0].reference.options[:1] if labels else ()
    else:
        options = _settled(reply, choices, cut_off=cut_off)
    if not options:
        return "cut off" if cut_off else "no label"
    if len(options) > 1:
        return "ambiguous"
    return options[0] if options[0] < reply.n_options else "out of range"


def _is_fragment(reply: Reply, candidate: Candidate) -> bool:
    """Whether the text ends within the candidate, so that more of it could make it something else."""
    reference, text = candidate.reference, reply.text
    if _DANGLES.match(text, reference.end):
        return True
    if reference.end < len(text) or not reply.written[-1:].isalnum() or len(reference.options) > 1:
        return False
    if text[reference.start :] == "ا":
        return reply.cut_off or reference.start > 0  # Many files do not say that a reply was cut off.
    written = text[reference.start :].lower()
    if reference.by == "text" and plain_text(reply.question).lower().startswith(text.lower()):
        return True  # The model has begun to repeat the question.
    if not reply.cut_off or reference.marked:
        return False
    if text == reference.letter:  # A limit of one token leaves just the label, in the prompt's script.
        return not text.isascii() and reply.first_label == "A"
    others = (option for i, option in enumerate(reply.options) if i not in reference.options)
    if any(option.startswith(written) for option in others):
        return True
    if reference.by == "text":
        return written[-1].isdigit()
    opened = text[reference.start - 1] in "([{"
    return not opened and (not reference.letter.isupper() or reference.letter == "I")


def _choices(reply: Reply, candidates: list[Candidate]) -> list[Candidate]:
    """The candidates that could be the reply's answer, and its rejections."""
    if reply.cut_off:  # In unfinished reasoning, "so B" is a step and not the result.
        candidates = [c for c in candidates if c.strength != Strength.IMPLIED or c.start == 0 or c.hedged]
    if any(c.strength == Strength.REJECTED for c in candidates) and reply.asks_for_the_false:
        candidates = [c for c in candidates if not c.verdict]
    offered = [c for c in candidates if not _is_stray(reply, c)]
    return offered or [c for c in candidates if c.strength > Strength.IMPLIED]


def _is_stray(reply: Reply, candidate: Candidate) -> bool:
    """Whether it is a letter that no option has, given in passing or as the X of "the answer is (X)"."""
    index = min(candidate.reference.options)
    return index >= reply.n_options and (candidate.strength < Strength.STATED or LATIN[index] == "X")


def _settled(reply: Reply, candidates: list[Candidate], *, cut_off: bool) -> tuple[int, ...]:
    """The options that stand at the end of the reply: none, one, or several that it never chose among."""
    held: Candidate | None = None
    rivals: set[int] = set()
    disputed_to = 0
    for new in candidates:
        options = new.reference.options
        if new.strength == Strength.REJECTED:
            if held and _withdraws(reply, held, new):
                held = None
        elif held is None or _supersedes(reply, held, new, disputed_to if rivals else 0):
            held, rivals = replace(new, strength=max(new.strength, (held or new).strength)), set()
        elif options == held.reference.options:
            held = replace(new, strength=max(new.strength, held.strength))
        elif _contradicts(held, new):
            rivals.update(options)
            disputed_to = new.reference.end
    if held is None:
        return tuple(rivals) if len(rivals) > 1 else ()
    after = held.reference.end
    if _RETRACTS.match(reply.text, after) or (cut_off and _CORRECTS.search(reply.text, after)):
        return ()
    rivals.update(held.reference.options)
    undecided = held.strength == Strength.LISTED or (reply.cut_off and held.hedged)
    return () if undecided and len(rivals) == 1 else tuple(rivals | rivals_of(reply, held))


def _corrected(reply: Reply, old: Candidate, new: Candidate) -> bool:
    """Whether a word such as "wait" or "عفوا" comes shortly before the new candidate."""
    reach = 80 if new.strength >= Strength.STATED else 25
    start = max(old.reference.end, new.start - reach)
    return bool(_CORRECTS.search(reply.text, start, new.reference.start))


def _withdraws(reply: Reply, old: Candidate, rejection: Candidate) -> bool:
    """Whether a rejection takes back the answer that was held."""
    same = set(old.reference.options) <= set(rejection.reference.options)
    return same and (old.strength <= Strength.IMPLIED or _corrected(reply, old, rejection))


def _supersedes(reply: Reply, old: Candidate, new: Candidate, disputed_to: int) -> bool:
    """Whether the new candidate replaces the old. `disputed_to` is where the old's last rival ends, or 0."""
    if new.strength > old.strength and old.strength <= Strength.IMPLIED:
        return True
    if new.strength == Strength.LISTED or (new.hedged and not old.hedged):
        return False
    if _corrected(reply, old, new) or new.strength == Strength.FINAL > old.strength:
        return True
    if new.hedged or new.strength < Strength.ALONE:
        return old.hedged and not new.hedged and old.strength == Strength.IMPLIED
    if len(old.reference.options) > 1:
        return True
    between = reply.text[max(old.reference.end, disputed_to, new.start - 200) : new.start]
    concludes = reply.ends_at(new.reference.end) or _CONCLUDES.search(reply.sentence_to(new.start))
    by_label = old.reference.by == "text" and new.reference.by == "label"
    reasoned = len(between.split()) > _REASONING or (
        "\n\n" in between and old.start > _LONG and not disputed_to
    )
    return new.strength >= Strength.STATED and bool(concludes) and (by_label or reasoned)


def _contradicts(old: Candidate, new: Candidate) -> bool:
    """Whether the new candidate unsettles the old: it is as firm, or comes at once as another possibility."""
    at_once = new.hedged and new.start - old.reference.end < 60
    return at_once or new.strength >= min(old.strength, Strength.ALONE)
