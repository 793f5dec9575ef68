"""Options as a prompt shows them, and what a recorded prompt showed, for files that do not list it."""

import re
from collections.abc import Sequence

from harness.choice.labels import ARABIC, LATIN

_FORMS = ("{}. {}", "{}) {}", "({}) {}", "{}: {}")
_OPTION = re.compile(r"^\(?([A-Z])[.):] (.*)$", re.MULTILINE)
_QUESTION = re.compile(r"السؤال:\n(.*)\n\nالخيارات:\n", re.DOTALL)


def option_lines(options: Sequence[str], labels: Sequence[str], form: str = _FORMS[0]) -> str:
    return "\n".join(form.format(*pair) for pair in zip(labels, options, strict=False))


def lists(prompt: str, options: Sequence[str]) -> bool:
    """Whether the prompt has these options, in this order, a labelled line each."""
    scripts = [labels for labels in (LATIN, ARABIC) if len(labels) >= len(options)]
    return any(option_lines(options, labels, form) in prompt for form in _FORMS for labels in scripts)


def options_in(prompt: str) -> tuple[str, ...]:
    """The last lines labelled A, B and so on; earlier ones belong to solved examples."""
    options: list[str] = []
    for label, text in _OPTION.findall(prompt):
        if label == "A":
            options = [text]
        elif LATIN.index(label) == len(options):
            options.append(text)
    return tuple(options) if len(options) > 1 else ()


def question_in(prompt: str) -> str:
    """For prompts laid out as the note's are; empty for others."""
    start = max(prompt.rfind("السؤال:\n"), 0)
    return found[1] if (found := _QUESTION.match(prompt, start)) else ""
