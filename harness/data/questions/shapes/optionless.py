"""Files with no columns of options: those are in the question's text, or are yes and no."""

from dataclasses import replace

from harness.data.cells import FileRow, switch, visible
from harness.data.layouts import has_options
from harness.data.messages import counted, some
from harness.data.questions import yes_no
from harness.data.questions.after_options import without_explanations
from harness.data.questions.inline import NO_OPTIONS, Inline, split_each
from harness.data.questions.shapes.shape import Changes, Shaped, changed, has_columns
from harness.data.spelling import is_arabic
from harness.data.tables import Table

_LABELS_ONLY = {"question", "context", "answer", "id", "idx", "subject", "title"}


def options_in_the_question(table: Table) -> Shaped | None:
    """A table in which most questions list their own options."""
    if has_options(table.columns) or not has_columns(table, "question", "answer"):
        return None
    texts, keys = ([row.text(name) for row in table.rows] for name in ("question", "answer"))
    each = split_each(list(zip(texts, keys, strict=True)))
    if 2 * each.count(NO_OPTIONS) > len(each):
        return None
    lists = {
        row.where: found for row, found in zip(table.rows, without_explanations(each, keys), strict=True)
    }
    faults = {where: found for where, found in lists.items() if isinstance(found, str)}
    if joined := [where for where, found in lists.items() if isinstance(found, Inline) and found.tail]:
        warning = f"Text after the options is shown with {counted(len(joined), 'question')}: {some(joined)}."
        table = replace(table, warnings=(*table.warnings, warning))

    def change(row: FileRow) -> Changes:
        if isinstance(found := lists[row.where], str):
            return {"choices": None}
        options = {"label": list(found.options), "text": list(found.options.values())}
        return {"question": found.whole_question, "choices": options}

    return Shaped(changed(table, change), "options in the question", "letters", faults=faults)


def yes_or_no(table: Table) -> Shaped | None:
    """ACVA, BoolQ and the like. 1 and 0 are yes and no only where no column could hold the options."""
    if has_options(table.columns) or not has_columns(table, "question", "answer"):
        return None
    keys, texts = ([row.text(name) for row in table.rows] for name in ("answer", "question"))
    are_bits = set(table.columns) <= _LABELS_ONLY and set(keys) <= {"0", "1"}
    read = switch if are_bits else yes_no.truth_of
    if 2 * sum(read(key) is not None for key in keys) <= len(keys):
        return None
    asked = has_columns(table, "context") or 2 * sum(visible(t).endswith(("?", "؟")) for t in texts) > len(
        texts
    )
    options = yes_no.options_for(keys, arabic=is_arabic(texts), asked=asked)

    def change(row: FileRow) -> Changes:
        return {"choices": list(options), "answer": "A" if read(row.text("answer")) else "B"}

    faults = {
        row.where: f"the answer {key[:60]!r} is neither {options[0]} nor {options[1]}"
        for row, key in zip(table.rows, keys, strict=True)
        if read(key) is None
    }
    return Shaped(changed(table, change), "yes or no", "letters", made_keys=True, faults=faults)
