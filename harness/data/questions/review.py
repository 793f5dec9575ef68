"""What is wrong with the questions themselves, found before any model sees them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from harness.core.grouping import by_key
from harness.data.messages import quoted, some
from harness.data.questions.garbling import mojibake, split_letters
from harness.data.questions.references import references
from harness.data.questions.stem_labels import assigns_labels
from harness.data.records import Question
from harness.data.spelling import comparable

ProblemKind = Literal[
    "duplicate",
    "conflicting-keys",
    "empty-option",
    "repeated-options",
    "refers-to-others",
    "stem-assigns-labels",
    "mojibake",
    "split-letters",
    "shared-stem",
]
_NAMED = 5
_SHARED_BY = 5
"""A stem is named when this many questions have it, and they are a twentieth of all or number 50."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """One fault in a question, or in several copies of it."""

    kind: ProblemKind
    ids: tuple[str, ...]
    """The question at fault, or every copy of it."""
    where: str
    """The rows of `ids`: "row 3, row 12"."""
    detail: str

    def __str__(self) -> str:
        return f"{self.detail}: {self.where}."


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """A data set's problems, and the balance of its keys."""

    problems: tuple[Problem, ...]
    key_counts: dict[str, int]
    """How often each label, from "A", is the correct one."""
    expected_counts: dict[str, float]
    """How often it would be if every question's key were uniform over its own options."""


def review(questions: Sequence[Question]) -> Review:
    duplicates = [
        _problem("duplicate", copies, "One question appears more than once")
        for copies in _copies(questions)
        if len(_keys(copies)) == 1
    ]
    faults = [problem for question in questions for problem in _own_problems(question)]
    sizes = Counter(len(question.options) for question in questions)
    golds = Counter(question.gold for question in questions)
    labels = list(enumerate(ascii_uppercase[: max(sizes, default=0)]))
    return Review(
        problems=(*conflicting_keys(questions), *duplicates, *_shared_stems(questions), *faults),
        key_counts={label: golds[index] for index, label in labels},
        expected_counts={label: sum(n / k for k, n in sizes.items() if k > index) for index, label in labels},
    )


def warnings_on(problems: Sequence[Problem]) -> list[str]:
    """A sentence for each of the first few problems of a kind, and one that counts the rest."""
    said: list[str] = []
    for kind, own in by_key((problem.kind, problem) for problem in problems).items():
        said += map(str, own[:_NAMED])
        if rest := own[_NAMED:]:
            said.append(
                f"{len(rest):,} more of the kind `{kind}`; `miqyas data check --json` lists them all."
            )
    return said


def conflicting_keys(questions: Sequence[Question]) -> list[Problem]:
    """A problem for each question whose copies have different keys."""
    return [
        _problem("conflicting-keys", copies, f"One question has different keys ({some(map(quoted, keys))})")
        for copies in _copies(questions)
        if len(keys := _keys(copies)) > 1
    ]


def _copies(questions: Sequence[Question]) -> list[list[Question]]:
    """Groups with one passage, question and set of options. A stock stem with other options is no copy."""
    groups = by_key(((_stem(q), frozenset(map(comparable, q.options))), q) for q in questions)
    return [group for group in groups.values() if len(group) > 1]


def _stem(question: Question) -> tuple[str, str]:
    return comparable(question.context), comparable(question.text)


def _keys(copies: list[Question]) -> list[str]:
    return list(dict.fromkeys(comparable(question.options[question.gold]) for question in copies))


def _shared_stems(questions: Sequence[Question]) -> list[Problem]:
    """Stems that many rows share. What tells those apart is often in a column that is not shown."""
    return [
        _problem(
            "shared-stem", group, f"{len(group):,} of {len(questions):,} questions ask only {quoted(stem)}"
        )
        for (_, stem), group in by_key((_stem(question), question) for question in questions).items()
        if len({question.options for question in group}) >= max(_SHARED_BY, min(len(questions) / 20, 50))
    ]


def _own_problems(question: Question) -> list[Problem]:
    options = Counter(map(comparable, question.options))
    found: dict[ProblemKind, str] = {}
    if options.pop("", 0):
        found["empty-option"] = "An option is empty"
    if repeated := [option for option, count in options.items() if count > 1]:
        found["repeated-options"] = f"The option {quoted(repeated[0])} is repeated"
    if referring := references(list(options)):
        found["refers-to-others"] = f"The option {quoted(referring[0])} refers to others"
    if assigns_labels(question):
        found["stem-assigns-labels"] = "The question itself says what the labels stand for"
    text = "\n".join([question.context, question.text, *question.options])
    if garbled := mojibake(text):
        found["mojibake"] = f"Text was saved in the wrong encoding ({quoted(garbled)})"
    elif garbled := split_letters(text):
        found["split-letters"] = f"Arabic letters are split or displaced ({quoted(garbled)})"
    return [_problem(kind, [question], detail) for kind, detail in found.items()]


def _problem(kind: ProblemKind, questions: list[Question], detail: str) -> Problem:
    ids = tuple(question.id for question in questions)
    return Problem(kind=kind, ids=ids, where=some((q.where for q in questions), 20), detail=detail)
