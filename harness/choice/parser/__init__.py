"""The answer parser: which option a response chooses, or why it chooses none. See docs/parser.md."""

import re
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b

from harness.choice.labels import LATIN
from harness.choice.options import ParserName
from harness.choice.parser.candidates import collect
from harness.choice.parser.normalize import plain_text
from harness.choice.parser.own_labels import in_letters
from harness.choice.parser.references import INDEX
from harness.choice.parser.reply import Reply
from harness.choice.parser.resolve import resolve
from harness.choice.parser.trimming import final_part, next_question
from harness.choice.records import Response
from harness.data.questions.keys import label_of
from harness.data.spelling import folded

_JUST_A_LABEL = re.compile(
    r"\s*+(?:(?:Answer:|The (?:correct )?answer is|(?:الإجابة|الجواب)(?: الصحيحة)?(?::| هي:?)) )?"
    r"(?:\*\*)?\(?(?P<letter>[A-HJ-Zأبجد])(?:[.)] (?P<text>\w[^\n*]*+)|\)?\.?)(?:\*\*)?\.?\s*+"
)
_NO_LETTER = re.compile(r"[-$(]?(?:\d|[^\W_ـ][\u064b-\u0652]*[^\W_ـ]|A [a-z]{2})")
"""The start of an option that cannot be taken for a label."""
_SHORT = 64


def read_response(response: Response, parser: ParserName) -> int | str:
    """The index of the option that a response's text chooses, or why there is none."""
    if response.reading is not None:
        return response.reading
    if response.text is None:
        return "unanswered" if response.error else "no response"
    text, labels, count = response.text, response.option_labels, response.n_options
    context = response.question, response.prompt, response.cut_off
    if labels and all(map(str.isdecimal, labels)):
        text = in_letters(text, labels, response.options)
    elif labels and any(label_of(label) != place for place, label in enumerate(labels)):
        # Words such as صح are read as an option's text is. Letters and places then name nothing.
        read = read_answer(text, count, "unambiguous", labels, *context)
        return read if isinstance(read, str) or folded(labels[read]) in folded(text) else "no label"
    return read_answer(text, count, parser, response.options, *context)


def read_answer(
    text: str,
    n_options: int,
    parser: ParserName,
    options: tuple[str, ...] = (),
    question: str = "",
    prompt: str = "",
    cut_off: bool = False,
) -> int | str:
    """The index of the chosen option, or why there is none: no label, ambiguous, cut off, out of range.

    The last four arguments are as in `Response`. Without `options`, only labels and named positions are read.
    """
    # A long text is remembered by its digest, or the reasoning of every model so far would stay in memory.
    name = text if len(text) < _SHORT else blake2b(text.encode(errors="surrogatepass")).digest()
    if not (known := _memory(name, n_options, parser, options, question, prompt, cut_off)):
        known.append(_read(text, n_options, parser, options, question, prompt, cut_off))
    return known[0]


@lru_cache(maxsize=1 << 19)
def _memory(*_arguments: object) -> list[int | str]:
    """Where the reading of one text is kept. The checks, the scores and a comparison each ask for it."""
    return []


def _read(
    text: str,
    n_options: int,
    parser: ParserName,
    options: tuple[str, ...],
    question: str,
    prompt: str,
    cut_off: bool,
) -> int | str:
    first_label = parser == "first-label"
    if (label := _plain_label(text, options, cut_off, first_label)) is not None and label < n_options:
        return label
    if (final := final_part(text, cut_off=cut_off)) is None:
        return "cut off"
    reply = Reply(
        plain_text(final), final, n_options, () if first_label else options, question, prompt, cut_off
    )
    candidates = collect(reply)
    if candidates and (end := next_question(reply, candidates)) is not None:
        # What is left is whole, even if the run-on was cut off.
        reply = replace(reply, text=reply.text[:end].rstrip(), cut_off=False)
        candidates = collect(reply)
    return resolve(reply, candidates, first_label=first_label)


def _plain_label(text: str, options: tuple[str, ...], cut_off: bool, first_label: bool) -> int | None:
    """The label of a reply that is only that, or that and its option's text: a shortcut past the stages."""
    if not (short := _JUST_A_LABEL.fullmatch(text)) or not all(map(_NO_LETTER.match, options)):
        return None
    letter, label = short["letter"], INDEX[short["letter"]]
    if short["text"]:
        said, own = short["text"].rstrip(". "), "".join(options[label : label + 1]).rstrip(". ")
        # Many files do not say that a reply was cut off. A last أ may be a second label.
        unfinished = cut_off or (said.isalpha() and text.endswith(said) and said[-1] not in "أإآٱ")
        return label if not first_label and (own.startswith(said) if unfinished else own == said) else None
    if cut_off and text.endswith(letter) and text != LATIN[label]:  # It may be the start of a word.
        return None if not letter.isascii() or any(letter in one[:2].upper() for one in options) else label
    return label
