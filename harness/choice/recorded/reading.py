"""Responses files: plain ones, the note's, and those that a run saves."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from harness.choice.labels import LATIN
from harness.choice.options import ScoreOptions
from harness.choice.recorded.drafts import completed
from harness.choice.recorded.excerpts import restore_question, shortening
from harness.choice.recorded.logs import contents_of
from harness.choice.recorded.rows import Fields, fields_of, sample_numbers
from harness.choice.recorded.saved import saved_rows
from harness.choice.records import Key, Transcript, trial_of
from harness.choice.variants import ROTATED, variant_named
from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.cells import FileRow, visible
from harness.data.formats.runs import OnDemand, Run, lines_of, runs_in
from harness.data.logs import log_at
from harness.data.logs.records import Log
from harness.data.messages import quoted, some
from harness.data.questions import keys
from harness.data.response_columns import response_columns
from harness.data.sampling import sample_ids
from harness.data.selection import selected
from harness.data.tables import read_table
from harness.runtime.garbage import collector_paused

_visible = lru_cache(visible)


def read_transcripts(
    path: Path, options: ScoreOptions, prompts: Path | None = None, *, excerpts: bool = False
) -> Mapping[Run, Transcript]:
    """A file's transcripts, by its `model` and `data` columns, which are empty where it has none.

    With `excerpts`, a long response is parsed as it is read, and only its ends are kept.
    """
    if runs := runs_in(path, options):
        return OnDemand(runs, partial(_read_run, path, options, prompts, excerpts))
    if log := log_at(path, options):
        return OnDemand([(log.model, "")], lambda _: read_logs([log], options, prompts, excerpts=excerpts))
    return _read(path, options, prompts, excerpts)


@collector_paused()
def read_logs(
    logs: Sequence[Log],
    options: ScoreOptions,
    questions: Path | None,
    *,
    excerpts: bool,
    folder: Path | None = None,
) -> Transcript:
    """One model's transcript from another tool's log, or from its logs of several tasks in a `folder`."""
    with shortening(excerpts) as shorten:
        contents = contents_of(logs, options, questions, shorten, by_task=bool(folder))
        transcript = _transcript(folder or logs[0].path, contents.rows, {}, contents.notes, options)
    return replace(transcript, unfinished=(contents.unfinished,)) if contents.unfinished else transcript


@collector_paused()
def _read_run(
    path: Path, options: ScoreOptions, prompts: Path | None, excerpts: bool, run: Run
) -> Transcript:
    """One run of a file that Miqyas wrote."""
    with shortening(excerpts) as shorten:
        if not (prompts or options.columns) and (saved := saved_rows(lines_of(path, [run]), shorten)):
            return _completed(path, *saved, options)
    return next(iter(_read(path, options, prompts, excerpts, run).values()))


@collector_paused()
def _read(
    path: Path, options: ScoreOptions, prompts: Path | None, excerpts: bool, only: Run | None = None
) -> dict[Run, Transcript]:
    with shortening(excerpts) as shorten:
        table = read_table(path, options, _is_answered, response_columns, only, shorten if excerpts else None)
        if not _is_answered(table.columns):
            raise InputError(
                f"{path}: there is no `response` among the columns {some(map(quoted, table.columns), 20)}. "
                'Write each row as {"id": ..., "answer": ..., "response": ...}, or use '
                "--columns=response=YOURS."
            )
        rows = table.rows
        for row in rows if excerpts else ():
            restore_question(row)
        asked = _keyed(prompts, read_table(prompts, options, lambda n: "id" in n).rows) if prompts else []
        by_prompt = {key: row for key, _, row in asked}
        names = zip(_names(path, rows, "model"), _names(path, rows, "data"), strict=True)
        return {
            run: _transcript(path, own, by_prompt, table.warnings, options)
            for run, own in by_key(zip(names, rows, strict=True)).items()
        }


def _is_answered(columns: Collection[str]) -> bool:
    return "response" in columns or "logprobs" in columns


def _names(path: Path, rows: Sequence[FileRow], column: str) -> list[str]:
    """A column that says what each row is part of. A row that alone left it blank would be scored apart."""
    names = [_visible(row.text(column)) if column in row.cells else "" for row in rows]
    if any(names) and not all(names):
        raise InputError(
            f"{path}, {rows[names.index('')].where}: `{column}` is empty, but other rows have one, such as "
            f"{quoted(next(filter(None, names)))}. Fill it in."
        )
    return names


def _keyed(path: Path, rows: Sequence[FileRow]) -> list[tuple[Key, int | None, FileRow]]:
    """Each row with its key and sample. Where no audit is named, the variants and answers imply it."""
    ids = [visible(row.text("id")) or row.where for row in rows]
    letters = [_letter(row) for row in rows]
    answers = by_key(zip(ids, letters, strict=True))
    rotated = all(len(found) > 1 and sorted(found) == list(LATIN[: len(found)]) for found in answers.values())
    keyed = []
    for id, letter, stated, row in zip(ids, letters, _names(path, rows, "audit"), rows, strict=True):
        variant = _visible(row.text("variant")) or (ROTATED.name + letter if rotated else "")
        audit = ROTATED.audit if rotated else variant_named(variant).audit if variant else "recorded"
        keyed.append(((stated or audit, id, variant), row))
    numbers = [int(text) if (text := row.text("sample")).isdecimal() else 0 for row in rows]
    samples = sample_numbers([key for key, _ in keyed], numbers)
    return [(key, sample, row) for (key, row), sample in zip(keyed, samples, strict=True)]


def _letter(row: FileRow) -> str:
    """The row's key as a Latin capital, where the key is a label; else as it stands."""
    label = keys.label_of(answer := row.text("answer"))
    return answer if label is None else LATIN[label]


def _transcript(
    path: Path,
    found: Sequence[FileRow],
    prompts: dict[Key, FileRow],
    notes: Sequence[str],
    options: ScoreOptions,
) -> Transcript:
    rows, drafts = _keyed(path, found), []
    for key, sample, row in rows:
        try:
            drafts.append(fields_of(key, sample, _joined(row, prompts[key]) if key in prompts else row))
        except ValueError as error:
            raise InputError(f"{path}, {row.where}: {error}") from None
    return _completed(path, [row.where for *_, row in rows], drafts, options, prompts, notes)


def _completed(
    path: Path,
    places: list[str],
    drafts: list[Fields],
    options: ScoreOptions,
    prompts: Collection[Key] = (),
    notes: Sequence[str] = (),
) -> Transcript:
    responses, assumed = completed(path, places, drafts, options)
    samples = sorted({response.sample for response in responses})
    put = [(audit, trial_of(id, n), variant) for audit, id, variant in prompts for n in samples]
    asked = tuple(dict.fromkeys(put or [response.key for response in responses]))
    transcript = Transcript(responses=responses, asked=asked, notes=(*notes, *assumed))
    return _sampled(_selected(transcript, options.where, path), options.limit)


def _selected(transcript: Transcript, where: Sequence[str], name: object) -> Transcript:
    """Every prompt of the questions that --where keeps. One with no response stays, to count as missing."""
    if not where:
        return transcript
    cells = {r.id: {"id": r.id, "cluster": r.cluster, **r.extra} for r in reversed(transcript.responses)}
    kept, notes = selected(list(cells), where, cells.__getitem__, name)
    dropped = cells.keys() - set(kept)
    trials = {response.trial for response in transcript.responses if response.id in dropped}
    return replace(
        transcript,
        responses=tuple(response for response in transcript.responses if response.id not in dropped),
        asked=tuple(key for key in transcript.asked if key[1] not in trials),
        notes=(*transcript.notes, *notes),
    )


def _sampled(transcript: Transcript, limit: int | None) -> Transcript:
    """Every prompt of --limit questions."""
    if not limit:
        return transcript
    ids = {key[1]: key[1] for key in transcript.asked} | {r.trial: r.id for r in transcript.responses}
    clusters = dict.fromkeys(ids.values(), "") | {r.id: r.cluster for r in transcript.responses}
    if len(kept := sample_ids(clusters, limit)) == len(clusters):
        return transcript
    note = f"These are a seeded sample of {len(kept):,} of {len(clusters):,} questions."
    return replace(
        transcript,
        responses=tuple(response for response in transcript.responses if response.id in kept),
        asked=tuple(key for key in transcript.asked if ids[key[1]] in kept),
        notes=(*transcript.notes, note),
    )


def _joined(row: FileRow, prompt: FileRow) -> FileRow:
    if len({_letter(row), _letter(prompt)} - {""}) > 1:
        raise ValueError(
            f"the answer is {quoted(row.text('answer'))}, but {prompt.where} of the prompts has "
            f"{quoted(prompt.text('answer'))}. Give the prompts that these responses answer."
        )
    asked = {name: cell for name, cell in prompt.cells.items() if name not in ("response", "logprobs")}
    return FileRow(row.where, asked | row.cells)
