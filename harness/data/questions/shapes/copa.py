"""COPA and XCOPA, which ask for a cause or an effect. The joining words are lm-evaluation-harness's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.data.cells import visible
from harness.data.questions.shapes.shape import Shaped, has_columns
from harness.data.records import Question
from harness.data.spelling import is_arabic
from harness.data.tables import Table

_ASKED = ("cause", "effect")
_CONNECTIVES = {
    "ar": ("لأن", "لذلك"),
    "en": ("because", "therefore"),
    "et": ("sest", "seetõttu"),
    "ht": ("poukisa", "donk sa"),
    "id": ("karena", "maka"),
    "it": ("perché", "quindi"),
    "qu": ("imataq", "chaymi"),
    "sw": ("kwa sababu", "kwa hiyo"),
    "ta": ("காரணமாக", "எனவே"),
    "th": ("เพราะ", "ดังนั้น"),
    "tr": ("çünkü", "bu yüzden"),
    "vi": ("bởi vì", "vì vậy"),
    "zh": ("因为", "所以"),
}


def copa(table: Table) -> Shaped | None:
    asked = [_asked(row.text("question")) for row in table.rows]
    if not has_columns(table, "context") or 2 * sum(one in _ASKED for one in asked) <= len(asked):
        return None
    words, warnings = _connectives([row.text("context") for row in table.rows], table.path)

    def finish(question: Question) -> Question:
        word = words[_asked(question.text)]
        return replace(
            question,
            text=f"{word.capitalize()}...",
            cluster=question.cluster or question.extra.get("idx", ""),  # XCOPA's files are translations.
            stem=f"{question.context.strip().rstrip('.。')} {word}",
            endings=tuple(option[0].lower() + option[1:] for option in question.options),
        )

    faults = {
        row.where: "`question` is neither cause nor effect"
        for row, one in zip(table.rows, asked, strict=True)
        if one not in _ASKED
    }
    table = replace(table, warnings=(*table.warnings, *warnings))
    return Shaped(table, "COPA", "from-0", finish=finish, faults=faults)


def _asked(question: str) -> str:
    return visible(question).lower().rstrip(".")


def _connectives(premises: Sequence[str], path: Path) -> tuple[dict[str, str], tuple[str, ...]]:
    """The word for each of `_ASKED`, and a warning if the language is not known.

    Arabic and English are told from the text, and XCOPA's languages from their code in the file's path.
    """
    codes = [word for part in path.parts[:-4:-1] for word in re.split(r"[\W_]", part.lower())]
    if is_arabic(premises):
        codes = ["ar"]
    elif 4 * sum(bool(re.search(r"\b(?:the|my|was)\b", text, re.I)) for text in premises) > len(premises):
        codes = ["en"]
    language = next((code for code in codes if code in _CONNECTIVES), None)
    warning = (
        "The premises are joined to the options by the English `because` and `therefore`. For another "
        f"language, put its code in the file's name, as in copa_tr.jsonl: {', '.join(_CONNECTIVES)}."
    )
    return dict(zip(_ASKED, _CONNECTIVES[language or "en"], strict=True)), () if language else (warning,)
