"""A table's rows as multiple-choice questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_uppercase
from typing import Any

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data import limits
from harness.data.cells import FileRow, as_text, switch, visible
from harness.data.files.ids import ids_of
from harness.data.files.splits import Part, warnings_of
from harness.data.formats.literals import nested
from harness.data.layouts import OPTION_COLUMNS, alphabetical_labels, label_index
from harness.data.messages import counted, quoted, some
from harness.data.options import AnswerStyle, ReadOptions
from harness.data.questions.doubtful_columns import check_next_column, check_other_keys
from harness.data.questions.keys import AnswerKey, KeyColumn, refuse_doubt, relabelled, styles_of
from harness.data.questions.option_labels import unlabelled
from harness.data.questions.review import conflicting_keys, warnings_on
from harness.data.questions.shapes import Shaped
from harness.data.records import Question
from harness.data.spelling import MOST_SLICES, comparable, folded, merge_spellings
from harness.data.tables import Table

_OWN_COLUMNS = {"id", "question", "context", "choices", "answer", "cluster"}
_NEVER_SHOWN = {"subject", "subset", "other", "cot_content", "solution", "explanation", "rationale"}
"""Long text that is no passage. Most of these give the answer away."""
_IN_DOUBT = "the answer could name a column, or the label in another column's text"


@dataclass(frozen=True, slots=True)
class Reading:
    questions: list[Question]
    styles: set[AnswerStyle]
    """How the files' keys were read."""
    warnings: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class _Draft:
    """A row on its way to being a question."""

    row: FileRow
    key: AnswerKey
    written: Sequence[str]
    extra: dict[str, str]
    fault: str
    subset: str
    finish: Callable[[Question], Question]


def questions_from(files: Sequence[tuple[Part, Shaped]], options: ReadOptions, source: str) -> Reading:
    """The questions of one split. One that cannot be scored refuses them all, unless --skip-invalid."""
    drafted = [_drafts(part, file, options) for part, file in files]
    drafts = [draft for own, _ in drafted for draft in own]
    columns = [
        KeyColumn.of([draft.key for draft in own], _stated(file, options), file.table.path)
        for (_, file), (own, _) in zip(files, drafted, strict=True)
    ]
    styles = _styles([file for _, file in files], columns)
    golds = [gold for column, style in zip(columns, styles, strict=True) for gold in column.golds(style)]
    ids, warnings = ids_of([(part, file.table) for part, file in files])
    for (_, file), column, style in zip(files, columns, styles, strict=True):
        warnings += check_other_keys(file, column, style, partial(_bare_keys, file.table), options)
    extras = [draft.extra for draft in drafts]
    noticed = by_key(pair for _, notices in drafted for pair in notices)
    warnings += [f"{what} {counted(len(r), 'question')}: {some(r)}." for what, r in noticed.items()]
    warnings += [*merge_spellings(extras, most=MOST_SLICES), *_unshown_text(extras)]
    questions, invalid, gaps = [], [], []
    for draft, name, gold in zip(drafts, ids, golds, strict=True):
        row, filled = draft.row, [index for index, option in enumerate(draft.key.options) if option]
        if not visible(row.text("question") + row.text("context")):
            invalid.append(f"{row.where}: the question is empty")
        elif draft.fault:
            invalid.append(f"{row.where}: {draft.fault}")
        elif len(filled) < 2:
            invalid.append(f"{row.where}: there are fewer than two options")
        elif isinstance(gold, str):
            invalid.append(f"{row.where}: {gold}")
        else:
            if filled[-1] >= len(filled):
                gaps.append(row.where)
            questions.append(_question(draft, name, filled, gold))
    if invalid and not (options.skip_invalid and questions):
        raise InputError(
            f"{source}, {some(invalid)}. Mend the file, or leave such rows out with --skip-invalid."
        )
    warnings += [f"Left out {fault}." for fault in invalid]
    if gaps:
        warnings.append(
            f"An option is empty in {counted(len(gaps), 'question')}, so the later ones and the key "
            f"moved up: {some(gaps)}."
        )
    warnings = [*warnings_of([(part, file.table) for part, file in files]), *warnings]
    return Reading(questions, set(styles), warnings + warnings_on(conflicting_keys(questions)))


def _stated(file: Shaped, options: ReadOptions) -> AnswerStyle | None:
    return file.keys if file.made_keys else options.answers


def _drafts(part: Part, file: Shaped, options: ReadOptions) -> tuple[list[_Draft], list[tuple[str, str]]]:
    """A file's rows, and what was noticed in which of them."""
    table, letters = file.table, _option_columns(file.table)
    check_next_column(table, letters)
    written = _keys(table, letters, "answer", _stated(file, options))
    keys, doubts, notices = _without_labels(written, table, letters)
    drafts = [
        _Draft(
            row=part.placed(row),
            key=key,
            written=raw.options,
            extra=_extra(row, letters) | part.column_for(table),
            fault=file.faults.get(row.where, _IN_DOUBT * (row.where in doubts)),
            subset=part.subset,
            finish=file.finish,
        )
        for row, key, raw in zip(table.rows, keys, written, strict=True)
    ]
    return drafts, [(what, part.place(where)) for what, where in notices]


def _styles(files: Sequence[Shaped], columns: Sequence[KeyColumn]) -> list[AnswerStyle]:
    """How each file's keys are read. Files with the same columns settle it together."""
    styles: dict[int, AnswerStyle] = {}
    for (_, usual), alike in by_key(
        ((frozenset(f.table.headings), f.keys), i) for i, f in enumerate(files)
    ).items():
        styles |= zip(alike, styles_of([columns[i] for i in alike], usual), strict=True)
    return [styles[index] for index in range(len(files))]


def set_aside_examples(questions: list[Question]) -> tuple[list[Question], list[Question], list[str]]:
    """The test questions, the solved examples that ArabicMMLU marks `is_few_shot`, and warnings."""
    marked = by_key((bool(switch(q.extra.get("is_few_shot", ""))), q) for q in questions)
    tested, examples = marked.get(False, []), marked.get(True, [])
    if not examples:
        return tested, [], []
    if not tested:
        warning = "Every row is marked `is_few_shot`: these are a benchmark's examples, not its test."
        return examples, [], [warning]
    warning = (
        f"Left out {counted(len(examples), 'solved example')}, marked `is_few_shot`: "
        f"{some(example.where for example in examples)}. To show them, give this file to --shots-from too."
    )
    return tested, examples, [warning]


def _without_labels(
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


def _unshown_text(extras: list[dict[str, str]]) -> list[str]:
    """A warning for each other column that reads like a passage: sentences, which differ from row to row."""
    columns = by_key(cell for extra in extras for cell in extra.items())
    return [
        f"`{name}` holds long text, such as {quoted(long[0])}, that the built-in prompts do not show. "
        f"If the questions need it, give --columns=context={name}."
        for name, values in columns.items()
        if name not in _NEVER_SHOWN
        and len(long := list(filter(_is_long, values))) > len(values) / 3
        and (len(set(long)) > len(long) / 20 or len(long[0]) > 200)
    ]


def _is_long(text: str) -> bool:
    return text.count(" ") >= 3 or (len(text) >= 30 and not text.isascii() and "://" not in text)


def _question(draft: _Draft, name: str, filled: list[int], gold: int) -> Question:
    row, options = draft.row, tuple(filter(None, draft.key.options))
    written = tuple(draft.written[: filled[-1] + 1])
    question = Question(
        id=name,
        where=row.where,
        text=row.text("question"),
        options=options,
        gold=filled.index(gold),
        context=row.text("context") if visible(row.text("context")) else "",
        cluster=comparable(row.text("cluster")),
        extra=draft.extra,
        subset=draft.subset,
        written=written if written != options else (),
    )
    return draft.finish(question)


def _extra(row: FileRow, letters: list[str]) -> dict[str, str]:
    others = (column for column in row.cells if column not in _OWN_COLUMNS and column not in letters)
    return {column: value for column in others if (value := comparable(row.text(column)))}


def _option_columns(table: Table) -> list[str]:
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


def _bare_keys(table: Table, column: str) -> list[AnswerKey]:
    letters = _option_columns(table)
    return _without_labels(_keys(table, letters, column, "letters"), table, letters)[0]


def _keys(table: Table, letters: list[str], column: str, stated: AnswerStyle | None) -> list[AnswerKey]:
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
