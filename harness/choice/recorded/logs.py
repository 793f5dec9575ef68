"""One model's logs from another tool, as the rows of one plain responses file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.choice.labels import shows_options
from harness.choice.recorded.batches import with_questions
from harness.choice.recorded.rows import listed_in
from harness.data.cells import Shorten
from harness.data.logs import openai_batch, read_log
from harness.data.logs.records import CONTENT, Contents, Log, LogRow, NotMultipleChoice
from harness.data.messages import quoted, some
from harness.data.options import DataOptions
from harness.data.questions.keys import label_of

_BY_LIKELIHOOD = "recorded-likelihoods"


def contents_of(
    logs: Sequence[Log], options: DataOptions, questions: Path | None, shorten: Shorten, *, by_task: bool
) -> Contents:
    """The logs' rows. With `by_task`, an id starts with its task, since each task numbers its own."""
    if logs[0].tool == openai_batch.TOOL:
        rows = [row for log in logs for row in read_log(log, shorten).rows]
        return with_questions(logs[0].path, rows, questions, options)
    parts: list[Contents] = []
    refused: dict[str, NotMultipleChoice] = {}
    for log in logs:
        try:
            part = read_log(log, shorten)
            _require_options(log, part.rows)
        except NotMultipleChoice as refusal:
            refused[log.task] = refusal
        else:
            if by_task:
                part = replace(part, rows=[_of_task(row, log, alone=len(logs) == 1) for row in part.rows])
            parts.append(part)
    if not parts:
        raise next(iter(refused.values()))
    rows = [row for part in parts for row in part.rows]
    for row in rows:
        _drop_unshown(row)
        if len(parts) == 1:
            row.cells.pop(CONTENT, None)
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    unwritten = [part for part in parts if not any("response" in row.cells for row in part.rows)]
    scored = [part for part in unwritten if any("logprobs" in row.cells for row in part.rows)]
    if 0 < len(scored) < len(parts):
        for row in rows:
            row.cells["audit"] = "recorded"
        for row in (row for part in scored for row in part.rows):
            row.cells["audit"] = _BY_LIKELIHOOD
        notes.append(f"The tasks that were scored by likelihood are apart, as the audit {_BY_LIKELIHOOD}.")
    if len(parts) > 1:
        notes.append(f"There are {len(parts)} tasks, and each answer counts once. --by=task gives each task.")
    if refused:
        notes.append(f"Left out as not multiple choice: {some(refused, 20)}.")
    return Contents(rows, notes, "; ".join(part.unfinished for part in parts if part.unfinished))


def _require_options(log: Log, rows: Sequence[LogRow]) -> None:
    """Refuse a log in which most keys are not labels, and come with no options."""
    free = [
        row
        for row in rows
        if label_of(row.text("answer")) is None
        and not (row.cells.get("options") or listed_in(row.text("prompt")))
    ]
    if 2 * len(free) > len(rows):
        why = f"{free[0].where} has no options, and its answer is {quoted(free[0].text('answer').strip())}"
        raise NotMultipleChoice(log.path, log.tool, why)


def _of_task(row: LogRow, log: Log, *, alone: bool) -> LogRow:
    if log.task and not (alone and log.task_is_guessed):
        row.cells.update(id=f"{log.task}/{row.text('id')}", task=log.task)
    return replace(row, where=f"{log.path.name}, {row.where}")


def _drop_unshown(row: LogRow) -> None:
    """Keep the options and the question only as the prompt shows them: a tool may lay them out in any way."""
    if not (prompt := row.text("prompt")):
        return
    if isinstance(options := row.cells.get("options"), list) and not shows_options(prompt, options):
        row.cells["n_options"] = str(len(row.cells.pop("options")))
    if row.text("question") not in prompt:
        del row.cells["question"]
