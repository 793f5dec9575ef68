"""Labels that options carry in their own text, such as `(A)5` and `أ- فاس`. Moved, they would mislead."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from harness.data.cells import visible
from harness.data.layouts import label_place
from harness.data.questions.references import references
from harness.data.spelling import folded

_CARRIED = re.compile(
    r"(?:[(\[]?\s?(\w)ـ?\s?[)\]](?:[.:]\s)?"
    r"|([^\W\d])ـ?\s?(?<![a-z] )(?:[.:/–-]\s|(?<![A-Za-z])[.:–-]|\.(?![A-Za-z]\b))"
    r"|(\d)(?:\.\s|\s?[:–-]\s(?![\s\d])))"
    r"\s*(\S.*)",
    re.DOTALL,
)
"""A label and its option's text, but not 1.5, 2-3 days, 1-butanol, a - 5, B-cell or A.D."""
_MORE_LABELS = re.compile(r"(?:(?:and|or|و|او|[&+,،]) ?\(?\w\b.*|only|فقط)", re.DOTALL)
"""What follows the first label in "(A) and (B)"."""
_ITEM = re.compile(r"(?<!\w)(\(\w\)|\w)(?!\w)")
_JOINT = re.compile(r"[–—/:,،<>←→-]*|\. ?|ثم|then")
_MOST_ITEMS = 9
_NAME = re.compile(r"[A-Z]\. ((?:[A-Z]\. ?)*)(?:(?:van|von|de|der|du|al|el)[ -])*[A-Z][^\W\d].*")


@dataclass(frozen=True, slots=True, kw_only=True)
class Unlabelled:
    """A question's options, with their labels taken off."""

    options: list[str]
    labels: list[str]
    """The label that each option carried, as `folded` spells it; empty where it had none."""

    @property
    def in_order(self) -> bool:
        return all(label_place(label) == place for place, label in enumerate(self.labels) if label)


def unlabelled(questions: Sequence[Sequence[str]]) -> list[Unlabelled | None]:
    """Each question's options without their labels, or None where they carry none.

    The A of `A. A. Milne` is a label only in a file where most other questions are labelled that way.
    """
    found = [(options, _unlabelled(options)) for options in questions]
    others = [(options, bare) for options, bare in found if not (bare and _are_names(options))]
    dotted = sum(bool(bare and re.match(r"[A-Z]\.", visible(options[0]))) for options, bare in others)
    return [
        bare if bare and (2 * dotted > len(others) or not _are_names(own)) else None for own, bare in found
    ]


def _are_names(options: Sequence[str]) -> bool:
    """Whether the labels could all be initials, and half or more have a second initial after them."""
    names = [_NAME.fullmatch(option) for option in map(visible, options) if _CARRIED.fullmatch(option)]
    return all(names) and 2 * sum(bool(name and name[1]) for name in names) >= len(names)


def _unlabelled(options: Sequence[str]) -> Unlabelled | None:
    """The bare options, if they carry the first few labels, one each. Of three or more, one may not."""
    found = [_CARRIED.fullmatch(visible(option)) for option in options]
    labels = [folded(match[1] or match[2] or match[3]) if match else "" for match in found]
    count, places = sum(map(bool, options)), [label_place(label) for label in labels if label]
    if len(places) < max(2, count - 1) or len(set(places) & set(range(len(options)))) < len(places):
        return None
    if _are_orderings([folded(option) for option, label in zip(options, labels, strict=True) if label]):
        return None
    texts = [match[4] if match else option for match, option in zip(found, options, strict=True)]
    for place, option in enumerate(options):
        first, _, rest = option.strip().partition(" ")
        if not labels[place] and rest and label_place(folded(first)) in set(range(count)) - set(places):
            labels[place], texts[place] = folded(first), rest
    bare = Unlabelled(options=texts, labels=labels)
    if _would_change_meaning(bare):
        return None
    again = None if _are_names(texts) else _unlabelled(texts)  # As in (A)A)59.
    return Unlabelled(options=again.options, labels=labels) if again and again.labels == labels else bare


def _are_orderings(options: list[str]) -> bool:
    """Whether what looks like a label is the first item of each answer, as in `ب - أ - ج`."""
    rearranged = len({tuple(sorted(re.findall(r"\w+", option))) for option in options}) == 1
    return rearranged or all(map(_is_run_of_labels, options))


def _is_run_of_labels(option: str) -> bool:
    """Whether it is different labels, written and joined alike. `1. 7` is a labelled number."""
    parts = _ITEM.split(option.rstrip(". "))
    items, joints = parts[1::2], {joint if "." in joint else joint.strip() for joint in parts[2:-1:2]}
    places = {label_place(item.strip("()")) for item in items}
    return (
        not (parts[0] or parts[-1])
        and len(joints) == 1
        and bool(_JOINT.fullmatch(joint := joints.pop()))
        and len(places & set(range(_MOST_ITEMS))) == len(items) > 1 + ("." in joint)
        and len({(len(item), item.isascii(), item.strip("()").isdecimal()) for item in items}) == 1
    )


def _would_change_meaning(bare: Unlabelled) -> bool:
    texts = [folded(text) for text in bare.options if text]
    return (
        len(set(texts)) == 1
        or any(_MORE_LABELS.fullmatch(text) for text in texts)
        or (not bare.in_order and (len(texts) < 3 or bool(references(texts))))
    )
