"""Benchmarks that are known by their columns, and that list options and a key."""

import re
from dataclasses import replace
from itertools import dropwhile

from harness.data.cells import FileRow, as_text
from harness.data.formats.literals import nested
from harness.data.options import AnswerStyle
from harness.data.questions.inline import Inline, split_options
from harness.data.questions.keys import label_of
from harness.data.questions.shapes.shape import Changes, Shaped, changed, continued, has_columns, object_in
from harness.data.records import Question
from harness.data.tables import Table

_LEVELS = {"Primary": "Primary School", "Middle": "Middle School", "High": "High School"}
_LEVELS |= {"Univ": "University", "Prof": "Professional"}
_FRAME = re.compile(r"(?:Question|Q): ?(.*?)\s*(?:\n(?:Answer|A):\s*)?", re.DOTALL)
_AGIEVAL_FRAME = re.compile(
    r"(.*?)Q: (.*?) Answer Choices: (.*)\nA: Among A through \w, the answer is", re.DOTALL
)
_EXAMS_ID = re.compile(r"(?:Biology|Islamic[ _]?Studies|Physics|Science|Social)-\d+")
_PADDED_TO = 10


def arabic_mmlu(table: Table) -> Shaped | None:
    """ArabicMMLU, whose subsets are named after a subject and a level: "History (High School)"."""
    if not (
        has_columns(table, "question", "a", "b", "subject", "level")
        and {"group", "country"} & {*table.columns}
    ):
        return None

    def finish(question: Question) -> Question:
        subject, level = question.extra.get("subject", ""), _LEVELS.get(question.extra.get("level", ""))
        return replace(question, subset=f"{subject} ({level})" if level else subject)

    return Shaped(table, "ArabicMMLU", "letters", finish=finish)


def belebele(table: Table) -> Shaped | None:
    """Belebele, where a question is known in every language by its passage's link and its number."""
    if not has_columns(table, "context", "question", "a", "b", "link", "question_number"):
        return None

    def change(row: FileRow) -> Changes:
        parts = filter(None, map(row.text, ("link", "split", "question_number")))
        return {"cluster": row.text("cluster") or "#".join(parts)}

    return Shaped(changed(table, change), "Belebele", "from-1")


def arab_culture(table: Table) -> Shaped | None:
    """ArabCulture: the options and the key are objects, with both Arabic and English labels."""
    if "english_keys" not in object_in(table.rows[0], "choices"):
        return None

    def change(row: FileRow) -> Changes:
        options, key = object_in(row, "choices"), object_in(row, "answer").get("english_answer_key")
        return {"choices": {"text": options.get("text"), "label": options.get("english_keys")}, "answer": key}

    return Shaped(changed(table, change), "ArabCulture", "letters", finish=continued)


def nested_question(table: Table) -> Shaped | None:
    """The authors' files of ARC, OpenBookQA and EXAMS: `question` holds the stem and the options."""
    if not {"stem", "choices"} <= object_in(table.rows[0], "question").keys():
        return None

    def change(row: FileRow) -> Changes:
        question, about = object_in(row, "question"), object_in(row, "info")
        return {**about, "info": None, "question": question.get("stem"), "choices": question.get("choices")}

    return Shaped(changed(table, change), "ARC", "letters")


def hellaswag(table: Table) -> Shaped | None:
    """HellaSwag, cleaned of WikiHow's tags, such as `[title]`, as lm-evaluation-harness cleans it."""
    if (
        not has_columns(table, "question", "choices")
        or "ctx" not in table.headings
        or "question" in table.headings
    ):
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

    return Shaped(changed(table, change), "HellaSwag", "from-0", finish=continued)


def story_cloze(table: Table) -> Shaped | None:
    """XStoryCloze: four sentences of a story, and its two possible endings."""
    if "input_sentence_1" not in table.headings:
        return None
    rest = [f"input_sentence_{number}" for number in (2, 3, 4)]

    def change(row: FileRow) -> Changes:
        return {"question": " ".join(map(row.text, ["question", *rest])), **dict.fromkeys(rest)}

    return Shaped(changed(table, change), "StoryCloze", "from-1", finish=continued)


def mmlu_pro(table: Table) -> Shaped | None:
    """MMLU-Pro, where `N/A` pads the options of the solved examples to ten."""
    if not has_columns(table, "choices", "category", "answer_index"):
        return None

    def change(row: FileRow) -> Changes:
        options = nested(row, "choices")
        if isinstance(options, list) and len(options) == _PADDED_TO:
            options = list(dropwhile(lambda option: option == "N/A", options[::-1]))[::-1]
        return {"choices": options}

    def finish(question: Question) -> Question:
        return replace(question, subset=question.extra.get("category", ""))

    return Shaped(changed(table, change), "MMLU-Pro", "letters", spare_key="answer_index", finish=finish)


def framed_query(table: Table) -> Shaped | None:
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
        own = split_options(bare["question"]) if are_labels else None
        if isinstance(own, Inline) and len(own.options) == len(options):
            return {**bare, "question": own.whole_question, "choices": list(own.options.values())}
        return bare

    asked = sum(bool(re.search(r"(?:Question|Q|Answer):|[?؟]", query)) for query in queries)
    found = Shaped(changed(table, change), "query, choices and gold", "from-0")
    return found if 4 * asked > len(queries) else replace(found, finish=continued)


def by_headings(table: Table) -> Shaped | None:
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


def exams(table: Table) -> Shaped | None:
    """The Arabic part of EXAMS, whose ids are a subject and a number."""
    if has_columns(table, "id", "a", "d") and all(_EXAMS_ID.fullmatch(row.text("id")) for row in table.rows):
        return Shaped(table, "EXAMS", "letters")
    return None
