"""Files with no column of keys: the right option is marked, or has a column of its own."""

import random
import re
from dataclasses import replace
from typing import Any

from harness.data.cells import FileRow, as_text, switch
from harness.data.formats.literals import nested
from harness.data.layouts import has_options
from harness.data.questions.shapes.shape import Changes, Shaped, changed, has_columns, object_in
from harness.data.records import Question
from harness.data.tables import Table

_WRONG = re.compile(r"(?:distractor|incorrect_answer|wrong_answer)(?:s|_?\d+)?")


def marked_options(table: Table) -> Shaped | None:
    """TruthfulQA and BIG-bench: each option is marked 1 or 0, and there is no key."""
    if not (column := next((name for name in ("mc1_targets", "target_scores") if name in table.columns), "")):
        return None
    faults = {}

    def change(row: FileRow) -> Changes:
        match object_in(row, column):
            case {"choices": list(texts), "labels": list(marks)} if len(texts) == len(marks):
                pass
            case marked:
                texts, marks = list(marked), list(marked.values())
        right = [place for place, mark in enumerate(marks) if switch(as_text(mark))]
        if len(right) != 1:
            faults[row.where] = f"`{column}` marks {len(right)} options as right, not one"
        targets = dict.fromkeys((column, "mc0_targets", "mc2_targets"))
        return {**targets, "choices": texts, "answer": str(right[0]) if right else ""}

    return _shuffled(Shaped(changed(table, change), "TruthfulQA", "from-0", made_keys=True, faults=faults))


def right_and_wrong(table: Table) -> Shaped | None:
    """SciQ, GPQA and TruthfulQA.csv: the right answer in one column, and the wrong ones in others."""
    wrong = ["best_incorrect_answer"] if has_columns(table, "best_incorrect_answer") else []
    wrong = wrong or list(filter(_WRONG.fullmatch, table.columns))
    if not wrong or has_options(table.columns):
        return None

    def listed(row: FileRow, column: str) -> list[Any]:
        if not column.endswith("s"):
            return [row.text(column)]
        return cell if isinstance(cell := nested(row, column), list) else row.text(column).split("; ")

    def change(row: FileRow) -> Changes:
        options = [row.text("answer"), *(text for column in wrong for text in listed(row, column))]
        spent = dict.fromkeys((*wrong, "correct_answers", "incorrect_answers", "support"))
        passage = row.text("context") or row.text("support")
        return {**spent, "choices": options, "answer": "0", "context": passage}

    return _shuffled(Shaped(changed(table, change), "right and wrong answers", "from-0", made_keys=True))


def _shuffled(found: Shaped) -> Shaped:
    """Shuffle options whose right one is always the first, or answering A every time would score 100%."""
    if len(found.table.rows) < 2 or {row.text("answer") for row in found.table.rows} - {"0", ""}:
        return found

    def finish(question: Question) -> Question:
        draw = random.Random(f"{question.context}{question.text}".encode(errors="replace")).random
        order = sorted(range(len(question.options)), key=lambda _: draw())
        options = tuple(question.options[place] for place in order)
        return replace(question, options=options, gold=order.index(question.gold), written=())

    warning = (
        "The file lists every right answer first, so each question's options were put in a seeded order."
    )
    return replace(
        found, table=replace(found.table, warnings=(*found.table.warnings, warning)), finish=finish
    )
