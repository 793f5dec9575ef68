"""The text of a prompt, from a question, a variant and fixtures/choice.toml."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from harness.choice.labels import LATIN, option_lines
from harness.choice.records import Response
from harness.choice.variants import OFFICIAL, Order, Variant
from harness.core.errors import InputError
from harness.core.templates import Template
from harness.data.messages import some
from harness.data.records import Question
from harness.paths import FIXTURES

_FIELDS = ("instruction", "context", "question", "options", "cue", "labels")


@cache
def wordings() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "choice.toml").read_text(encoding="utf-8"))


def load_layout(path: Path | None, questions: Sequence[Question]) -> Template:
    """The user's question template, or else the project's."""
    if path is None:
        return Template(wordings()["layout"])
    try:
        layout = Template(path.read_text(encoding="utf-8-sig").removesuffix("\n"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"--question-template {path}: {error}. Name a UTF-8 text file.") from None
    known = {*_FIELDS, *(column for question in questions for column in question.extra)}
    if unknown := [name for name in layout.fields if name not in known]:
        raise InputError(f"{path}: there is no field {{{unknown[0]}}}. Use {some(sorted(known), 30)}.")
    if missing := [name for name in ("question", "options") if name not in layout.fields]:
        raise InputError(f"{path}: the template does not show {{{missing[0]}}}. Add that field.")
    # Without an instruction, every wording would be one prompt, and would seem not to matter.
    return layout if "instruction" in layout.fields else Template("{instruction}\n\n" + layout.text)


def put(question: Question, variant: Variant, order: Order, layout: Template) -> Response:
    """The question as this variant shows it, not yet answered."""
    if variant.hides_question:
        question = replace(question, text="", context="")
    text, context = variant.spell(question.text), variant.spell(question.context)
    options = tuple(variant.spell_option(question.options[i]) for i in order)
    if variant is OFFICIAL:
        layout, fields = Template(wordings()["official"]["layout"]), {"topic": _topic(question)}
    else:
        fields = _wording(variant, len(options))
    passage = f"{context}\n\n" if context and "context" not in layout.fields else ""
    fields |= {
        "context": context,
        "question": passage + text,
        "options": option_lines(options, variant.labels),
    }
    return Response(
        audit=variant.audit,
        id=question.id,
        variant=variant.name,
        cluster=question.cluster,
        n_options=len(options),
        gold=order.index(question.gold),
        order=order,
        strict=variant.wording == "strict",
        question=text,
        options=options,
        answer_text=question.options[question.gold],
        prompt=layout.render({name: question.extra.get(name, "") for name in layout.fields} | fields),
        extra=question.extra,
    )


def _wording(variant: Variant, n_options: int) -> dict[str, str]:
    *first, last = variant.labels[:n_options]
    if variant.labels == LATIN:
        labels = ", ".join(first) + ("," if len(first) > 1 else "") + f" or {last}"
    else:
        labels = " أو ".join([*first, last])
    wording = wordings()["wordings"][variant.wording]
    instruction = Template(wording["instruction"]).render({"labels": labels})
    return {"instruction": instruction, "cue": wording["cue"], "labels": labels}


def _topic(question: Question) -> str:
    """The official prompt's topic, as in "History question for high school in Egypt"."""
    level, country = question.extra.get("level", ""), question.extra.get("country", "")
    level = wordings()["official"]["levels"].get(level, level)
    subject = question.extra.get("subject", "")
    return f"{subject} question" + (level and f" for {level}") + (country and f" in {country}")
