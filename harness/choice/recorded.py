"""Responses files: plain ones, the note's, and those that a run saves."""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from harness.choice.excerpts import Excerpt, read_whole, restore_question, shortening, whole
from harness.choice.from_logs import contents_of
from harness.choice.labels import LATIN
from harness.choice.numbered import first_number, label_replies
from harness.choice.options import DEFAULT_PARSER, ParserName, ScoreOptions
from harness.choice.parser import read_answer
from harness.choice.records import Key, Response, Transcript, trial_of
from harness.choice.rows import Fields, fields_of
from harness.choice.selection import where_kept
from harness.choice.variants import ROTATED, variant_named
from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.cells import FileRow, visible
from harness.data.formats.runs import OnDemand, Run, runs_in
from harness.data.logs import log_at
from harness.data.logs.records import Log
from harness.data.messages import counted, quoted, some
from harness.data.options import AnswerStyle
from harness.data.questions import keys
from harness.data.response_columns import response_columns
from harness.data.sampling import sample_ids
from harness.data.spelling import MOST_SLICES, merge_spellings
from harness.data.tables import collector_paused, read_table

_visible = lru_cache(visible)
_SETTLES_NUMBERING = 20
"""Numeric keys. Were they from 0, so many would have a 0 among them 997 times in 1,000, at four options."""
_ROUNDING = 0.05
"""How far rounding may move a sum of probabilities."""
_UNLISTED = tuple(chr(0xE000 + place) for place in range(len(LATIN)))
"""Stand for options that a file does not list. They are private-use characters, so no key is their text."""


def read_transcripts(
    path: Path, options: ScoreOptions, prompts: Path | None = None, *, excerpts: bool = False
) -> Mapping[Run, Transcript]:
    """A file's transcripts, by its `model` and `data` columns, which are empty where it has none.

    With `excerpts`, a long response is parsed as it is read, and only its ends are kept.
    """
    if runs := runs_in(path, options):
        return OnDemand(runs, lambda run: next(iter(_read(path, options, prompts, excerpts, run).values())))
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
        transcript = _transcript(folder or logs[0].path, contents.rows, {}, list(contents.notes), options)
    unfinished = (contents.unfinished,) if contents.unfinished else ()
    transcript = replace(transcript, unfinished=unfinished) if unfinished else transcript
    return _chosen(transcript, options, folder or logs[0].path)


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
            run: _chosen(_transcript(path, own, by_prompt, list(table.warnings), options), options, path)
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
    if max(numbers) > 1 and len({key for key, _ in keyed}) == len(keyed):  # The column means something else.
        return [(key, None, row) for key, row in keyed]
    # Samples count from 1, and an answer that was not sampled has 0. A file may count its samples from 0.
    used = by_key((key[0], number) for (key, _), number in zip(keyed, numbers, strict=True))
    shift = {audit: min(own) == 0 < max(own) for audit, own in used.items()}
    return [(key, number + shift[key[0]], row) for (key, row), number in zip(keyed, numbers, strict=True)]


def _letter(row: FileRow) -> str:
    """The row's key as a Latin capital, where the key is a label; else as it stands."""
    label = keys.label_of(answer := row.text("answer"))
    return answer if label is None else LATIN[label]


def _transcript(
    path: Path, found: Sequence[FileRow], prompts: dict[Key, FileRow], notes: list[str], options: ScoreOptions
) -> Transcript:
    rows, drafts = _keyed(path, found), []
    for key, sample, row in rows:
        try:
            drafts.append(fields_of(key, sample, _joined(row, prompts[key]) if key in prompts else row))
        except ValueError as error:
            raise InputError(f"{path}, {row.where}: {error}") from None
    places = [row.where for *_, row in rows]
    keys_from = _fill_keys(path, places, drafts, options.answers)
    if any(draft["cluster"] for draft in drafts):
        _check_clusters(path, places, drafts)
    if empty := _fill_responses(places, drafts):
        notes.append(
            f"There is no response in {counted(len(empty), 'row')}, which count as unparsed: {some(empty)}."
        )
    notes += _fill_logarithms(drafts)
    notes += merge_spellings([draft["extra"] for draft in drafts], most=MOST_SLICES)
    if uncounted := [draft for draft in drafts if "n_options" not in draft]:
        _fill_option_counts(uncounted, options.parser or DEFAULT_PARSER)
        last = LATIN[max(draft["n_options"] for draft in uncounted) - 1]
        notes.append(
            f"{len(uncounted):,} responses do not say how many options they had, so chance and label bias "
            f"take them as A to {last}. To say otherwise, add an `n_options` column or give the prompts."
        )
    notes += label_replies(path, places, drafts, keys_from)
    _fill_orders(drafts)
    for where, draft in zip(places, drafts, strict=True):
        if draft.get("error") and (text := draft["text"]) is not None:
            if isinstance(read_answer.__wrapped__(whole(text), draft["n_options"], DEFAULT_PARSER), int):
                raise InputError(
                    f"{path}, {where}: `error` says that the prompt is unanswered, but {quoted(text)} "
                    "is an answer. Clear one of the two, or rename the column if it means something else."
                )
            draft["text"] = None
    parser = options.parser or DEFAULT_PARSER
    responses = tuple(read_whole(Response(**draft), parser) for draft in drafts)
    samples = sorted({response.sample for response in responses})
    put = [(audit, trial_of(id, n), variant) for audit, id, variant in prompts for n in samples]
    return Transcript(
        responses=responses,
        asked=tuple(dict.fromkeys(put or (response.key for response in responses))),
        notes=tuple(notes),
    )


def _chosen(transcript: Transcript, options: ScoreOptions, path: Path) -> Transcript:
    return _sampled(where_kept(transcript, options.where, path), options.limit)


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


def _fill_keys(path: Path, places: list[str], drafts: list[Fields], style: AnswerStyle | None) -> int | None:
    """Set `gold` from the keys. Where some are not labels, the column decides, as for questions.

    Where they are numbers, returns the first option's.
    """
    answers = [draft.pop("answer") for draft in drafts]
    golds: Sequence[int | str | None] = [keys.label_of(answer) for answer in answers]
    counts = [draft.get("n_options", len(LATIN)) for draft in drafts]
    if not all(map(_is_option, golds, counts)):
        if not style and not any(draft.get("options") for draft in drafts):
            style = _numbering(answers, len({draft["id"] for draft in drafts}))
        column = [
            keys.AnswerKey(where, answer, draft.get("options") or _UNLISTED[: draft.get("n_options")])
            for where, answer, draft in zip(places, answers, drafts, strict=True)
        ]
        golds = keys.read_keys(column, style, path)
    for where, answer, gold, count, draft in zip(places, answers, golds, counts, drafts, strict=True):
        if not _is_option(gold, count):
            raise InputError(
                f"{path}, {where}: the answer is {quoted(answer)}. "
                f"Give its label, from A to {LATIN[draft.get('n_options', 4) - 1]}."
            )
        draft["gold"] = gold
    return first_number(answers, [draft["gold"] for draft in drafts])


def _numbering(answers: Sequence[str], n_questions: int) -> AnswerStyle | None:
    """`from-1` where many keys are numbers, the least of them 1. Other keys are left to `read_keys`."""
    used = {answer.strip().removesuffix(".0") for answer in answers}
    from_1 = used == {str(number + 1) for number in range(len(used))}
    return "from-1" if from_1 and len(used) > 1 and n_questions >= _SETTLES_NUMBERING else None


def _is_option(gold: int | str | None, count: int) -> bool:
    return isinstance(gold, int) and gold < count


def _check_clusters(path: Path, places: list[str], drafts: list[Fields]) -> None:
    """Refuse a question that is in two clusters, and so would count twice."""
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for where, draft in zip(places, drafts, strict=True):
        cluster, place = first.setdefault((draft["audit"], draft["id"]), (draft["cluster"], where))
        if cluster != draft["cluster"]:
            raise InputError(
                f"{path}, {where}: `cluster` is {quoted(draft['cluster'])}, but {quoted(cluster)} in "
                f"{place}, which has the same id. Give all of a question's rows one cluster."
            )


def _fill_responses(places: list[str], drafts: list[Fields]) -> list[str]:
    """Make each row without a response, and without an `error` to explain it, an unparsed answer.

    Returns their places. An audit may rightly have likelihoods and no text, or a note on why it has neither.
    """
    written = {draft["audit"] for draft in drafts if draft["text"] is not None}
    scored = {draft["audit"] for draft in drafts if draft.get("logprobs") or draft.get("note")} - written
    empty = []
    for where, draft in zip(places, drafts, strict=True):
        if draft["text"] is not None or draft.get("error"):
            continue
        if draft["audit"] not in scored:
            draft["text"] = ""
            empty.append(where)
        elif not (draft.get("logprobs") or draft.get("note")):
            draft["note"] = f"{where} of the file has no `logprobs`"
    return empty


def _fill_logarithms(drafts: list[Fields]) -> list[str]:
    """Take logarithms in each audit whose `logprobs` are probabilities or percentages. Returns notes."""
    scored = (d for d in drafts if d.get("logprobs") and d["extra"].get("logprobs_of") != "logits")
    notes = []
    for own in by_key((draft["audit"], draft) for draft in scored).values():
        if any(p is not None and p < 0 for draft in own for p in draft["logprobs"]):
            continue
        sums = [sum(filter(None, draft["logprobs"])) for draft in own]
        total = 100 if min(sums) >= 100 * (1 - _ROUNDING) else 1
        if not 0 < max(sums) <= total * (1 + _ROUNDING):
            continue
        for draft in own:
            draft["logprobs"] = tuple(
                None if p is None else math.log(max(p / total, sys.float_info.min)) for p in draft["logprobs"]
            )
        notes.append(
            f"`logprobs` is never negative and sums to at most {total}, so it was read as probabilities. "
            "If it holds logits, add the column `logprobs_of` with `logits`."
        )
    return list(dict.fromkeys(notes))


def _joined(row: FileRow, prompt: FileRow) -> FileRow:
    if len({_letter(row), _letter(prompt)} - {""}) > 1:
        raise ValueError(
            f"the answer is {quoted(row.text('answer'))}, but {prompt.where} of the prompts has "
            f"{quoted(prompt.text('answer'))}. Give the prompts that these responses answer."
        )
    asked = {name: cell for name, cell in prompt.cells.items() if name not in ("response", "logprobs")}
    return FileRow(row.where, asked | row.cells)


def _fill_option_counts(drafts: list[Fields], parser: ParserName) -> None:
    """Set `n_options`: A to D, or as far as the file's answers go, or to E if a response says E."""
    texts = (draft["text"] or "" for draft in drafts)
    says_e = any(
        (read_answer.__wrapped__ if isinstance(text, Excerpt) else read_answer)(whole(text), 5, parser) == 4
        for text in texts
    )
    count = max(5 if says_e else 4, 1 + max(draft["gold"] for draft in drafts))
    # Rotations show their own count: the correct answer has been under every label.
    rotated = by_key((draft["id"], draft["gold"] + 1) for draft in drafts if draft["audit"] == ROTATED.audit)
    for draft in drafts:
        draft["n_options"] = max(4, *rotated[draft["id"]]) if draft["audit"] == ROTATED.audit else count


def _fill_orders(drafts: list[Fields]) -> None:
    """Set a missing `order` to the original one, unless something says that the options moved."""
    if all("order" in draft for draft in drafts):
        return
    golds: dict[tuple[str, str], int] = {}
    moved = set()
    for draft in drafts:
        question = draft["audit"], draft["id"]
        shuffled = variant_named(draft["variant"]).arrangement != "original"
        if shuffled or golds.setdefault(question, draft["gold"]) != draft["gold"]:
            moved.add(question)
    for draft in drafts:
        if (draft["audit"], draft["id"]) not in moved:
            draft.setdefault("order", tuple(range(draft["n_options"])))
