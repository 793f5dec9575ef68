"""How each variant turns a question into prompts and requests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from harness.choice import leaderboard
from harness.choice.options import ChoiceOptions
from harness.choice.prompts import labels_of, put, put_cloze
from harness.choice.records import Response
from harness.choice.shots import Shots
from harness.choice.templates import Layout, instructed, wordings
from harness.choice.variants import (
    AS_ASKED,
    CLOZE,
    LEADERBOARD,
    OFFICIAL,
    Variant,
    arrangements,
    why_left_out,
)
from harness.core.errors import InputError
from harness.data.records import Question
from harness.data.requests import Request

ANSWER_TOKENS = 4
THINKING_TOKENS = 1024


def tokens_to_generate(options: ChoiceOptions) -> int:
    by_likelihood = {OFFICIAL.audit, CLOZE.audit, LEADERBOARD.audit}
    if options.likelihood_only or ({*options.audit} <= by_likelihood and {*options.audit} - {OFFICIAL.audit}):
        return 0
    return options.max_tokens or (THINKING_TOKENS if options.thinking else ANSWER_TOKENS)


def asking_for(
    variant: Variant, options: ChoiceOptions, written: Layout, language: str, task: str
) -> "_Labels | _Leaderboard":
    if variant is LEADERBOARD:
        return _Leaderboard(task, chat=not options.no_chat_template)
    if variant is CLOZE:
        return _Cloze(replace(variant, wording=language), written, options)
    if variant is OFFICIAL:
        return _Labels(variant, Layout(prompt=wordings()["official"]["layout"]), options)
    if not (written.shows("options") or written.labels):
        raise InputError(
            f"{options.question_template}: the template does not show {{options}}. Add that field, or give "
            "`labels` in a TOML template, or run --audit=cloze alone."
        )
    if variant is AS_ASKED:
        return _Labels(replace(variant, wording=language), written, options)
    return _Labels(variant, instructed(written, options.question_template), options)


@lru_cache
def _spellings(labels: tuple[str, ...], *, spaced_only: bool) -> tuple[tuple[str, ...], ...]:
    """For each label, the continuations that count as it."""
    return tuple((f" {label}",) if spaced_only else (label, f" {label}") for label in labels)


class _Labels:
    """One variant's way of asking for a label."""

    def __init__(self, variant: Variant, layout: Layout, options: ChoiceOptions) -> None:
        self.variant, self.layout, self.options = variant, layout, options
        self._solved: dict[int, tuple[str, str]] = {}
        self._request = partial(
            Request,
            system=options.system,
            max_tokens=0 if variant is OFFICIAL else tokens_to_generate(options),
            chat=variant is not OFFICIAL and not options.no_chat_template,
            thinking=variant is not OFFICIAL and options.thinking,
        )

    def why_left_out(self, question: Question) -> str:
        variant, layout = self.variant, self.layout
        if variant.factor == "wording" and not (layout.shows("instruction") or layout.shows("cue")):
            return "the template has no instruction to reword"
        if variant.factor == "script" and layout.labels:
            return "the template has labels of its own"
        if not layout.shows("options") and (variant.arrangement != "original" or variant.hides_question):
            return "the template shows no options"
        if layout.labels and len(labels_of(question, variant, layout)) < len(question.options):
            return "the template has no label for an option"
        return why_left_out(question, variant)

    def ask(self, question: Question, shots: Shots) -> Iterator[tuple[Response, Request]]:
        options, variant = self.options, self.variant
        sampled = options.temperature and variant is not OFFICIAL
        # A model about to think gives its labels no probability worth reading, and a server may scale them
        # by the temperature.
        scored = variant is OFFICIAL or not (options.thinking or sampled)
        labels = labels_of(question, variant, self.layout) if scored else ()
        for name, order in arrangements(question, variant).items():
            prompt = put(question, variant, order, self.layout, name)
            request = self._request(
                id=f"{question.id}/{name}",
                text=prompt.prompt,
                labels=_spellings(labels, spaced_only=variant is OFFICIAL),
                shots=self.solved(shots),
            )
            if not sampled:
                yield prompt, request
                continue
            for n in range(options.samples):
                drawn = replace(request, temperature=options.temperature, seed=options.seed + n)
                yield replace(prompt, sample=n + 1), drawn

    def solved(self, shots: Shots) -> tuple[tuple[str, str], ...]:
        for shot in shots:
            if id(shot) not in self._solved:
                self._solved[id(shot)] = self.solve(shot)
        return tuple(self._solved[id(shot)] for shot in shots)

    def solve(self, shot: Question) -> tuple[str, str]:
        """A solved example in the variant's wording but the original order, so prompts share a prefix."""
        if len(labels := labels_of(shot, self.variant, self.layout)) < len(shot.options):
            raise InputError(
                f"--shots-from, {shot.where}: {self.variant.name} has labels for {len(labels)} options, and "
                f"this example has {len(shot.options)}. Remove it, or choose the other audits with --audit."
            )
        return put(shot, self.variant, tuple(range(len(labels))), self.layout).prompt, labels[shot.gold]


class _Cloze(_Labels):
    """Asking for the likelihood of each option's text, in plain text, as lm-evaluation-harness does."""

    def why_left_out(self, question: Question) -> str:
        return ""

    def ask(self, question: Question, shots: Shots) -> Iterator[tuple[Response, Request]]:
        prompt = put_cloze(question, self.variant, self.layout)
        spaced = tuple(f" {option}" for option in prompt.options)
        request = Request.likelihood_of(spaced, after=prompt.prompt, id=f"{question.id}/{CLOZE.name}")
        yield prompt, replace(request, system=self.options.system, shots=self.solved(shots))

    def solve(self, shot: Question) -> tuple[str, str]:
        shown = put_cloze(shot, self.variant, self.layout)
        return shown.prompt, shown.options[shown.gold]


@dataclass(frozen=True, slots=True)
class _Leaderboard:
    """Asking for the likelihood of each label, with no space before it, as lighteval does."""

    task: str
    chat: bool

    def why_left_out(self, question: Question) -> str:
        return leaderboard.why_left_out(question, self.task)

    def ask(self, question: Question, _shots: Shots) -> Iterator[tuple[Response, Request]]:
        prompt, name = (
            leaderboard.put_as_leaderboard(question, self.task),
            f"{question.id}/{LEADERBOARD.name}",
        )
        request = Request.likelihood_of(prompt.option_labels, after=prompt.prompt, id=name)
        yield prompt, replace(request, chat=self.chat)
