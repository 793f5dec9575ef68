"""The questions and responses behind an audit's findings."""

from collections.abc import Iterator
from functools import partial

from harness.choice.report import claims
from harness.choice.report.tables import TABLES
from harness.core.records import Row
from harness.report.evidence import Evidence, Example
from harness.report.parts import Part, grouped, score, text_of
from harness.report.tables import Cells


def _questions(purpose: str, part: Part) -> Iterator[Example]:
    for (question,), rows in grouped(part.rows("choice_examples", purpose=purpose), "id").items():
        first = rows[0]
        yield Example(
            title=f"Question {question}",
            facts={
                "Question": text_of(first, "question"),
                f"Options under {_name(first)}" if rows[1:] else "Options": text_of(first, "options"),
            },
            rows=[_answer(row, part) for row in rows],
            folded={f"the prompt {_name(row)}": text_of(row, "prompt") for row in rows},
        )


def _answer(row: Row, part: Part) -> Cells:
    def judged(column: str) -> str:
        label = text_of(row, column)
        return f"{label} ({'right' if label == row['answer'] else 'wrong'})" if len(label) == 1 else label

    return {
        "variant": _name(row),
        "correct": row["answer"],
        "response": text_of(row, "response") or "(empty)" * bool(text_of(row, "by_text")),
        "by text": judged("by_text"),
        "by likelihood": judged("by_likelihood"),
        "status": part.status,
    }


def _name(row: Row) -> str:
    return text_of(row, "variant") or row["audit"]


def _unparsed(part: Part) -> Iterator[Cells]:
    """The exported table's rows, with the response first, where a phone shows it."""
    _, make = TABLES["choice_unparsed"]
    return ({"response": row["response"], "times": row["times"]} | row for row in make(part))


def _contrasts(part: Part) -> Iterator[Cells]:
    for row in part.rows("choice_contrasts"):
        yield {
            "scoring": row["scoring"],
            "variant": row["variant"],
            "against": row["reference"],
            "change in accuracy": score(row, "difference", "+"),
            "gained": f"{row['gained']:,}",
            "lost": f"{row['lost']:,}",
            "status": row["status"],
        }


_CHOSEN = (
    "They were chosen for the answers that change most, and are not typical. responses.jsonl has them all."
)
EVIDENCE = {
    "contrasts": Evidence(
        "What each variant changes",
        _contrasts,
        "Paired on the same questions, with the numbers of questions that became right and wrong.",
        (claims.VARIANTS, claims.NEEDS_QUESTION),
    ),
    "rotated-questions": Evidence(
        "Questions with the correct answer under each label",
        partial(_questions, "position"),
        _CHOSEN,
        (claims.POSITION, claims.FAVOURITE, claims.ABOVE_CHANCE, claims.AGREEMENT),
    ),
    "questions": Evidence(
        "Questions under each variant",
        partial(_questions, "variants"),
        _CHOSEN,
        (claims.VARIANTS, claims.ABOVE_CHANCE, claims.NEEDS_QUESTION, claims.AGREEMENT),
    ),
    "unparsed": Evidence(
        "Unparsed answers",
        _unparsed,
        "The count for each reason, and its commonest responses.",
        (claims.ABOVE_CHANCE, claims.VARIANTS, claims.AGREEMENT),
    ),
}
