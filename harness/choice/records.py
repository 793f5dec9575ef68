"""The one record of an answered prompt, whether from local weights, a server or a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from harness.choice.duplicates import merged_units
from harness.choice.labels import LATIN
from harness.core.errors import InputError
from harness.data.cells import column_name
from harness.data.logs.records import ToolReading
from harness.data.messages import some

Scoring = Literal["text", "likelihood"]
SCORINGS: tuple[Scoring, ...] = ("text", "likelihood")
Key = tuple[str, str, str]
"""A prompt's audit, trial and variant."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Response:
    """One prompt and what the model made of it. It holds no reading of the text, so any parser can score it.

    Indices count the options as shown: 0 is the first label, in either script.
    Text that a recorded file does not give is empty.
    """

    audit: str
    id: str
    """The question's, shared by all its prompts."""
    variant: str
    sample: int = 0
    """Which of the sampled answers to its prompt it is, from 1. It is 0 for one that was not sampled."""
    cluster: str = ""
    """Shared by translations of one question. Empty when the question stands alone."""
    duplicates: str = ""
    """The unit that holds a copy of this question. A `Transcript` works it out."""
    n_options: int
    gold: int
    order: tuple[int, ...] | None = None
    """For each option shown, its index in the original question. None when a file does not say."""
    strict: bool = False
    """The prompt demands exactly one character."""
    question: str = ""
    """As shown, without its passage."""
    options: tuple[str, ...] = ()
    """As shown, without labels."""
    option_labels: tuple[str, ...] = ()
    """The label of each option, where a template has labels or a form of its own."""
    answer_text: str = ""
    """The correct option as the original question has it."""
    prompt: str = ""
    """Without system prompt, solved examples or chat template."""
    text: str | None = None
    """None when no text was generated."""
    logprobs: tuple[float | None, ...] | None = None
    """Natural log of each label's probability; in cloze, of each option's. None is unknown, not zero."""
    note: str = ""
    """Why likelihoods are absent, when they were asked for."""
    cut_off: bool = False
    """The text ended at the token limit, not where the model would have stopped."""
    error: str = ""
    """Why the prompt is unanswered, as when a content filter refuses it."""
    extra: Mapping[str, str] = field(default_factory=dict)
    """The question's other columns, by lower-case name."""
    reading: int | str | None = None
    """What the parser made of the whole text, where `text` is only an excerpt of a long one."""
    tool_readings: tuple[ToolReading, ...] = ()
    """What the tool that logged it made of it."""
    error_share: float = 1
    """Where the asking stopped once the verdicts were settled: the `error_share` of that look."""

    @property
    def key(self) -> Key:
        return self.audit, self.trial if self.sample else self.id, self.variant

    @property
    def trial(self) -> str:
        """The question under one seed. Its prompts are compared with each other."""
        return trial_of(self.id, self.sample) if self.sample else self.id

    @property
    def unit(self) -> str:
        """What is resampled and permuted as one: a question with its translations and its copies."""
        return self.duplicates or self.stated_unit

    @property
    def stated_unit(self) -> str:
        return f"cluster {self.cluster}" if self.cluster else f"question {self.id}"

    def column(self, name: str) -> str:
        """A value to slice by; empty when the question lacks it."""
        return str(self.n_options) if name == "n_options" else self.extra.get(name, "")

    def __str__(self) -> str:
        return f"question {self.trial!r}" + (f" ({self.variant})" if self.variant else "")

    def row(self) -> dict[str, Any]:
        """The response as a line of a responses file."""
        return {
            "audit": self.audit,
            "id": self.id,
            "variant": self.variant,
            "sample": self.sample,
            "cluster": self.cluster,
            "answer": LATIN[self.gold],
            "response": self.text,
            "logprobs": self.logprobs,
            "note": self.note,
            "cut_off": self.cut_off,
            "error": self.error,
            "n_options": self.n_options,
            "order": self.order,
            "strict": self.strict,
            "question": self.question,
            "options": self.options,
            "option_labels": self.option_labels,
            "answer_text": self.answer_text,
            "prompt": self.prompt,
            "metadata": self.extra,
        } | ({"error_share": self.error_share} if self.error_share < 1 else {})


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript:
    """All that one model answered on one data set."""

    responses: tuple[Response, ...]
    asked: tuple[Key, ...]
    """The prompts that were put. For a file without its prompts, those that it answers."""
    notes: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()
    """What a log lacks of all that its tool set out to ask."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "responses", with_duplicates_merged(self.responses))


def trial_of(id: str, sample: int) -> str:
    return f"{id}#{sample}" if sample > 1 else id


def with_duplicates_merged(responses: Sequence[Response]) -> tuple[Response, ...]:
    merged = merged_units(responses)
    return tuple(
        response if response.duplicates == unit else replace(response, duplicates=unit)
        for response in responses
        for unit in [merged.get(response.stated_unit, "") if merged else ""]
    )


def slice_columns(by: Sequence[str], responses: Sequence[Response]) -> list[str]:
    """The names that --by gives, as `Response.column` takes them."""
    known = {"n_options"}.union(*(response.extra for response in responses)) if by else set()
    if unknown := [name for name in by if column_name(name) not in known]:
        raise InputError(f"--by {unknown[0]}: the data has no such column. It has {some(sorted(known), 30)}.")
    return [column_name(name) for name in by]
