"""Everything that a live audit asks of a model, worked out before any inference."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from pathlib import Path

from harness.choice import leaderboard
from harness.choice.asking import asking_for, tokens_to_generate
from harness.choice.options import ChoiceOptions
from harness.choice.prompts import language_of
from harness.choice.records import Response, slice_columns
from harness.choice.shots import Shots, shots_for
from harness.choice.templates import Layout, instructed, load_layout, name_of
from harness.choice.variants import (
    LEADERBOARD,
    OFFICIAL,
    ON_REQUEST,
    ROTATED,
    VARIANTS,
)
from harness.core.errors import InputError
from harness.data.records import DataSet, Question
from harness.data.requests import Request


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    prompts: tuple[Response, ...]
    """Not yet answered."""
    requests: tuple[Request, ...]
    """One for each prompt."""
    left_out: dict[tuple[str, str], list[str]]
    """Question ids, by the variant that would spoil them and the reason."""
    layout: Layout
    shots: Shots
    """All that are shown."""

    def without(self, ids: Collection[str]) -> "Plan":
        kept = [prompt.id not in ids for prompt in self.prompts]
        left_out = {key: [id for id in own if id not in ids] for key, own in self.left_out.items()}
        return replace(
            self,
            prompts=tuple(compress(self.prompts, kept)),
            requests=tuple(compress(self.requests, kept)),
            left_out={key: own for key, own in left_out.items() if own},
        )


def plan_of(data: DataSet[Question], options: ChoiceOptions) -> Plan:
    return plan(
        data.rows,
        options,
        examples=data.examples if options.shots and not options.shots_from else (),
        task=leaderboard.task_of(data),
    )


def plan(
    questions: Sequence[Question],
    options: ChoiceOptions,
    *,
    examples: Sequence[Question] = (),
    task: str = "",
) -> Plan:
    """`examples` are the data set's own solved ones, and `task` is its name on the leaderboard."""
    _refuse_conflicts(options)
    named = name_of(options.question_template)
    own = {name: getattr(options, name) for name in ChoiceOptions.model_fields}
    return _planned(
        _Inputs(
            questions=tuple(questions),
            written=load_layout(_for_letters(options), questions),
            shots=shots_for(questions, examples, options),
            task=named if named in leaderboard.TASKS else task,
            options=ChoiceOptions.model_construct(**own),
        )
    )


@dataclass(frozen=True, kw_only=True)
class _Inputs:
    """All that decides a plan, with every file read. It compares by value."""

    questions: tuple[Question, ...] = field(hash=False)
    written: Layout = field(hash=False)
    shots: list[Shots] = field(hash=False)
    task: str
    options: ChoiceOptions = field(hash=False)


@lru_cache(maxsize=1)  # A run plans when it checks its input, and again for each model.
def _planned(inputs: _Inputs) -> Plan:
    questions, written, options, task = inputs.questions, inputs.written, inputs.options, inputs.task
    chosen = [v for v in (*VARIANTS, *ON_REQUEST) if v.audit in options.audit] or VARIANTS
    language = language_of(questions)
    asked: list[tuple[Response, Request]] = []
    left_out = defaultdict(list)
    for variant in chosen:
        if variant is LEADERBOARD:
            leaderboard.require_task(task, questions)
        asking = asking_for(variant, options, written, language, task)
        for question, own in zip(questions, inputs.shots, strict=True):
            if reason := asking.why_left_out(question):
                left_out[variant.audit if variant is ROTATED else variant.name, reason].append(question.id)
            else:
                asked += asking.ask(question, own)
    prompts, requests = tuple(prompt for prompt, _ in asked), tuple(request for _, request in asked)
    slice_columns(options.by, prompts)  # A misspelt --by is refused before the inference, not after.
    return Plan(
        prompts=prompts,
        requests=requests,
        left_out=dict(left_out),
        layout=instructed(written, options.question_template) if set(chosen) & set(VARIANTS) else written,
        shots=tuple({id(shot): shot for own in inputs.shots for shot in own}.values()),
    )


def _for_letters(options: ChoiceOptions) -> Path | None:
    """The template file or name, unless it only names the leaderboard's task."""
    names_task = name_of(options.question_template) in leaderboard.TASKS
    return None if names_task and {*options.audit} == {LEADERBOARD.audit} else options.question_template


def _refuse_conflicts(options: ChoiceOptions) -> None:
    if options.thinking and options.likelihood_only:
        raise InputError("--thinking scores text alone and --likelihood-only makes none. Give one of them.")
    if options.samples > 1 and not options.temperature:
        raise InputError(
            f"--samples={options.samples} would repeat one greedy answer. Give --temperature too."
        )
    writes = tokens_to_generate(options) and {*options.audit} != {OFFICIAL.audit}
    if options.temperature and not writes:
        raise InputError("--temperature samples text, and this run scores only likelihoods. Leave it out.")
    if LEADERBOARD.audit in options.audit and (options.shots or options.system):
        raise InputError(
            "The leaderboard shows no solved examples and no system prompt. For its prompt with either, give "
            f"--audit=as-asked and --question-template with one of {', '.join(leaderboard.TASKS)}."
        )
