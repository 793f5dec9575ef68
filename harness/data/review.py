"""What is wrong with the questions themselves, found before any model sees them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from harness.data.messages import quoted, some
from harness.data.records import Question
from harness.data.spelling import comparable, folded

ProblemKind = Literal["duplicate", "conflicting-keys", "empty-option", "repeated-options", "refers-to-others"]

# These match `folded` text whose punctuation has become spaces. Real exams drop spaces and swap letters.
_LABEL = r"(?:[ابتثجده]|[a-e])"
_AND = r"(?: ?(?:و|او|&|\+|,) ?| (?:and|or|nor) | ?, ?(?:and|or) )"
_ANSWERS = r"(?:ا[لا]{2}جاب(?:ات|تان|تين)|الاجوبه|ال[اخ]{1,2}ت?يار(?:ات|ان|ين)|البدايل)"
_VERDICT = r"(?:صحيح|خطا|خاطي)\w*"
_ENGLISH_ANSWERS = r"(?:answers?|options?|choices?)"
_REFERENCES = re.compile(
    "|".join(
        [
            r"(?:\b|كل|جميع)(?:م?ما|مت) ?(?:سبق|ذكر|تقدم|ورد اعلاه)(?: ?(?:ذكره|اعلاه|سابقا))?(?: \w+){0,2}$",
            rf"^(?:\w+ ){{0,3}}{_ANSWERS}"
            rf"(?: (?:السابق\w*|اعلاه|المذكوره|الاولي.*))?(?: (?:غير )?{_VERDICT})?$",
            rf"^(?:جميع|كل) العبارات(?: السابقه)? {_VERDICT}$",
            r"^(?:لا ?\wوجد|ليس(?:ت| هناك)?) ?(?:اي )?(?:اجابه|جواب)(?: صحيحه?)?$",
            r"^(?:اول|اخر) (?:اجابتين|خيارين|اختيارين)$",
            rf"^(?:كلاهما|كليهما|كلتاهما|جميعها|جميعهم|كلها|الاثن(?:ين|ان))(?: ?معا| {_VERDICT})?$",
            r"^(?:(?:لا|ال) ?شي[ءي]?|ليس ايا?|لا احد|ولا واحده?) ?(?:من ذلك|منها|منهما|صحيح)$",
            r"^(?:غير|خلاف) ذلك$",
            rf"^(?:(?:كلا? من|كلا|{_ANSWERS}|الاجابه|both|either|neither|only|{_ENGLISH_ANSWERS}) )?"
            rf"{_LABEL}(?:{_AND}{_LABEL})+(?: ?(?:معا|فقط|{_VERDICT}|only|(?:are )?(?:correct|true)))?$",
            r"^(?:كلا? من|both) \w ?(?:و|and) ?\w$",
            r"\b(?:all|none|both|neither|any|either) (?:of )?(?:the )?(?:above|below|foregoing|preceding)\b",
            rf"^(?:all|none|both|neither)(?: of)?(?: the)? "
            rf"(?:these|them|(?:other |previous )?{_ENGLISH_ANSWERS})(?: \w+){{0,3}}$",
            r"^(?:both|neither)$",
        ]
    )
)
_WORD = re.compile(r"[تثده]و\w")
"""Words such as هود and ثوب. As two labels and "and", they would start with a late label."""
_PUNCTUATION = re.compile(r"[^\w&+,]+")


def refers_to_others(option: str) -> bool:
    """Whether an option's meaning depends on the others or their order, as "all of the above" does."""
    text = _PUNCTUATION.sub(" ", folded(option).replace("،", ",")).strip(" ,")
    return len(text) < 100 and not _WORD.fullmatch(text) and bool(_REFERENCES.search(" ".join(text.split())))


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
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
    faults = [problem for question in questions for problem in _option_problems(question)]
    sizes = Counter(len(question.options) for question in questions)
    golds = Counter(question.gold for question in questions)
    labels = list(enumerate(ascii_uppercase[: max(sizes, default=0)]))
    return Review(
        problems=(*conflicting_keys(questions), *duplicates, *faults),
        key_counts={label: golds[index] for index, label in labels},
        expected_counts={label: sum(n / k for k, n in sizes.items() if k > index) for index, label in labels},
    )


def conflicting_keys(questions: Sequence[Question]) -> list[Problem]:
    return [
        _problem("conflicting-keys", copies, f"One question has different keys ({some(map(quoted, keys))})")
        for copies in _copies(questions)
        if len(keys := _keys(copies)) > 1
    ]


def _copies(questions: Sequence[Question]) -> list[list[Question]]:
    """Groups with one passage, question and set of options. A stock stem with other options is no copy."""
    groups = defaultdict(list)
    for question in questions:
        options = frozenset(map(comparable, question.options))
        groups[comparable(question.context), comparable(question.text), options].append(question)
    return [group for group in groups.values() if len(group) > 1]


def _keys(copies: list[Question]) -> list[str]:
    return list(dict.fromkeys(comparable(question.options[question.gold]) for question in copies))


def _option_problems(question: Question) -> list[Problem]:
    options = Counter(map(comparable, question.options))
    found: dict[ProblemKind, str] = {}
    if options.pop("", 0):
        found["empty-option"] = "An option is empty"
    if repeated := [option for option, count in options.items() if count > 1]:
        found["repeated-options"] = f"The option {quoted(repeated[0])} is repeated"
    if referring := [option for option in options if refers_to_others(option)]:
        found["refers-to-others"] = f"The option {quoted(referring[0])} refers to others"
    return [_problem(kind, [question], detail) for kind, detail in found.items()]


def _problem(kind: ProblemKind, questions: list[Question], detail: str) -> Problem:
    ids = tuple(question.id for question in questions)
    return Problem(kind=kind, ids=ids, where=some((q.where for q in questions), 20), detail=detail)
