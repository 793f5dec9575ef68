"""The parts of a reply that are no answer: thinking, later turns, and questions of the model's own making."""

import re

from harness.choice.parser import words
from harness.choice.parser.normalize import pattern
from harness.choice.parser.reply import Candidate, Reply, Strength, words_in

_TAG = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad|reflection|تفكير)"
_OPENS = (
    rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel>|<\|channel\|> ?(?:analysis|commentary)"
    r"|<\|(?:begin_of_thought|start_thinking)\|>|\AThinking\.\.\.\n"
    r"|\A(?-i:(?:assistant)?analysis(?![a-z :]))"  # Harmony, once its special tokens are stripped.
)
_CLOSES = (
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|> ?final(?:[^\n]{{0,40}}?<\|message\|>)?"
    r"|<\|(?:end_of_thought|end_thinking)\|>|\.\.\.done thinking\.|assistant ?final|\[BEGIN FINAL RESPONSE\]"
    r"|\A(?-i:final(?=[A-Z*\u0621-\u064a]))"
)
_MARKER = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_TURN_ENDS = re.compile(
    r"<\|(?:im_end|eot_id|endoftext|end_of_text|return|user|end_of_turn_token)\|>|</s>|<eos>|<end_of_turn>"
    r"|<turn\|>|<｜end▁of▁sentence｜>|\[INST\]",
    re.IGNORECASE,
)
_UNMARKED = "thought\n"
"""All that is left of Gemma's <|channel>thought … <channel|> once special tokens are stripped."""
_SEAM = re.compile(r"\n|(?<=[^\W\d][^\W\d][.!?])(?=[^\W\d]|\*)")
_QUESTION = r"(?:(?:next |new |another )?question|(?:ال)?سؤال(?: ال\w+| آخر| جديد)?)(?: ?\d+)?"
_A, _B = r"\(?[a\u0623\u0627][.)] ?", r"\(?[bب][.)] ?"
_NEXT = pattern(
    rf"(?m)(?P<heading>^(?:{_QUESTION}|q\d*|س\d*|problem(?: \d+)?|user|human|المستخدم)(?::|$(?<!\bq))"
    r"|^(?:question |q|(?:ال)?سؤال )\d+[.)]|(?<= )(?:(?-i:Question|(?<=[.!?] )Q)|السؤال التالي|سؤال):"
    r"|^the following are multiple.choice)"
    rf"|^(?P<asks>)(?=[^\n]{{1,400}}\?\n\n?(?:{_A}|{words.ANSWER}:))"
    rf"|^(?={_A}[^\n]{{1,30}}\n{_B}[^\n]{{1,30}}$)"
)
"""A heading, a line that asks something before options or an answer, or a list of short options."""
_OPTIONS = pattern(rf"(?m)^{_A}([^\n]+)\n\n?{_B}([^\n]+)")


def final_part(text: str, *, cut_off: bool) -> str | None:
    """The text outside the thinking, or None if the thinking never ends."""
    text = _TURN_ENDS.split(text, maxsplit=1)[0].lstrip()
    if text.startswith(_UNMARKED):
        # The answer is joined to the thought's last sentence, so only what follows the last seam is safe.
        return None if cut_off else _SEAM.split(text.rstrip())[-1]
    kept, start, thinking = [], 0, False
    for marker in _MARKER.finditer(text):
        if marker["opens"] and not thinking:
            kept.append(text[start : marker.start()])
        elif not marker["opens"] and not thinking:
            kept.clear()  # The chat template opened this thought.
        start, thinking = marker.end(), bool(marker["opens"])
    return None if thinking else "".join([*kept, text[start:]])


def next_question(reply: Reply, candidates: list[Candidate]) -> int | None:
    """Where another question starts, if one does. Until it has answered, the reply may repeat its own."""
    firm = (c for c in candidates if c.strength >= (Strength.ALONE if c.start > 40 else Strength.IMPLIED))
    answered_at = next((candidate.start for candidate in firm), len(reply.text))
    for start in _NEXT.finditer(reply.text):
        answered, following = start.start() > answered_at, reply.text[start.end() : start.end() + 1000]
        if not start["heading"] and start["asks"] is None:
            if answered and _lists_own_options(reply, following) is False:
                return start.start()
        elif start.start() != answered_at and (answered or not _repeats_question(reply, start, following)):
            return start.start()
    return None


def _lists_own_options(reply: Reply, text: str) -> bool | None:
    """Whether the first list in `text` is of the options that were shown. None when that cannot be told."""
    if reply.options and (listed := _OPTIONS.search(text)):
        return all(reply.options_in(option) for option in listed.groups())
    return None


def _repeats_question(reply: Reply, start: re.Match[str], following: str) -> bool:
    if (own := _lists_own_options(reply, following)) is not None:
        return own
    if not start["heading"]:
        return True
    asked = words_in(following.lstrip().partition("\n")[0])
    if reply.question_words and asked:
        return len(asked & reply.question_words) >= 0.7 * len(asked)
    return start.start() == 0
