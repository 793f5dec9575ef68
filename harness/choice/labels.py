"""The letters that label options, and the labelled list of options in a prompt."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from string import ascii_uppercase

from harness.data.questions.keys import label_of

LATIN = tuple(ascii_uppercase)
ARABIC = ("أ", "ب", "ج", "د", "هـ")
"""The sixth would be و, which cannot be told from "and"."""
_FORMS = ("{}. {}", "{}) {}", "({}) {}", "{}: {}", "{}- {}")
_LABEL = r"[(\[]?([^\W\d_])ـ?"
_OPTION_LINE = re.compile(rf"^[ \t*•-]*{_LABEL} ?[.):\]–-][ \t]*(.*?)\r?$", re.MULTILINE)
_INLINE_LABEL = re.compile(rf"(?<!\S){_LABEL}[.):\]–-](?=\s)")
_JOINING = frozenset(("", ",", "and", "or", "و", "أو"))
"""Between the labels of "answer (A) or (B)"."""
_QUESTION = re.compile(r"السؤال:\n(.*)\n\nالخيارات:\n", re.DOTALL)


def option_lines(options: Sequence[str], labels: Sequence[str], form: str = _FORMS[0]) -> str:
    return "\n".join(map(form.format, labels, options))


def shows_options(prompt: str, options: Sequence[str]) -> bool:
    """Whether the prompt has these options, in this order, a labelled line each."""
    return any(lines.format(*options) in prompt for lines in _lists_of(len(options)))


@cache
def _lists_of(n_options: int) -> list[str]:
    """Every usual way to list so many options, as format strings."""
    scripts = [labels for labels in (LATIN, ARABIC) if len(labels) >= n_options]
    return [option_lines(["{}"] * n_options, labels, form) for form in _FORMS for labels in scripts]


def options_in(prompt: str) -> tuple[str, ...]:
    """The last list labelled A, B and so on, in either script; earlier ones belong to solved examples.

    It has a line for each option or, failing that, runs on within lines.
    """
    if options := _last_list(_OPTION_LINE.findall(prompt)):
        return options
    _, *parts = _INLINE_LABEL.split(prompt)
    return _last_list(zip(parts[::2], (text.partition("\n")[0].strip() for text in parts[1::2]), strict=True))


def _last_list(labelled: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The texts of the last run of labels from A. A lone `A:`, as in "Q: ... A:", is no list."""
    last: list[str] = []
    current: list[str] = []
    for label, text in labelled:
        if (index := label_of(label)) == 0:
            current = [text]
        elif index == len(current):
            current.append(text)
            last = last if current[0] in _JOINING else current
    return tuple(last)


def question_in(prompt: str) -> str:
    """The question of a prompt laid out as in voidwest's note; empty for other prompts."""
    start = max(prompt.rfind("السؤال:\n"), 0)
    return found[1] if (found := _QUESTION.match(prompt, start)) else ""
