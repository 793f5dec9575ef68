"""Labels that a prompt shows or a split holds out, so that a probe's score would say nothing of a model."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

from harness.core.grouping import by_key
from harness.data.records import Word
from harness.data.spelling import folded
from harness.data.words.unimorph import features_of, is_unimorph
from harness.probing.options import RUNNING_TEXT, is_pattern
from harness.probing.splits import Fold

MOST = 0.5
"""The share of a task's rows above which a label counts as shown, or as held out."""
_SAME_CLASSES = 0.8
"""The adjusted Rand index of a copy. Two taggers that agree on 94% of three classes reach it."""
_DERIVED = 0.95
"""The adjusted Rand index between labels and a recoding of the tags that they were made from."""
_WORD = ("surface", "surface_dediac")
WORD_AND_CONTEXT = frozenset({"target", *_WORD, *RUNNING_TEXT})
"""The fields of a prompt that are no annotation."""


def shows(words: Sequence[Word], field: str, task: str) -> bool:
    """Whether a prompt's field is the task's column, a copy or a source of it, or spells its labels out.

    A field that only predicts the label, as a pattern predicts the part of speech, does not show it.
    """
    column = "surface" if field == "target" else field
    pairs = [(word.key(column), label) for word in words if (label := word.key(task))]
    filled = [pair for pair in pairs if pair[0]]
    if column == task or not filled:
        return column == task
    if _is_copy(filled, len(pairs)):
        return True
    if column in WORD_AND_CONTEXT:
        return False
    parts = {value: _named_parts(value) for value in {value for value, _ in filled}}
    by_name = by_key((name, (part, label)) for value, label in filled for name, part in parts[value].items())
    if any(_is_copy(own, len(pairs)) for own in by_name.values() if len({label for _, label in own}) > 1):
        return True
    if column not in ("lemma", "root") and not is_pattern(column) and _is_source(words, column, task):
        return True
    spelt = {text: _tokens(text) for pair in set(filled) for text in pair}
    classes = sorted({spelt[label] for _, label in filled}, key=len, reverse=True)
    named = {value: _only_class(spelt[value], classes) for value in {value for value, _ in filled}}
    return sum(named[value] == spelt[label] for value, label in filled) > MOST * len(pairs)


def unlearnable(labels: NDArray[np.intp], folds: Sequence[Fold]) -> float:
    """The share of labelled test rows whose fold's training rows lack their class."""
    lacking = sum(
        np.sum(~np.isin(labels[fold.test], labels[fold.fitted]) & (labels[fold.test] >= 0)) for fold in folds
    )
    return float(lacking / sum(np.sum(labels[fold.test] >= 0) for fold in folds))


def _is_copy(pairs: Sequence[tuple[str, str]], n_labelled: int, least: float = _SAME_CLASSES) -> bool:
    """Whether these values and labels are those of most labelled rows, and divide them alike."""
    if len(pairs) <= MOST * n_labelled:
        return False
    return adjusted_rand_score(*map(_codes, zip(*pairs, strict=True))) >= least


def _named_parts(value: str) -> dict[str, str]:
    """The features in a bundle, such as `V;PFV;SG` or `Gender=Masc|Number=Sing`."""
    if "=" in value:
        return dict(pair.partition("=")[::2] for pair in value.split("|"))
    return features_of(value)[0] if ";" in value and is_unimorph(value) else {}


def _is_source(words: Sequence[Word], column: str, task: str) -> bool:
    """Whether the column is a finer set of tags, each of which has one label whatever the lemma."""
    labelled = [word for word in words if word.key(task)]
    recoded = []
    for tag, own in by_key((word.key(column), word) for word in labelled).items():
        if tag and len({word.key("lemma") or word.key("surface") for word in own}) > 1:
            labels = [word.key(task) for word in own]
            ((commonest, _),) = Counter(labels).most_common(1)
            recoded += [(commonest, label) for label in labels]
    return len({label for _, label in recoded}) > 1 and _is_copy(recoded, len(labelled), _DERIVED)


def _codes(values: Sequence[str]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]


def _only_class(text: str, longest_first: Sequence[str]) -> str | None:
    """The class that the text names. One that names several, as a pattern has 1, 2 and 3, names none."""
    found = [name for name in longest_first if name in text]
    return found[0] if found and all(name in found[0] for name in found) else None


def _tokens(text: str) -> str:
    """A text's words and numbers, each between spaces, so that `in` finds only whole ones."""
    return " ".join(["", *re.findall(r"[^\W_]+", folded(text)), ""])
