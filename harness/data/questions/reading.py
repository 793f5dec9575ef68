"""A table's rows as multiple-choice questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.cells import FileRow, visible
from harness.data.files.ids import ids_of
from harness.data.files.splits import Part, warnings_of
from harness.data.messages import counted, some
from harness.data.options import AnswerStyle, ReadOptions
from harness.data.questions.doubtful_columns import check_next_column, check_other_keys, unshown_text
from harness.data.questions.keys import AnswerKey, KeyColumn, styles_of
from harness.data.questions.option_cells import bare_keys_in, keys_in, option_columns, without_labels
from harness.data.questions.review import conflicting_keys, warnings_on
from harness.data.questions.shapes.shape import Shaped
from harness.data.records import Question
from harness.data.spelling import MOST_SLICES, comparable, merge_spellings

_OWN_COLUMNS = {"id", "question", "context", "choices", "answer", "cluster"}
_IN_DOUBT = "the answer could name a column, or the label in another column's text"


@dataclass(frozen=True, slots=True)
class Reading:
    """The questions of one split, and what was noticed in reading them."""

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
        warnings += check_other_keys(file, column, style, partial(bare_keys_in, file.table), options)
    extras = [draft.extra for draft in drafts]
    noticed = by_key(pair for _, notices in drafted for pair in notices)
    warnings += [f"{what} {counted(len(r), 'question')}: {some(r)}." for what, r in noticed.items()]
    warnings += [*merge_spellings(extras, most=MOST_SLICES), *unshown_text(extras)]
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
    table, letters = file.table, option_columns(file.table)
    check_next_column(table, letters)
    written = keys_in(table, letters, "answer", _stated(file, options))
    keys, doubts, notices = without_labels(written, table, letters)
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
