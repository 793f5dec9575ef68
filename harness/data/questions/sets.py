"""A data set's files as its test questions and its solved examples."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from harness.core.grouping import by_key
from harness.data import limits
from harness.data.cells import switch
from harness.data.files.splits import Part, Parts
from harness.data.layouts import question_columns
from harness.data.messages import counted, some
from harness.data.options import ReadOptions
from harness.data.questions.reading import Reading, questions_from
from harness.data.questions.shapes import shaped
from harness.data.questions.shapes.shape import Shaped
from harness.data.records import Question
from harness.data.tables import read_table
from harness.runtime.garbage import collector_paused


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionSet:
    """A data set's test questions, and a function that reads its solved examples."""

    tested: list[Question]
    examples: Callable[[], tuple[Question, ...]]
    rows: int
    """In the tested files, those left out included."""
    shape: str
    warnings: list[str]
    routine: tuple[str, ...]


@collector_paused()
def read_questions(parts: Parts, options: ReadOptions) -> QuestionSet:
    split, files, notes = _tested(parts, options)
    read = questions_from(files, options, parts.source)
    tested, marked, set_aside = _set_aside_examples(read.questions)
    shown = parts.of(parts.shown_with(split))
    shapes = {file.name for _, file in files}
    splits, lost = parts.account(split)
    return QuestionSet(
        tested=tested,
        examples=cache(lambda: (*marked, *_examples(shown, options, read, parts.source))),
        rows=sum(len(file.table.rows) for _, file in files),
        shape=shapes.pop() if len(shapes) == 1 else "",
        warnings=[*parts.origin, *parts.notes, *notes, *splits, *lost, *read.warnings, *set_aside],
        routine=(*parts.origin, *splits),
    )


def _tested(parts: Parts, options: ReadOptions) -> tuple[str, list[tuple[Part, Shaped]], list[str]]:
    """The first split that has its keys, its files, and a sentence on any that hides them."""
    first, *others = parts.testable
    files = _read(parts.of(first), options)
    if others and not any(row.text("answer") not in ("", "-1") for _, f in files for row in f.table.rows):
        return others[0], _read(parts.of(others[0]), options), [f"The split `{first}` has no keys."]
    return first, files, []


def _read(parts: Sequence[Part], options: ReadOptions) -> list[tuple[Part, Shaped]]:
    """Each file in its shape. Together they are held to the limits of one."""
    paths = [part.locate() for part in parts]
    where = os.path.commonpath(paths)
    limits.BYTES.check(sum(path.stat().st_size for path in paths if path.is_file()), where)
    files, rows = [], 0
    for part, path in zip(parts, paths, strict=True):
        table = read_table(path, options, lambda names: "question" in names, question_columns)
        limits.ROWS.check(rows := rows + len(table.rows), where)
        files.append((part, shaped(table)))
    return files


def _examples(parts: Sequence[Part], options: ReadOptions, test: Reading, source: str) -> list[Question]:
    """The solved examples, less any that cannot be scored. Their keys count as the test's do."""
    if not parts:
        return []
    usual = next(iter(test.styles)) if len(test.styles) == 1 else None
    files = [(part, replace(file, keys=file.keys or usual)) for part, file in _read(parts, options)]
    found = questions_from(files, options.model_copy(update={"skip_invalid": True}), source).questions
    return [replace(question, id=f"{parts[0].split}/{question.id}") for question in found]


def _set_aside_examples(questions: list[Question]) -> tuple[list[Question], list[Question], list[str]]:
    """The test questions, the solved examples that ArabicMMLU marks `is_few_shot`, and warnings."""
    marked = by_key((bool(switch(q.extra.get("is_few_shot", ""))), q) for q in questions)
    tested, examples = marked.get(False, []), marked.get(True, [])
    if not examples:
        return tested, [], []
    if not tested:
        warning = "Every row is marked `is_few_shot`: these are a benchmark's examples, not its test."
        return examples, [], [warning]
    warning = (
        f"Left out {counted(len(examples), 'solved example')} from the scores, marked `is_few_shot`: "
        f"{some(example.where for example in examples)}. They are what --shots shows."
    )
    return tested, examples, [warning]
