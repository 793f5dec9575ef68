"""Responses files: plain ones, the note's, and those that a run saves."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from harness.choice.labels import LATIN
from harness.choice.options import DEFAULT_PARSER, ParserName, ScoreOptions
from harness.choice.parser import read_answer
from harness.choice.records import Key, Response, Transcript
from harness.choice.rows import Fields, fields_of
from harness.choice.samples import is_samples_file, plain_rows
from harness.choice.variants import ROTATED, variant_named
from harness.data.messages import quoted, some
from harness.data.tables import Row, read_table
from harness.errors import InputError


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
    ids, answers = [row.text("id") or row.where for row in rows], defaultdict(list)
    for id, row in zip(ids, rows, strict=True):
        answers[id].append(row.text("answer"))
    rotated = all(len(found) > 1 and sorted(found) == list(LATIN[: len(found)]) for found in answers.values())
    keys = []
    for id, row in zip(ids, rows, strict=True):
        variant = row.text("variant") or (ROTATED.name + row.text("answer") if rotated else "")
        audit = ROTATED.audit if rotated else variant_named(variant).audit if variant else "recorded"
        keys.append((row.text("audit") or audit, id, variant))
    return list(zip(keys, rows, strict=True))


def _transcript(
    path: Path,
    rows: list[tuple[Key, Row]],
    asked: list[tuple[Key, Row]],
    notes: list[str],
    options: ScoreOptions,
) -> Transcript:
    prompts, drafts = dict(asked), []
    for key, row in rows:
        try:
            drafts.append(fields_of(key, _joined(row, prompts[key]) if key in prompts else row))
        except ValueError as error:
            raise InputError(f"{path}, {row.where}: {error}") from None
    if uncounted := [draft for draft in drafts if "n_options" not in draft]:
        _fill_option_counts(uncounted, options.parser or DEFAULT_PARSER)
        last = LATIN[max(draft["n_options"] for draft in uncounted) - 1]
        notes.append(
            f"{len(uncounted):,} responses do not say how many options they had, so chance and label bias "
            f"take them as A to {last}. To say otherwise, add an `n_options` column or give the prompts."
        )
    _fill_orders(drafts)
    return Transcript(
        responses=tuple(Response(**draft) for draft in drafts),
        asked=tuple(prompts or dict.fromkeys(key for key, _ in rows)),
        notes=tuple(notes),
    )


def _joined(row: Row, prompt: Row) -> Row:
    if len({row.text("answer"), prompt.text("answer")} - {""}) > 1:
        raise ValueError(
            f"the answer is {quoted(row.text('answer'))}, but {prompt.where} of the prompts has "
            f"{quoted(prompt.text('answer'))}. Give the prompts that these responses answer."
        )
    asked = {name: cell for name, cell in prompt.cells.items() if name not in ("response", "logprobs")}
    return Row(row.where, asked | row.cells)


def _fill_option_counts(drafts: list[Fields], parser: ParserName) -> None:
    """A to D, or as far as the file's answers go, or to E if a response says E."""
    says_e = any(read_answer(draft["text"] or "", 5, parser) == 4 for draft in drafts)
    count = max(5 if says_e else 4, 1 + max(draft["gold"] for draft in drafts))
    # Rotations show their own count: the correct answer has been under every label.
    rotated: dict[str, int] = defaultdict(lambda: 4)
    for draft in drafts:
        if draft["audit"] == ROTATED.audit:
            rotated[draft["id"]] = max(rotated[draft["id"]], draft["gold"] + 1)
    for draft in drafts:
        draft["n_options"] = rotated[draft["id"]] if draft["audit"] == ROTATED.audit else count


def _fill_orders(drafts: list[Fields]) -> None:
    """An order not given is the original one only if nothing about the question says that options moved."""
    golds: dict[tuple[str, str], int] = {}
    moved = set()
    for draft in drafts:
        question, shuffled = (
            (draft["audit"], draft["id"]),
            variant_named(draft["variant"]).arrangement != "original",
        )
        if shuffled or golds.setdefault(question, draft["gold"]) != draft["gold"]:
            moved.add(question)
    for draft in drafts:
        if (draft["audit"], draft["id"]) not in moved:
            draft.setdefault("order", tuple(range(draft["n_options"])))
