"""Whose responses a file, a folder or a pattern holds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os.path import commonpath
from pathlib import Path

from harness.choice.options import ScoreOptions
from harness.choice.recorded.reading import read_logs, read_transcripts
from harness.choice.records import Transcript
from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.files.folders import files_of, is_many
from harness.data.formats.runs import Run
from harness.data.logs import SUFFIXES, is_plain, log_at, openai_batch
from harness.data.logs.records import Log
from harness.data.messages import some


@dataclass(frozen=True, slots=True)
class Recording:
    """One model's responses on one data set. Another tool's log is read only when they are needed."""

    path: Path
    run: Run
    read: Callable[[], Transcript]


def files_at(path: Path) -> list[Path]:
    """The files to read. Of a run's own results, the tables only repeat its responses."""
    if not is_many(path):
        return [path]
    files = files_of(path, SUFFIXES)
    own = {file.parent for file in files if file.name == "record.json"}
    return [file for file in files if file.parent not in own or file.name == "responses.jsonl"]


def recordings_at(
    path: Path,
    options: ScoreOptions,
    prompts: Path | None = None,
    *,
    excerpts: bool = False,
) -> list[Recording]:
    """A recording for each model and data set. `prompts` may also be a batch's questions."""
    files, many = files_at(path), is_many(path)
    logs = {file: log_at(file, options) for file in files}
    plain = [file for file in files if not logs[file] and (not many or is_plain(file, options))]
    found = [
        Recording(file, run, partial(transcripts.__getitem__, run))
        for file in plain
        for transcripts in [read_transcripts(file, options, prompts, excerpts=excerpts)]
        for run in transcripts
    ]
    read = partial(
        read_logs, options=options, questions=prompts, excerpts=excerpts, folder=path if many else None
    )
    known = list({log.path.resolve(): log for log in logs.values() if log}.values())
    for model, own in _by_model(known) if many else [(log.model, [log]) for log in known]:
        found.append(Recording(own[0].path, (model, ""), partial(read, own)))
    if not found:
        raise InputError(f"{path}: no file there holds responses. Name the folder of a tool's logs.")
    if not many:
        return found
    others = [file.name for file in files if not logs[file] and file not in plain]
    return [replace(one, read=partial(_noting, one.read, others)) for one in _named_apart(found)]


def _by_model(logs: Sequence[Log]) -> Iterator[tuple[str, list[Log]]]:
    """A folder's logs, those of one model's tasks or batches together."""
    batches = [log for log in logs if log.tool == openai_batch.TOOL]
    yield from by_key((log.model, log) for log in batches if log.model).items()
    yield from ((log.model, [log]) for log in logs if not log.task and log not in batches)
    tasks = by_key((log.model or log.path.absolute().parent.name, log) for log in logs if log.task)
    for model, own in tasks.items():
        for task, runs in by_key((log.task, log.path) for log in own).items():
            if len(runs) > 1:
                raise InputError(
                    f"{model} has {len(runs)} logs of {task}: {some(map(str, runs))}. Name the files of one "
                    "run with a pattern in quotation marks, such as 'FOLDER/*2026-01-31*', or move the rest."
                )
        yield model, own


def _named_apart(found: Sequence[Recording]) -> Iterator[Recording]:
    """The recordings, named after their file if they name no model, and its path if that is shared."""
    runs = [(one.run[0] or one.path.stem, one.run[1]) for one in found]
    uses, top = Counter(runs), commonpath([one.path.absolute().parent for one in found])
    for one, run in zip(found, runs, strict=True):
        place = one.path.absolute().relative_to(top).with_suffix("").as_posix()
        apart = f"{one.run[0]} ({place})" if one.run[0] else place
        yield replace(one, run=run if uses[run] == 1 else (apart, run[1]))


def _noting(read: Callable[[], Transcript], others: Sequence[str]) -> Transcript:
    transcript, note = read(), f"Not read, as they hold no responses: {some(others)}."
    return replace(transcript, notes=(*transcript.notes, note)) if others else transcript
