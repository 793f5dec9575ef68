"""Questions whose answer is yes or no, or true or false, and that list no options."""

from collections import Counter
from collections.abc import Sequence

from harness.data.spelling import folded

_PAIRS = (
    *(("نعم", "لا"), ("صح", "خطأ"), ("صحيح", "خطأ"), ("صواب", "خطأ"), ("صحيح", "خاطئ"), ("صحيحة", "خاطئة")),
    *(("صح", "غلط"), ("صحيح", "غير صحيح"), ("yes", "no"), ("true", "false")),
)
_TRUTH = {folded(word): not place for pair in _PAIRS for place, word in enumerate(pair)} | {"خطاء": False}


def truth_of(word: str) -> bool | None:
    """True for نعم, صح, `yes` or `true`, False for their opposites, and None for any other text."""
    return _TRUTH.get(folded(word).rstrip("."))


def options_for(keys: Sequence[str], *, arabic: bool, asked: bool) -> tuple[str, str]:
    """The words for yes and no that these keys use most.

    A program's `true` or 1 is put in the language of the text, as the reply to a question or a statement.
    """
    used = Counter(folded(key).rstrip(".") for key in keys)
    pair = max(_PAIRS, key=lambda pair: sum(used[folded(word)] for word in pair))
    if pair != ("true", "false") and any(used[folded(word)] for word in pair):
        return pair
    if arabic:
        return ("نعم", "لا") if asked else ("صح", "خطأ")
    return ("yes", "no") if asked else ("true", "false")
