"""Everything that a live audit asks of a model, worked out before any inference."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.choice.options import ChoiceOptions
from harness.choice.prompts import load_layout, put
from harness.choice.records import Response, slice_columns
from harness.choice.variants import OFFICIAL, ROTATED, VARIANTS, Variant, arrangements, why_left_out
from harness.core.errors import InputError
from harness.core.templates import Template
from harness.data.options import DataEntry, DataOptions, ReadOptions
from harness.data.records import Question
from harness.data.requests import Request
from harness.data.sources import load_questions
from harness.data.spelling import wordings_of

ANSWER_TOKENS = 4
THINKING_TOKENS = 1024


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    prompts: tuple[Response, ...]
    """Not yet answered."""
    requests: tuple[Request, ...]
    """One for each prompt."""
    left_out: dict[tuple[str, str], list[str]]
    """Question ids, by the variant that would spoil them and the reason."""
    layout: Template
    shots: tuple[Question, ...]


def plan(questions: Sequence[Question], options: ChoiceOptions) -> Plan:
    if options.thinking and options.likelihood_only:
        raise InputError("--thinking scores text alone and --likelihood-only makes none. Give one of them.")
    layout, shots = load_layout(options.question_template, questions), _shots(questions, options)
    prompts, requests, left_out = [], [], defaultdict(list)
    for variant in VARIANTS:
        if options.audit and variant.audit not in options.audit:
            continue
        blank = _blank_request(variant, options, tuple(_solved(shot, variant, layout) for shot in shots))
        for question in questions:
            if reason := why_left_out(question, variant):
                left_out[variant.audit if variant is ROTATED else variant.name, reason].append(question.id)
                continue
            for name, order in arrangements(question, variant).items():
                prompt = replace(put(question, variant, order, layout), variant=name)
                labels = blank.labels[: prompt.n_options]
                prompts.append(prompt)
                requests.append(replace(blank, id=f"{question.id}/{name}", text=prompt.prompt, labels=labels))
    slice_columns(options.by, prompts)  # A misspelt --by is refused before the inference, not after.
    return Plan(
        prompts=tuple(prompts), requests=tuple(requests), left_out=dict(left_out), layout=layout, shots=shots
    )


def tokens_to_generate(options: ChoiceOptions) -> int:
    if options.likelihood_only:
        return 0
    return options.max_tokens or (THINKING_TOKENS if options.thinking else ANSWER_TOKENS)


def _blank_request(variant: Variant, options: ChoiceOptions, shots: tuple[tuple[str, str], ...]) -> Request:
    """What all of a variant's requests share."""
    shared = Request(id="", text="", system=options.system, shots=shots)
    if variant is OFFICIAL:
        return replace(shared, labels=tuple((f" {x}",) for x in variant.labels), max_tokens=0, chat=False)
    return replace(
        shared,
        # A model about to think gives its labels no probability worth reading.
        labels=() if options.thinking else tuple((x, f" {x}") for x in variant.labels),
        max_tokens=tokens_to_generate(options),
        chat=not options.no_chat_template,
        thinking=options.thinking,
    )


def _solved(shot: Question, variant: Variant, layout: Template) -> tuple[str, str]:
    """A solved example in the variant's wording but the original order, so prompts share a prefix."""
    if len(shot.options) > len(variant.labels):
        raise InputError(
            f"--shots-from, {shot.where}: {variant.name} has labels for {len(variant.labels)} options, and "
            f"this example has {len(shot.options)}. Remove it, or choose the other audits with --audit."
        )
    return put(shot, variant, tuple(range(len(shot.options))), layout).prompt, variant.labels[shot.gold]


def _shots(questions: Sequence[Question], options: ChoiceOptions) -> tuple[Question, ...]:
    """The file's first questions that are neither a test question, however typed, nor its translation.

    Those that it marks as examples come first.
    """
    if bool(options.shots) != bool(options.shots_from):
        raise InputError("--shots N and --shots-from FILE go together. Give both, with N at least 1.")
    if not options.shots_from:
        return ()
    reading = DataOptions.model_construct(
        **{name: getattr(options, name) for name in ReadOptions.model_fields}
    )
    data = load_questions(DataEntry(path=str(options.shots_from), sheet=None), reading)
    pool = (*data.examples, *data.rows)
    tested = {wording for question in questions for wording in _wordings(question)}
    clusters = {question.cluster for question in questions} - {""}
    unseen = [q for q in pool if tested.isdisjoint(_wordings(q)) and q.cluster not in clusters]
    if len(unseen) < options.shots:
        raise InputError(
            f"{options.shots_from}: {len(unseen)} of its {len(pool)} questions are not also test questions, "
            f"and --shots asks for {options.shots}. Lower --shots, or add examples."
        )
    return tuple(unseen[: options.shots])


def _wordings(question: Question) -> set[str]:
    return {
        passage + text for passage in wordings_of(question.context) for text in wordings_of(question.text)
    }
