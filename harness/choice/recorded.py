"""Responses files: plain ones, the note's, and those that a run saves."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.choice.labels import LATIN
from harness.choice.options import DEFAULT_PARSER, ScoreOptions
from harness.choice.parser import read_answer
from harness.choice.records import Key, Response, Transcript
from harness.choice.samples import is_samples_file, plain_rows
from harness.choice.shown import lists, options_in, question_in
from harness.choice.variants import ROTATED, variant_named
from harness.data.messages import quoted, some
from harness.data.tables import Row, as_text, column_name, read_table
from harness.errors import InputError

_OWN_COLUMNS = {"audit", "id", "variant", "cluster", "answer", "response", "logprobs", "note", "n_options"}
_OWN_COLUMNS |= {"order", "strict", "question", "options", "answer_text", "prompt", "model", "data"}


def read_transcripts(
    path: Path, options: ScoreOptions, prompts: Path | None = None
) -> dict[tuple[str, str], Transcript]:
    """By the file's `model` and `data` columns, which are empty where it has none."""
    table = read_table(path, options, lambda names: "response" in names or "logprobs" in names)
    rows, notes = plain_rows(table) if is_samples_file(table) else (table.rows, [])
    if not any("response" in row.cells or "logprobs" in row.cells for row in rows):
        raise InputError(
            f"{path}: there is no `response` among the columns {some(map(quoted, table.columns), 20)}. "
            'Write each row as {"id": ..., "answer": ..., "response": ...}, or use --columns=response=YOURS.'
        )
    asked = _keyed(read_table(prompts, options, lambda names: "id" in names).rows) if prompts else []
    runs = defaultdict(list)
    for row in rows:
        runs[row.text("model"), row.text("data")].append(row)
    return {
        run: _transcript(path, _keyed(found), asked, [*table.warnings, *notes], options)
        for run, found in runs.items()
    }


def _keyed(rows: Sequence[Row]) -> list[tuple[Key, Row]]:
    """Where a file does not name its audit, its variants and answers do."""
    answers = defaultdict(list)
    for row in rows:
        answers[row.text("id") or row.where].append(row.text("answer"))
    rotated = all(len(found) > 1 and sorted(found) == list(LATIN[: len(found)]) for found in answers.values())
    keys = []
    for row in rows:
        variant = row.text("variant") or (ROTATED.name + row.text("answer") if rotated else "")
        audit = ROTATED.audit if rotated else variant_named(variant).audit if variant else "recorded"
        keys.append((row.text("audit") or audit, row.text("id") or row.where, variant))
    return list(zip(keys, rows, strict=True))


def _transcript(
    path: Path,
    rows: list[tuple[Key, Row]],
    asked: list[tuple[Key, Row]],
    notes: list[str],
    options: ScoreOptions,
) -> Transcript:
    prompts, responses = dict(asked), []
    for key, row in rows:
        with _located(path, row):
            responses.append(_response(key, _joined(row, prompts[key]) if key in prompts else row))
    if any(not response.n_options for response in responses):
        responses, note = _with_option_counts(responses, options)
        notes = [*notes, note]
    return Transcript(
        responses=_with_orders(responses),
        asked=tuple(prompts or dict.fromkeys(key for key, _ in rows)),
        notes=tuple(notes),
    )


@contextmanager
def _located(path: Path, row: Row) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{path}, {row.where}: {error}") from None


def _joined(row: Row, prompt: Row) -> Row:
    if len({row.text("answer"), prompt.text("answer")} - {""}) > 1:
        raise ValueError(
            f"the answer is {quoted(row.text('answer'))}, but {prompt.where} of the prompts has "
            f"{quoted(prompt.text('answer'))}. Give the prompts that these responses answer."
        )
    return Row(row.where, prompt.cells | row.cells)


def _response(key: Key, row: Row) -> Response:
    """`n_options` is 0, and `order` None, where the row does not say."""
    audit, question, variant = key
    if isinstance(metadata := row.nested("metadata"), dict):
        row = Row(row.where, {column_name(name): value for name, value in metadata.items()} | row.cells)
    if not isinstance(row.cells.get("response", ""), str):
        raise ValueError("`response` is not text. Give the generated text alone.")
    prompt = row.text("prompt")
    order = _numbers(row, "order") or _numbers(row, "option_permutation")
    logprobs = _numbers(row, "logprobs")
    listed = tuple(map(as_text, _list(row, "options") or _list(row, "choices")))
    n_options = _option_count(row, [len(given) for given in (order, logprobs, listed) if given])
    options = listed or options_in(prompt)
    n_options = n_options or len(options)
    gold = read_answer(row.text("answer"), n_options or len(LATIN), DEFAULT_PARSER)
    if isinstance(gold, str) or len(row.text("answer").strip()) > len("(هـ)"):
        last = LATIN[(n_options or 4) - 1]
        raise ValueError(f"the answer is {quoted(row.text('answer'))}. Give its label, from A to {last}.")
    if order and set(order) != set(range(n_options)):
        raise ValueError(f"the order is {order}. List each option's original index once, from 0.")
    return Response(
        audit=audit,
        id=question,
        variant=variant,
        cluster=row.text("cluster"),
        n_options=n_options,
        gold=gold,
        order=tuple(int(index or 0) for index in order) or None,
        strict=(row.text("strict").lower() or _strict_by_name(row)) == "true",
        question=row.text("question") or question_in(prompt),
        options=options if listed or (len(options) == n_options and lists(prompt, options)) else (),
        answer_text=row.text("answer_text"),
        prompt=prompt,
        text=row.text("response") if "response" in row.cells else None,
        logprobs=logprobs or None,
        note=row.text("note"),
        extra={k: v for k, v in row.cells.items() if k not in _OWN_COLUMNS and v and isinstance(v, str)},
    )


def _strict_by_name(row: Row) -> str:
    return as_text(variant_named(row.text("variant")).wording == "strict")


def _list(row: Row, column: str) -> list:
    cell = row.nested(column)
    if cell and not isinstance(cell, list):
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write a list with one item an option.")
    return list(cell or ())


def _numbers(row: Row, column: str) -> tuple[float | None, ...]:
    """A null or NaN is None."""
    try:
        numbers = [math.nan if item is None else float(item) for item in _list(row, column)]
    except (ValueError, TypeError):
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write one number an option.") from None
    return tuple(None if math.isnan(number) else number for number in numbers)


def _option_count(row: Row, lengths: list[int]) -> int:
    stated = row.text("n_options")
    counts = {*lengths, *([int(stated) if re.fullmatch(r"\d{1,9}", stated) else 0] if stated else [])}
    if len(counts) > 1 or not all(2 <= count <= len(LATIN) for count in counts):
        raise ValueError(
            f"its columns give {' and '.join(map(str, sorted(counts)))} options. "
            f"Make `n_options`, `options`, `order` and `logprobs` agree on 2 to {len(LATIN)}."
        )
    return counts.pop() if counts else 0


def _with_option_counts(responses: list[Response], options: ScoreOptions) -> tuple[list[Response], str]:
    """A to D, or as far as the file's answers go, or to E if a response says E."""
    unknown = [response for response in responses if not response.n_options]
    said = {read_answer(r.text or "", 5, options.parser or DEFAULT_PARSER) for r in unknown}
    by_answers = max(4, 1 + max(response.gold for response in unknown))
    count = max(by_answers, 5 * (4 in said))
    # Rotations show their options: the correct answer has been under every one.
    rotated = {r.id: r.gold + 1 for r in sorted(unknown, key=lambda r: r.gold) if r.audit == ROTATED.audit}
    counted = [
        r
        if r.n_options
        else replace(r, n_options=max(4, rotated[r.id]) if r.audit == ROTATED.audit else count)
        for r in responses
    ]
    last = LATIN[
        max(new.n_options for new, old in zip(counted, responses, strict=True) if not old.n_options) - 1
    ]
    return counted, (
        f"{len(unknown):,} responses do not say how many options they had, so chance and label bias take "
        f"them as A to {last}. To say otherwise, add an `n_options` column or give the prompts."
    )


def _with_orders(responses: list[Response]) -> tuple[Response, ...]:
    """An order not given is the original one only if nothing about the question says that options moved."""
    golds: dict[tuple[str, str], int] = {}
    moved = set()
    for r in responses:
        shuffled = r.variant and variant_named(r.variant).arrangement != "original"
        if golds.setdefault((r.audit, r.id), r.gold) != r.gold or shuffled:
            moved.add((r.audit, r.id))
    return tuple(
        r if r.order or (r.audit, r.id) in moved else replace(r, order=tuple(range(r.n_options)))
        for r in responses
    )
