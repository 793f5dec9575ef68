"""The text of a prompt, from a question, a variant and a template."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from harness.choice.labels import LATIN
from harness.choice.records import Response
from harness.choice.templates import Layout, wordings
from harness.choice.variants import CLOZE, OFFICIAL, Order, Variant, normalize
from harness.core.templates import Template
from harness.data.questions.references import refers_to_others
from harness.data.questions.yes_no import truth_of
from harness.data.records import Question
from harness.data.spelling import folded

_ARABIC_LETTER = re.compile("[\u0621-\u064a]")


def language_of(questions: Sequence[Question]) -> str:
    """The wording of a data set's one prompt: Arabic, if a tenth of its questions have Arabic letters."""
    arabic = sum(bool(_ARABIC_LETTER.search(q.text + q.context)) for q in questions)
    return "arabic" if 10 * arabic >= len(questions) else "english"


def put(question: Question, variant: Variant, order: Order, layout: Layout, name: str = "") -> Response:
    """The question as this variant shows it, not yet answered. `name` tells its rotations apart."""
    text, context = ("", "") if variant.hides_question else (question.text, question.context)
    options = tuple([question.options[i] for i in order])
    if variant.normalized:
        text, context = normalize(text), normalize(context)
        # An option that is made of labels, such as أوج معا, stays as it is.
        options = tuple(option if refers_to_others(option) else normalize(option) for option in options)
    labels = labels_of(question, variant, layout)
    passage = f"{context}\n\n" if context and not layout.shows("context") else ""
    fields = {"context": context, "question": passage + text, "options": layout.listed(options, labels)}
    if variant is OFFICIAL:
        fields["topic"] = _topic(question)
    else:
        in_english = variant.wording != "arabic" if layout.labels else variant.labels == LATIN
        fields |= _wording(variant.wording, labels, in_english)
    return Response(
        audit=variant.audit,
        id=question.id,
        variant=name or variant.name,
        cluster=question.cluster,
        n_options=len(options),
        gold=order.index(question.gold),
        order=order,
        strict=variant.wording == "strict" and layout.shows("instruction"),
        question=text,
        options=options if layout.shows("options") or variant.audit == CLOZE.audit else (),
        option_labels=labels if layout.own_keys else (),
        answer_text=question.options[question.gold],
        prompt=layout.template.render(defaultdict(str, {**question.extra, **fields})),
        extra=question.extra,
    )


def put_cloze(question: Question, variant: Variant, layout: Layout) -> Response:
    """The text that each option is scored after. The user's template is that, if it asks for no label."""
    passage = ""
    if any(map(layout.shows, ("options", "instruction", "labels"))):
        passage = f"{question.context}\n\n" if question.context and not question.continues else ""
        if question.continues:
            question = replace(question, text=question.stem, options=question.endings)
        layout = Layout(prompt="{question}" if question.continues else wordings()["cloze"][variant.wording])
        question = replace(question, context="")
    shown = put(question, variant, tuple(range(len(question.options))), Layout(prompt=layout.prompt))
    return replace(shown, prompt=passage + shown.prompt, extra={**shown.extra, "logprobs_of": "options"})


def labels_of(question: Question, variant: Variant, layout: Layout) -> tuple[str, ...]:
    """The label of each place in the list. Fewer than the options, if the template cannot label them all."""
    labels = layout.labels or variant.labels
    if layout.shows("options") or not layout.labels:
        return labels[: len(question.options)]
    # With no list, only its meaning ties a label to an option.
    by_meaning = {_meaning(label): label for label in labels}
    return tuple(dict.fromkeys(filter(None, (by_meaning.get(_meaning(one)) for one in question.options))))


def _meaning(word: str) -> bool | str:
    return folded(word) if (truth := truth_of(word)) is None else truth


@lru_cache
def _wording(name: str, labels: tuple[str, ...], in_english: bool) -> dict[str, str]:
    """The fields of a template that a wording fills. `in_english` is how the labels are listed."""
    *first, last = labels
    if in_english:
        listed = ", ".join(first) + ("," if len(first) > 1 else "") + f" or {last}"
    else:
        listed = " أو ".join(labels)
    wording = wordings()["wordings"][name]
    instruction = Template(wording["instruction"]).render({"labels": listed})
    return {"instruction": instruction, "cue": wording["cue"], "labels": listed}


def _topic(question: Question) -> str:
    """The official prompt's topic, as in "History question for high school in Egypt"."""
    level, country = question.extra.get("level", ""), question.extra.get("country", "")
    level = wordings()["official"]["levels"].get(level, level)
    subject = question.extra.get("subject", "")
    return f"{subject} question" + (level and f" for {level}") + (country and f" in {country}")
