"""What was read from a file, for `miqyas data check`."""

from collections import Counter
from collections.abc import Callable, Sequence
from textwrap import indent
from typing import NotRequired, TypedDict

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.messages import counted, some
from harness.data.minimal_pairs import MinimalPair
from harness.data.options import DataEntry, DataOptions
from harness.data.questions.review import review, warnings_on
from harness.data.records import DataSet, Question, Word
from harness.data.sampling import limited
from harness.data.sources import kind_of, load_pairs, load_questions, load_words

_MOST_LABELS = 20
"""A column with more values is not listed by value."""
_COUNTED = {
    "refers-to-others": "An option refers to others",
    "stem-assigns-labels": "The question itself says what the labels stand for",
    "mojibake": "Text was saved in the wrong encoding (mojibake)",
    "split-letters": "Arabic letters are split or displaced, as in text copied from a PDF,",
}
"""Problems that come by the hundred, and so share one warning."""


class Column(TypedDict):
    distinct: int
    missing: int
    values: NotRequired[dict[str, int]]


class Preview(TypedDict):
    """One question as a model is shown it."""

    id: str
    audit: str
    prompt: str
    key: str
    """The label that counts as right."""
    answer: str
    """The text of the right option."""


class Summary(TypedDict, total=False):
    """What `miqyas data check --json` prints. Only questions have `shape` and what follows it."""

    kind: str
    rows: int
    limit: int | None
    checksum: str
    revision: str | None
    columns: dict[str, Column]
    warnings: list[str]
    shape: str
    solved_examples: int
    example: Preview | None
    keys: dict[str, int]
    options: dict[str, int]
    problems: list[dict[str, Sequence[str]]]


def summarise(
    entry: DataEntry, options: DataOptions, preview: Callable[[DataSet[Question]], Preview | None]
) -> Summary:
    kind = kind_of(entry, options)
    if kind == "responses":
        raise InputError(
            f"{entry.path or entry.id}: it holds recorded responses. Read it with `miqyas score`."
        )
    data: DataSet[Word] | DataSet[Question] | DataSet[MinimalPair]
    if kind == "words":
        data = limited(load_words(entry, options), options.limit)
        details = _about_words(data.rows)
    elif kind == "pairs":
        data = limited(load_pairs(entry, options), options.limit)
        details = _about_pairs(data.rows)
    else:
        data = limited(load_questions(entry, options), options.limit)
        details = _about_questions(data.rows) | {"shape": data.shape, "example": preview(data)}
        try:
            details["solved_examples"] = len(data.examples)
        except InputError as error:  # A run without --shots never reads them.
            details["warnings"].append(f"--shots cannot use the dev split: {error}")
    warnings = list(dict.fromkeys([*data.warnings, *details["warnings"]]))
    head: Summary = {"kind": kind, "rows": len(data.rows), "limit": data.limit, "checksum": data.checksum}
    return head | {"revision": data.revision or None} | details | {"warnings": warnings}


def describe(summary: Summary) -> str:
    sample = " (a sample)" if summary["limit"] else ""
    lines = [f"{summary['rows']:,} {summary['kind']}{sample}, checksum {summary['checksum'][:12]}"]
    for name, column in summary["columns"].items():
        values = _listed(column["values"]) if "values" in column else f"{column['distinct']:,} distinct"
        lines.append(
            f"  {name}: {values}" + (f"; {column['missing']:,} missing" if column["missing"] else "")
        )
    if summary["kind"] == "questions":
        lines += [
            f"Keys: {_listed(summary['keys'])}",
            f"Options in a question: {_listed(summary['options'])}",
        ]
    if summary.get("shape"):
        lines.append(f"Read as: {summary['shape']}")
    if count := summary.get("solved_examples"):
        lines.append(f"Solved examples for --shots: {count:,}")
    lines += [f"Warning: {warning}" for warning in summary["warnings"]]
    if shown := summary.get("example"):
        key = (
            shown["key"] if shown["key"] == shown["answer"].strip() else f"{shown['key']} ({shown['answer']})"
        )
        lines += ["", f"Question {shown['id']}, as the model sees it in {shown['audit']}:", ""]
        lines += [indent(shown["prompt"], "    "), "", f"Key: {key}"]
    return "\n".join(lines)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{value} ({count:,})" for value, count in counts.items())


def _about_words(words: Sequence[Word]) -> Summary:
    shown = [
        {name: word.key(name) for name in word.fields if name not in ("before", "after")} for word in words
    ]
    columns = _columns(shown)
    warnings = [
        f"`{name}` has only one value, so it can be neither predicted nor held out."
        for name in ("pos", "gender", "number", "lemma", "root")
        if name in columns and columns[name]["distinct"] == 1
    ]
    return {"columns": columns, "warnings": warnings}


def _about_pairs(pairs: Sequence[MinimalPair]) -> Summary:
    shown = [
        {name: getattr(pair, name) for name in ("paradigm", "feature", "direction", "lemma")}
        | {"controller": pair.good[slice(*pair.controller)] if pair.controller else ""}
        | {"distractor": "" if pair.stated_distractor is None else str(pair.distractor).lower()}
        for pair in pairs
    ]
    return {"columns": _columns(shown), "warnings": []}


def _about_questions(questions: Sequence[Question]) -> Summary:
    found = review(questions)
    warnings = warnings_on([problem for problem in found.problems if problem.kind not in _COUNTED])
    for kind, what in _COUNTED.items():
        if rows := [problem.where for problem in found.problems if problem.kind == kind]:
            warnings.append(f"{what} in {counted(len(rows), 'question')}: {some(rows)}.")
    sizes = Counter(len(question.options) for question in questions)
    return {
        "columns": _columns([{**question.extra, "cluster": question.cluster} for question in questions]),
        "keys": found.key_counts,
        "options": {str(size): sizes[size] for size in sorted(sizes)},
        "problems": [{"kind": p.kind, "ids": p.ids, "where": p.where} for p in found.problems],
        "warnings": warnings,
    }


def _columns(rows: list[dict[str, str]]) -> dict[str, Column]:
    columns = {}
    for name, values in by_key(cell for row in rows for cell in row.items() if cell[1]).items():
        columns[name] = Column(distinct=len(counts := Counter(values)), missing=len(rows) - len(values))
        if len(counts) <= _MOST_LABELS:
            columns[name]["values"] = dict(counts.most_common())
    return columns
