"""The shapes in which benchmarks are distributed, each brought to a question, its options and a key.

A shape is a function of a table that has the names of `layouts`. It returns None for another shape's table.
"""

import random
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import Any

from harness.core.errors import InputError
from harness.data.cells import FileCell, FileRow, as_text, switch, visible
from harness.data.formats import textfiles
from harness.data.formats.literals import nested
from harness.data.messages import counted, some
from harness.data.options import AnswerStyle
from harness.data.questions import copa, yes_no
from harness.data.questions.after_options import without_explanations
from harness.data.questions.inline import NO_OPTIONS, Listed, listed_in, listed_in_each
from harness.data.questions.keys import label_of
from harness.data.records import Question
from harness.data.spelling import is_arabic
from harness.data.tables import Table

Changes = Mapping[str, FileCell | None]
"""New cells for a row. None removes one."""

_LEVELS = {"Primary": "Primary School", "Middle": "Middle School", "High": "High School"}
_LEVELS |= {"Univ": "University", "Prof": "Professional"}
_FRAME = re.compile(r"(?:Question|Q): ?(.*?)\s*(?:\n(?:Answer|A):\s*)?", re.DOTALL)
_AGIEVAL_FRAME = re.compile(
    r"(.*?)Q: (.*?) Answer Choices: (.*)\nA: Among A through \w, the answer is", re.DOTALL
)
_WRONG = re.compile(r"(?:distractor|incorrect_answer|wrong_answer)(?:s|_?\d+)?")
_EXAMS_ID = re.compile(r"(?:Biology|Islamic[ _]?Studies|Physics|Science|Social)-\d+")
_PADDED_TO = 10
_LABELS_ONLY = {"question", "context", "answer", "id", "idx", "subject", "title"}


@dataclass(frozen=True, slots=True)
class Shaped:
    """A table that has `question`, options and `answer`, and what its shape says of them."""

    table: Table
    name: str = ""
    keys: AnswerStyle | None = None
    """How this benchmark writes its keys. It settles only what the keys themselves leave open."""
    made_keys: bool = False
    """The shape wrote the keys itself, so --answers does not apply to them."""
    spare_key: str = ""
    """A second column of keys, which the benchmark's own loader passes over."""
    finish: Callable[[Question], Question] = lambda question: question
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a row cannot be scored, by its place."""


def shaped(table: Table) -> Shaped:
    table = _with_keys(_unflattened(table))
    found = (shape(table) for shape in _SHAPES) if table.rows else ()
    return next(filter(None, found), Shaped(table))


def has_options(columns: Iterable[str]) -> bool:
    names = set(columns)
    return "choices" in names or {"a", "b"} <= names


def _has(table: Table, *columns: str) -> bool:
    return set(columns) <= set(table.columns)


def _changed(table: Table, change: Callable[[FileRow], Changes]) -> Table:
    rows, columns = [], dict.fromkeys(table.columns)
    for row in table.rows:
        changes = change(row)
        columns |= dict.fromkeys(changes)
        cells = {**row.cells, **changes}
        rows.append(FileRow(row.where, {name: cell for name, cell in cells.items() if cell is not None}))
    return replace(table, columns=tuple(columns), rows=rows)


def _object(row: FileRow, column: str) -> dict[str, Any]:
    return cell if isinstance(cell := nested(row, column), dict) else {}


def _continued(question: Question) -> Question:
    stem = "\n\n".join(filter(None, [question.context, question.text]))
    return replace(question, stem=stem, endings=question.options)


def _unflattened(table: Table) -> Table:
    """The table, with the lists that an export put in columns of their own in one cell again."""
    if _has(table, "choices", "choices.label"):
        return _changed(
            table,
            lambda row: {
                "choices": {"text": nested(row, "choices"), "label": nested(row, "choices.label")},
                "choices.label": None,
            },
        )
    if marks := next((name for name in table.columns if re.fullmatch("mc1_targets[._]labels", name)), ""):
        spent = dict.fromkeys(name for name in table.columns if re.match(r"mc\d_targets", name))
        return _changed(
            table,
            lambda row: {
                **spent,
                "mc1_targets": {"choices": nested(row, "choices"), "labels": nested(row, marks)},
            },
        )
    return table


def _with_keys(table: Table) -> Table:
    """The table, with keys that are elsewhere: in AGIEval's `label`, or in PIQA's `valid-labels.lst`."""
    if any(row.text("answer") for row in table.rows):
        return table
    if "label" in table.columns:
        return _changed(table, lambda row: {"answer": row.cells.get("label"), "label": None})
    if not (path := table.path.with_name(f"{table.path.stem}-labels.lst")).is_file():
        return table
    keys = [line.strip() for line in textfiles.lines(path, "utf-8") if line.strip()]
    if len(keys) != len(table.rows):
        raise InputError(
            f"{path}: {len(keys):,} keys for {len(table.rows):,} questions. Fetch both files again."
        )
    remaining = iter(keys)
    return _changed(table, lambda _: {"answer": next(remaining)})


def _arabic_mmlu(table: Table) -> Shaped | None:
    """Its subsets are named after a subject and a level: "History (High School)"."""
    if not (
        _has(table, "question", "a", "b", "subject", "level") and {"group", "country"} & {*table.columns}
    ):
        return None

    def finish(question: Question) -> Question:
        subject, level = question.extra.get("subject", ""), _LEVELS.get(question.extra.get("level", ""))
        return replace(question, subset=f"{subject} ({level})" if level else subject)

    return Shaped(table, "ArabicMMLU", "letters", finish=finish)


def _belebele(table: Table) -> Shaped | None:
    """A question is known in every language by its passage's link and its number."""
    if not _has(table, "context", "question", "a", "b", "link", "question_number"):
        return None

    def change(row: FileRow) -> Changes:
        parts = filter(None, map(row.text, ("link", "split", "question_number")))
        return {"cluster": row.text("cluster") or "#".join(parts)}

    return Shaped(_changed(table, change), "Belebele", "from-1")


def _arab_culture(table: Table) -> Shaped | None:
    if "english_keys" not in _object(table.rows[0], "choices"):
        return None

    def change(row: FileRow) -> Changes:
        options, key = _object(row, "choices"), _object(row, "answer").get("english_answer_key")
        return {"choices": {"text": options.get("text"), "label": options.get("english_keys")}, "answer": key}

    return Shaped(_changed(table, change), "ArabCulture", "letters", finish=_continued)


def _nested_question(table: Table) -> Shaped | None:
    """The authors' files of ARC, OpenBookQA and EXAMS: `question` holds the stem and the options."""
    if not {"stem", "choices"} <= _object(table.rows[0], "question").keys():
        return None

    def change(row: FileRow) -> Changes:
        question, about = _object(row, "question"), _object(row, "info")
        return {**about, "info": None, "question": question.get("stem"), "choices": question.get("choices")}

    return Shaped(_changed(table, change), "ARC", "letters")


def _copa(table: Table) -> Shaped | None:
    def asked(row: FileRow) -> str:
        return visible(row.text("question")).lower().rstrip(".")

    if not _has(table, "context") or 2 * sum(asked(row) in copa.ASKED for row in table.rows) <= len(
        table.rows
    ):
        return None
    words, warnings = copa.connectives([row.text("context") for row in table.rows], table.path)

    def finish(question: Question) -> Question:
        word = words[visible(question.text).lower().rstrip(".")]
        return replace(
            question,
            text=f"{word.capitalize()}...",
            cluster=question.cluster or question.extra.get("idx", ""),  # XCOPA's files are translations.
            stem=f"{question.context.strip().rstrip('.。')} {word}",
            endings=tuple(option[0].lower() + option[1:] for option in question.options),
        )

    faults = {
        row.where: "`question` is neither cause nor effect" for row in table.rows if asked(row) not in words
    }
    return Shaped(
        replace(table, warnings=(*table.warnings, *warnings)), "COPA", "from-0", finish=finish, faults=faults
    )


def _hellaswag(table: Table) -> Shaped | None:
    """The text is cleaned of WikiHow's tags, such as `[title]`, as lm-evaluation-harness cleans it."""
    if not _has(table, "question", "choices") or "ctx" not in table.headings or "question" in table.headings:
        return None

    def clean(text: object) -> str:
        return re.sub(r"\[.*?\]", "", as_text(text).strip().replace(" [title]", ". ")).replace("  ", " ")

    def change(row: FileRow) -> Changes:
        start = f"{row.text('ctx_a')} {row.text('ctx_b').capitalize()}" if row.text("ctx_a") else ""
        topic, endings = row.text("activity_label"), nested(row, "choices")
        return {
            "question": clean((topic and f"{topic}: ") + (start or row.text("question"))),
            "choices": list(map(clean, endings)) if isinstance(endings, list) else endings,
            **dict.fromkeys(("ctx_a", "ctx_b")),
        }

    return Shaped(_changed(table, change), "HellaSwag", "from-0", finish=_continued)


def _story_cloze(table: Table) -> Shaped | None:
    if "input_sentence_1" not in table.headings:
        return None
    rest = [f"input_sentence_{number}" for number in (2, 3, 4)]

    def change(row: FileRow) -> Changes:
        return {"question": " ".join(map(row.text, ["question", *rest])), **dict.fromkeys(rest)}

    return Shaped(_changed(table, change), "StoryCloze", "from-1", finish=_continued)


def _marked_options(table: Table) -> Shaped | None:
    """TruthfulQA and BIG-bench: each option is marked 1 or 0, and there is no key."""
    if not (column := next((name for name in ("mc1_targets", "target_scores") if name in table.columns), "")):
        return None
    faults = {}

    def change(row: FileRow) -> Changes:
        match _object(row, column):
            case {"choices": list(texts), "labels": list(marks)} if len(texts) == len(marks):
                pass
            case marked:
                texts, marks = list(marked), list(marked.values())
        right = [place for place, mark in enumerate(marks) if switch(as_text(mark))]
        if len(right) != 1:
            faults[row.where] = f"`{column}` marks {len(right)} options as right, not one"
        targets = dict.fromkeys((column, "mc0_targets", "mc2_targets"))
        return {**targets, "choices": texts, "answer": str(right[0]) if right else ""}

    return _mixed(Shaped(_changed(table, change), "TruthfulQA", "from-0", made_keys=True, faults=faults))


def _right_and_wrong(table: Table) -> Shaped | None:
    """SciQ, GPQA and TruthfulQA.csv: the right answer in one column, and the wrong ones in others."""
    wrong = ["best_incorrect_answer"] if _has(table, "best_incorrect_answer") else []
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

    return _mixed(Shaped(_changed(table, change), "right and wrong answers", "from-0", made_keys=True))


def _mixed(found: Shaped) -> Shaped:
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


def _mmlu_pro(table: Table) -> Shaped | None:
    """`N/A` pads the options of its solved examples to ten."""
    if not _has(table, "choices", "category", "answer_index"):
        return None

    def change(row: FileRow) -> Changes:
        options = nested(row, "choices")
        if isinstance(options, list) and len(options) == _PADDED_TO:
            options = list(dropwhile(lambda option: option == "N/A", options[::-1]))[::-1]
        return {"choices": options}

    def finish(question: Question) -> Question:
        return replace(question, subset=question.extra.get("category", ""))

    return Shaped(_changed(table, change), "MMLU-Pro", "letters", spare_key="answer_index", finish=finish)


def _query(table: Table) -> Shaped | None:
    """`query`, `choices` and `gold`, as LLM Foundry and lm-evaluation-harness keep them, in a frame."""
    if not {"query", "choices", "gold"} <= set(table.headings) or "question" in table.headings:
        return None
    queries = [row.text("question") for row in table.rows]

    def change(row: FileRow) -> Changes:
        query, options = row.text("question"), nested(row, "choices")
        are_labels = [label_of(as_text(option)) for option in options] == list(range(len(options)))
        if found := _AGIEVAL_FRAME.fullmatch(query):
            bare = {"context": found[1], "question": f"{found[2]} {found[3]}" if are_labels else found[2]}
        else:
            bare = {"question": found[1] if (found := _FRAME.fullmatch(query)) else query}
        own = listed_in(bare["question"]) if are_labels else None
        if isinstance(own, Listed) and len(own.options) == len(options):
            return {**bare, "question": own.whole_question, "choices": list(own.options.values())}
        return bare

    asked = sum(bool(re.search(r"(?:Question|Q|Answer):|[?؟]", query)) for query in queries)
    found = Shaped(_changed(table, change), "query, choices and gold", "from-0")
    return found if 4 * asked > len(queries) else replace(found, finish=_continued)


def _by_headings(table: Table) -> Shaped | None:
    """Benchmarks that need only the names of `layouts`, and to be told how their keys count."""
    known: dict[str, tuple[set[str], AnswerStyle]] = {
        "AlGhafa": ({"query", "sol1", "sol2"}, "from-0"),
        "PIQA": ({"goal", "sol1", "sol2"}, "from-0"),
        "WinoGrande": ({"sentence", "option1", "option2", "answer"}, "from-1"),
        "Social IQa": ({"answera", "answerb", "label"}, "from-1"),
        "ARC": ({"choices", "answerkey"}, "letters"),
        "AGIEval": ({"passage", "options", "label"}, "letters"),
        "AraTrust": ({"question", "a", "b", "c", "answer", "category", "subcategory"}, "letters"),
    }
    found = (Shaped(table, name, keys) for name, (own, keys) in known.items() if own <= set(table.headings))
    return next(found, None)


def _exams(table: Table) -> Shaped | None:
    """The Arabic part of EXAMS, whose ids are a subject and a number."""
    if _has(table, "id", "a", "d") and all(_EXAMS_ID.fullmatch(row.text("id")) for row in table.rows):
        return Shaped(table, "EXAMS", "letters")
    return None


def _options_in_the_question(table: Table) -> Shaped | None:
    if has_options(table.columns) or not _has(table, "question", "answer"):
        return None
    texts, keys = ([row.text(name) for row in table.rows] for name in ("question", "answer"))
    each = listed_in_each(list(zip(texts, keys, strict=True)))
    if 2 * each.count(NO_OPTIONS) > len(each):
        return None
    lists = {
        row.where: found for row, found in zip(table.rows, without_explanations(each, keys), strict=True)
    }
    faults = {where: found for where, found in lists.items() if isinstance(found, str)}
    if joined := [where for where, found in lists.items() if isinstance(found, Listed) and found.tail]:
        warning = f"Text after the options is shown with {counted(len(joined), 'question')}: {some(joined)}."
        table = replace(table, warnings=(*table.warnings, warning))

    def change(row: FileRow) -> Changes:
        if isinstance(found := lists[row.where], str):
            return {"choices": None}
        options = {"label": list(found.options), "text": list(found.options.values())}
        return {"question": found.whole_question, "choices": options}

    return Shaped(_changed(table, change), "options in the question", "letters", faults=faults)


def _yes_or_no(table: Table) -> Shaped | None:
    """ACVA, BoolQ and the like. 1 and 0 are yes and no only where no column could hold the options."""
    if has_options(table.columns) or not _has(table, "question", "answer"):
        return None
    keys, texts = ([row.text(name) for row in table.rows] for name in ("answer", "question"))
    are_bits = set(table.columns) <= _LABELS_ONLY and set(keys) <= {"0", "1"}
    read = switch if are_bits else yes_no.truth_of
    if 2 * sum(read(key) is not None for key in keys) <= len(keys):
        return None
    asked = _has(table, "context") or 2 * sum(visible(t).endswith(("?", "؟")) for t in texts) > len(texts)
    options = yes_no.options_for(keys, arabic=is_arabic(texts), asked=asked)

    def change(row: FileRow) -> Changes:
        return {"choices": list(options), "answer": "A" if read(row.text("answer")) else "B"}

    faults = {
        row.where: f"the answer {key[:60]!r} is neither {options[0]} nor {options[1]}"
        for row, key in zip(table.rows, keys, strict=True)
        if read(key) is None
    }
    return Shaped(_changed(table, change), "yes or no", "letters", made_keys=True, faults=faults)


_SHAPES = (
    _arabic_mmlu,
    _belebele,
    _arab_culture,
    _nested_question,
    _copa,
    _hellaswag,
    _story_cloze,
    _marked_options,
    _right_and_wrong,
    _mmlu_pro,
    _query,
    _by_headings,
    _exams,
    _options_in_the_question,
    _yes_or_no,
)
