"""Questions that say themselves what each label stands for, so that their options cannot be moved."""

import re
from collections.abc import Iterable
from functools import lru_cache

from harness.data.layouts import label_place
from harness.data.questions.keys import label_of
from harness.data.records import Question
from harness.data.spelling import folded, plain_digits

# These match `folded` text.
_LABEL = r"(?:(?<![\w.])|(?<=\bو)(?=[اب1-5]\b))([a-eابجده1-5])(?!\w|\.\d)"
_CHOOSE = (
    r"\b(?:choose|select|mark|answer|write|pick|circle|shade|reply|respond"
    r"|[وف]?(?:اختر|اختار|ظلل|ضع|اكتب|اجب))(?: with| ب)?"
    r"(?: (?:the )?(?:option|choice|letter|(?:ال)?(?:رقم|حرف|رمز|خيار|اختيار|دايره)))?"
)
_CONDITION = r"(?:if|when|for|otherwise|means|اذا|ان|لو|عندما|في حال\w*|امام|لل\w+)\b"
_TOLD = re.compile(rf"{_CHOOSE} ?[(\[\"'«]? ?{_LABEL}(?= ?[^\w\s]| {_CONDITION}|$)")
_CONDITIONAL = re.compile(rf"{_LABEL} ?[)\]\"'»]? ?{_CONDITION}")
_MARKED = re.compile(rf"{_LABEL} ?([)\].:=/–-]) ?")


def assigns_labels(question: Question) -> bool:
    """Whether its stem or passage says when to choose each label, or lists the options under labels."""
    return _assigns(f"{question.context}\n{question.text}", question.options)


@lru_cache(maxsize=1 << 16)
def _assigns(stem: str, options: tuple[str, ...]) -> bool:
    text = _plain(stem)
    marks = list(_MARKED.finditer(text))
    told = _TOLD.findall(text)
    conditional = _CONDITIONAL.findall(text)
    if (told or any(mark[2] == ")" for mark in marks)) and _places([*told, *conditional]) >= {0, 1}:
        return True
    if not _places(mark[1] for mark in marks) >= {0, 1}:
        return False
    letters = _places(mark[1] for mark in marks if mark[1].isalpha() and mark[2] != "=")
    bare = {label_of(option) for option in options} & letters
    listed = {option for option in map(_plain, options) for mark in marks if _labels(mark, option)}
    return len(bare) > 1 or len(listed) > 1


def _labels(mark: re.Match[str], option: str) -> bool:
    """Whether a label has this option's text after it or, in brackets, before it. `a = 3` is algebra."""
    if not (option := option.rstrip(". ")) or (mark[2] == "=" and not option[0].isalpha()):
        return False
    before, after = mark.string[: mark.start()].rstrip(), mark.string[mark.end() :]
    follows = after.startswith(option) and not after[len(option) : len(option) + 1].isalnum()
    return follows or (before.endswith("(") and before[:-1].rstrip().endswith(option))


def _places(labels: Iterable[str]) -> set[int | None]:
    return set(map(label_place, labels))


def _plain(text: str) -> str:
    return plain_digits(folded(text))
