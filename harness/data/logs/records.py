"""What every reader of another tool's log returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from string import ascii_uppercase
from sys import intern
from typing import Any

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.data.cells import FileCell, FileRow, Shorten, as_text, column_name
from harness.data.questions.keys import label_of

Json = dict[str, Any]
"""An object as another tool wrote it."""
_NOT_FOR_SLICES = frozenset((
    "options", "choices", "n_options", "question", "order", "answer_text", "prompt", "variant", "strict",
    "response", "logprobs", "logprobs_of", "error", "note", "cut_off", "option_labels", "option_permutation",
))  # fmt: skip
"""A question's own columns that a responses file would take to mean something else."""
DEFAULT = "the default"
"""A setting that a log shows was left to the tool or the provider."""
CONTENT = "content_hash"
"""The column of `content_hash`es, by which one question is known under several tasks."""
_column_name = lru_cache(column_name)


class NotMultipleChoice(InputError):
    """A log of a task whose questions do not have options with one of them correct."""

    def __init__(self, path: Path, tool: str, why: str) -> None:
        super().__init__(
            f"{path}: this {tool} log is not multiple choice: {why}. Give the log of a task that has options "
            "and one correct answer."
        )


@dataclass(frozen=True, slots=True)
class ToolReading:
    """What the tool that wrote a log made of one response, under one of its metrics."""

    tool: str
    metric: str
    score: float
    """1 for right and 0 for wrong."""
    answer: str | None = None
    """The label that it read: empty if it read none, and None if the log does not say."""


@dataclass(frozen=True, slots=True)
class LogRow(FileRow):
    """A row with the columns of a plain responses file, and the tool's own readings of it."""

    readings: list[ToolReading] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Contents:
    """A log, once it is read."""

    rows: list[LogRow]
    notes: Sequence[str] = ()
    unfinished: str = ""
    """What the tool set out to ask and the log lacks. It makes the score invalid."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Log:
    """A file that a reader has recognised, and not yet read."""

    path: Path
    tool: str
    read: Callable[[Shorten], Contents]
    model: str = ""
    task: str = ""
    """What tells it from the same model's other logs in a folder. Empty where a model has one log."""
    task_is_guessed: bool = False
    """The task is only a name that the user gave a file or folder, which may be the model's."""


def log_row(
    where: str, readings: Sequence[ToolReading] = (), about: Mapping[str, Any] | None = None, **cells: Any
) -> LogRow:
    """A row of these cells, less those that are None. `about` is the question's metadata, for --by."""
    row: dict[str, FileCell] = {name: _cell(value) for name, value in cells.items() if value is not None}
    if about:
        row["metadata"] = own = {
            _column_name(name): intern(as_text(value))
            for name, value in about.items()
            if isinstance(value, str | int | float) and _column_name(name) not in _NOT_FOR_SLICES
        }
        if "translation_id" in own:
            own.setdefault("cluster", own["translation_id"])
        if "link" in own and "question_number" in own:  # Belebele's translations share these.
            own.setdefault("cluster", f"{own['link']}#{own.get('split')}#{own['question_number']}")
    return LogRow(where, row, list(readings))


def content_hash(*versions: object) -> str:
    """A short digest for each way of saying which question a row puts, whatever its prompt."""
    return " ".join(digest(version)[:12] for version in versions if version)


def _cell(value: object) -> FileCell:
    if isinstance(value, str):  # As it is: a shortened response knows where the rest of it lies.
        return value
    return [str(item) for item in value] if isinstance(value, list | tuple) else str(value)


def letter(index: int) -> str:
    """The label of the option at this index: A for 0."""
    if not 0 <= index < len(ascii_uppercase):
        raise ValueError(f"there is no option number {index + 1}")
    return ascii_uppercase[index]


def label_in(answer: object) -> str:
    """A tool's answer as a Latin label; empty when it is none."""
    label = label_of(answer) if isinstance(answer, str) else None
    return "" if label is None else letter(label)


def likeliest(scores: Sequence[float]) -> str:
    """The label of the first of the highest scores, as numpy's argmax chooses."""
    return letter(scores.index(max(scores)))


def scores_of(continuations: Sequence[str]) -> str | None:
    """The `logprobs_of` of these continuations: None where they are the labels."""
    return None if list(map(label_of, continuations)) == list(range(len(continuations))) else "options"


def message_text(content: str | list[Json] | None) -> str:
    """The text of a chat message, without its reasoning, images or tool calls."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    return content or ""
