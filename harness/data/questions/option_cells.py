"""Each row's options and key, from columns or from a `choices` cell, without the labels that they carry."""

from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from harness.core.errors import InputError
from harness.data import limits
from harness.data.cells import FileRow, as_text, visible
from harness.data.formats.literals import nested
from harness.data.layouts import OPTION_COLUMNS, alphabetical_labels, label_index
from harness.data.messages import quoted, some
from harness.data.options import AnswerStyle
from harness.data.questions.keys import AnswerKey, KeyColumn, refuse_doubt, relabelled
from harness.data.questions.option_labels import unlabelled
from harness.data.spelling import comparable, folded
from harness.data.tables import Table


def option_columns(table: Table) -> list[str]:
    """The columns `a`, `b` and on. A table that lacks a question, options or keys is refused."""
    count = next((i for i, letter in enumerate(OPTION_COLUMNS) if letter not in table.columns), None)
    letters = list(OPTION_COLUMNS[:count])
    missing = [name for name in ("question", "answer") if name not in table.columns]
    skipped_a_letter = any(letter in table.columns for letter in OPTION_COLUMNS[len(letters) :][1:2])
    if "choices" not in table.columns and (len(letters) < 2 or skipped_a_letter):
        missing.append(OPTION_COLUMNS[len(letters)].upper())
    if missing:
        raise InputError(
            f"{table.path}: there is no `{missing[0]}` column among {some(map(quoted, table.columns), 20)}. "
            f"Add it, or name yours with --columns={missing[0]}=YOURS."
            + " Options may also be written in the question, or the answers be yes and no."
            * (missing[0] == "A")
        )
    return letters


def keys_in(table: Table, letters: list[str], column: str, stated: AnswerStyle | None) -> list[AnswerKey]:
    """A column's keys. Those that name the options' own labels become letters, unless --answers says not."""
    headings = alphabetical_labels(table.headings)
    found = [_key(row, column, letters, headings, table) for row in table.rows]
    if stated not in (None, "letters"):
        return [key for key, _ in found]
    if not stated and all(labels[:1] in (["1"], ["١"]) for _, labels in found if labels):
        numbered = [key for key, labels in found if labels]
        refuse_doubt([KeyColumn.of(numbered, None, table.path)], "from-1", "text")
    return [
        replace(key, text=relabelled(key.text, labels, key.options)) if labels else key
        for key, labels in found
    ]


def _key(
    row: FileRow, column: str, letters: list[str], labels: list[str], table: Table
) -> tuple[AnswerKey, list[str]]:
    """A row's key as it is written, and its options' own labels."""
    answer, texts = row.text(column), [row.text(letter) for letter in letters]
    if not any(texts) and row.cells.get("choices"):
        labels, texts = _choices(row, f"{table.path}, {row.where}")
        limits.OPTIONS.check(len(texts), f"{table.path}, {row.where}")
        match nested(row, column):
            case [str(only)] if answer not in texts:  # AGIEval lists its keys.
                answer = only
    return AnswerKey(row.where, answer, [text if visible(text) else "" for text in texts]), labels


def _choices(row: FileRow, where: str) -> tuple[list[str], list[str]]:
    """The options' own labels, where they have any, and their texts."""
    texts: Any
    choices: Any = nested(row, "choices")
    match choices:
        case {"text": list(texts), "label": list(labels)} if len(texts) == len(labels):
            pass
        case dict():
            labels = sorted(choices, key=lambda label: label_index(folded(label)) or 0)
            texts = [choices[label] for label in labels]
        case [*items] if all(isinstance(item, dict) and {"label", "text"} <= item.keys() for item in items):
            labels, texts = [item["label"] for item in items], [item["text"] for item in items]
        case _:
            labels, texts = [], choices
    if not isinstance(texts, list) or any(isinstance(text, list | dict) for text in texts):
        raise InputError(
            f'{where}: `choices` is {quoted(row.text("choices"))}. Write a JSON list: ["first", "second"].'
        )
    return [folded(as_text(label)) for label in labels], [as_text(text) for text in texts]


def without_labels(
    keys: list[AnswerKey], table: Table, letters: list[str]
) -> tuple[list[AnswerKey], set[str], list[tuple[str, str]]]:
    """The keys, with labels such as `(A)` taken off their options; rows whose key is in doubt; notices."""
    bare_keys, doubts, changed, moved = [], set(), [], []
    for key, row, bare in zip(keys, table.rows, unlabelled([key.options for key in keys]), strict=True):
        if bare is None:
            bare_keys.append(key)
            continue
        answer, texts = key.text, [comparable(option) for option in key.options]
        if comparable(answer) and comparable(answer) in texts:
            answer = ascii_uppercase[texts.index(comparable(answer))]
        elif not bare.in_order and folded(answer).isalpha() and folded(answer) in bare.labels:
            meant = bare.labels.index(folded(answer))
            if meant != label_index(folded(answer)) and any(map(row.text, letters)):
                doubts.add(key.where)
            answer = ascii_uppercase[meant]
        elif not bare.in_order:
            moved.append(key.where)
        changed.append(key.where)
        bare_keys.append(AnswerKey(key.where, answer, bare.options))
    noticed = {
        "Labels such as (A) were taken off the options of": changed,
        "Those labels were out of order, and the key was read as a place, not as one of them, in": moved,
    }
    return bare_keys, doubts, [(what, where) for what, rows in noticed.items() for where in rows]


def bare_keys_in(table: Table, column: str) -> list[AnswerKey]:
    """Another column's keys, read against the options without their labels."""
    letters = option_columns(table)
    return without_labels(keys_in(table, letters, column, "letters"), table, letters)[0]
