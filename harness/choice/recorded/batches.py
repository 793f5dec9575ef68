"""The output of a batch of requests, joined to the questions that it answers."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.logs import SUFFIXES, log_at
from harness.data.logs.records import Contents, Json, LogRow, letter, log_row
from harness.data.messages import counted, quoted, some
from harness.data.options import DataEntry, DataOptions
from harness.data.sources import load_questions
from harness.data.tables import read_table

_NUMBERED = re.compile(r"\D*(\d+)")


def with_questions(path: Path, rows: Sequence[LogRow], named: Path | None, options: DataOptions) -> Contents:
    """A row for every question. One whose request failed, or is absent, is unanswered."""
    replies = by_key((row.text("id"), row) for row in rows)
    source = named or _beside(path, replies, options)
    questions = _questions(source, options)
    if (requests := _request_ids(replies, questions)) is None:
        strays = [quoted(id) for id in replies if id not in questions]
        raise InputError(
            f"{path}: no question of {source} has the id of the custom_id {some(strays)}. Give the questions "
            "an `id` column that holds each one's custom_id."
        )
    joined, absent = [], []
    for id, cells in questions.items():
        own = replies.get(requests.get(id, ""), [])
        if not own:
            absent.append(id)
            own = [log_row(f"question {id}", error="the batch's output has no line for it")]
        # A request that failed may have been sent again.
        for reply in [row for row in own if "error" not in row.cells] or own[:1]:
            joined.append(LogRow(reply.where, cells | reply.cells | {"id": id}))
    notes = [f"The questions and their keys are from {source}."]
    if absent:
        notes.append(f"The output has no line for {counted(len(absent), 'question')}: {some(absent)}.")
    return Contents(joined, notes)


def _request_ids(custom_ids: Collection[str], ids: Collection[str]) -> dict[str, str] | None:
    """Each question's custom_id. `request-7` is question 7, if that numbering cannot be one off."""
    if all(id in ids for id in custom_ids):
        return {id: id for id in custom_ids}
    numbered = {found[1]: id for id in custom_ids if (found := _NUMBERED.fullmatch(id))}
    ends = sorted(ids, key=lambda id: (len(id), id))
    # The first and last settle it, whatever is missing between them.
    if len(numbered) == len(custom_ids) and {ends[0], ends[-1]} <= numbered.keys() <= set(ids):
        return numbered
    return None


def _questions(path: Path, options: DataOptions) -> dict[str, Json]:
    """The cells of each question, by id: from a questions file, or from rows of `id` and `answer`."""
    try:
        questions = load_questions(DataEntry(path=str(path)), options).rows
    except InputError:
        table = read_table(path, options, lambda names: "answer" in names)
        id = "custom_id" if "custom_id" in table.columns else "id"
        keyed = {row.text(id): row.cells for row in table.rows}
        is_plain = {id, "answer"} <= set(table.columns) and {"response", "a"}.isdisjoint(table.columns)
        if not is_plain or len(keyed) < len(table.rows):
            raise
        return keyed
    return {
        q.extra.get("custom_id", q.id): log_row(
            q.where,
            about=q.extra,
            question=q.text,
            options=q.options,
            answer=letter(q.gold),
            cluster=q.cluster,
        ).cells
        for q in questions
    }


def _beside(path: Path, custom_ids: Collection[str], options: DataOptions) -> Path:
    """The one file in the output's folder that holds its questions."""
    found = []
    for other in sorted(path.parent.iterdir()):
        with suppress(InputError):
            is_table = other.is_file() and other.suffix.lower() in SUFFIXES and not log_at(other, options)
            if is_table and _request_ids(custom_ids, _questions(other, options)):
                found.append(other)
    if len(found) != 1:
        beside = f"could be any of {some(one.name for one in found)}" if found else "are in no file beside it"
        raise InputError(
            f"{path}: a batch's output has no keys, and its questions {beside}. Put one questions file in "
            "its folder, with each custom_id as an `id`, or give it to `miqyas score` as --prompts=FILE."
        )
    return found[0]
