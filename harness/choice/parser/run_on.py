"""Finds where a reply stops answering and goes on to a question of its own making."""

import re

from harness.choice.parser import words
from harness.choice.parser.candidates import Candidate, Strength
from harness.choice.parser.normalize import pattern
from harness.choice.parser.reply import Reply, words_in

_QUESTION = r"(?:(?:next |new )?question|(?:ال)?سؤال(?: ال\w+)?)(?: ?\d+)?"
_NEXT = pattern(
    rf"(?m)(?P<heading>^(?:{_QUESTION}|q\d*|س\d*|problem(?: \d+)?|user|human|المستخدم) ?(?::|$(?<!\bq))"
    rf"|^(?:question |q|(?:ال)?سؤال )\d+[.)]|(?<= )(?:(?-i:Question|(?<=[.!?] )Q)|السؤال التالي|سؤال) ?:"
    r"|^the following are multiple.choice)"
    rf"|^(?=[^\n]{{1,400}}\?\n\n?(?:\(?[aأا][.)] |{words.ANSWER} ?:))"
    r"|^(?P<numbered>)(?=\d+[.)] [^\n]{1,400}\n\n?\(?[aأا][.)] [^\n]{1,400}\n\(?[bب][.)] )"
)
_OPTIONS = pattern(r"\n\(?[aأا][.)] ?([^\n]+)\n\n?\(?[bب][.)] ?([^\n]+)")


def next_question(reply: Reply, candidates: list[Candidate]) -> int | None:
    """Where another question starts, if one does. Until it has answered, the reply may repeat its own."""
    answers = (
        c.start for c in candidates if c.strength >= (Strength.ALONE if c.start > 40 else Strength.IMPLIED)
    )
    answered_at = next(answers, len(reply.text))
    for start in _NEXT.finditer(reply.text):
        if start.start() == answered_at:
            continue  # "Q" is a label too.
        if start.start() > answered_at or not _is_own(reply, start):
            return start.start()
    return None


def _is_own(reply: Reply, start: re.Match[str]) -> bool:
    if start["numbered"] is not None:
        return True  # Reasoning has numbered steps too.
    following = reply.text[start.end() : start.end() + 1000]
    if reply.options and (options := _OPTIONS.search(following)):
        return all(reply.options_in(option) for option in options.groups())
    if not start["heading"]:
        return True
    asked = words_in(following.lstrip().partition("\n")[0])
    if reply.question_words and asked:
        return len(asked & reply.question_words) >= 0.7 * len(asked)
    return start.start() == 0
