"""Reads which option a response chooses, or says why it chooses none.

The stages are `reasoning`, `normalize` and `markup`, `run_on`, `candidates` and `resolve`.
"""

import re
from functools import lru_cache

from harness.choice.labels import LATIN
from harness.choice.options import ParserName
from harness.choice.parser.candidates import collect
from harness.choice.parser.markup import plain_text
from harness.choice.parser.reasoning import final_part
from harness.choice.parser.reply import Reply
from harness.choice.parser.resolve import resolve
from harness.choice.parser.run_on import next_question
from harness.choice.records import Response

_JUST_A_LABEL = re.compile(
    r"\s*+(?:(?:Answer:|The answer is|الإجابة:) )?(?:\*\*|\()?([A-Z])(?:\*\*|\))?\.?\s*+"
)


def read_response(response: Response, parser: ParserName) -> int | str:
    """The index of the option that a response's text chooses, or why there is none."""
    if response.text is None:
        return "unanswered" if response.error else "no response"
    return read_answer(
        response.text,
        response.n_options,
        parser,
        options=response.options,
        question=response.question,
        prompt=response.prompt,
        cut_off=response.cut_off,
    )


@lru_cache(maxsize=1 << 17)
def read_answer(
    text: str,
    n_options: int,
    parser: ParserName,
    *,
    options: tuple[str, ...] = (),
    question: str = "",
    prompt: str = "",
    cut_off: bool = False,
) -> int | str:
    """The index of the chosen option, or why there is none: no label, ambiguous, cut off, out of range.

    The keywords are as in `Response`. Without `options`, only labels and named positions are read.
    """
    first_label = parser == "first-label"
    # A shortcut for the commonest replies, where the letter cannot be or begin an option's text.
    if (short := _JUST_A_LABEL.fullmatch(text)) and (label := LATIN.index(short[1])) < n_options:
        alike = (one for one in options if cut_off or len(one) < 12)
        if short[1] != "I" and not any(short[1] in one[:12].upper() for one in alike):
            return label
    if (final := final_part(text, cut_off=cut_off)) is None:
        return "cut off"
    reply = Reply(
        plain_text(final), final, n_options, () if first_label else options, question, prompt, cut_off
    )
    candidates = collect(reply)
    if candidates and (end := next_question(reply, candidates)) is not None:
        reply = reply.up_to(end)
        candidates = collect(reply)
    return resolve(reply, candidates, first_label=first_label)
