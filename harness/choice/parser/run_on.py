"""Finds where a reply stops answering and goes on to a question of its own making."""

import re

from harness.choice.parser import words
from harness.choice.parser.normalize import pattern
from harness.choice.parser.records import Candidate, Strength
from harness.choice.parser.reply import Reply, words_in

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


def next_question(reply: Reply, candidates: list[Candidate]) -> int | None:
    """Where another question starts, if one does. Until it has answered, the reply may repeat its own."""
    firm = (c for c in candidates if c.strength >= (Strength.ALONE if c.start > 40 else Strength.IMPLIED))
    answered_at = next((candidate.start for candidate in firm), len(reply.text))
    for start in _NEXT.finditer(reply.text):
        answered, following = start.start() > answered_at, reply.text[start.end() : start.end() + 1000]
        if not start["heading"] and start["asks"] is None:
            if answered and _lists_own_options(reply, following) is False:
                return start.start()
        elif start.start() != answered_at and (answered or not _is_own(reply, start, following)):
            return start.start()
    return None


def _lists_own_options(reply: Reply, text: str) -> bool | None:
    """Whether the first list in `text` is of the options that were shown. None when that cannot be told."""
    if reply.options and (listed := _OPTIONS.search(text)):
        return all(reply.options_in(option) for option in listed.groups())
    return None


def _is_own(reply: Reply, start: re.Match[str], following: str) -> bool:
    if (own := _lists_own_options(reply, following)) is not None:
        return own
    if not start["heading"]:
        return True
    asked = words_in(following.lstrip().partition("\n")[0])
    if reply.question_words and asked:
        return len(asked & reply.question_words) >= 0.7 * len(asked)
    return start.start() == 0
