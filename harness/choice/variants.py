"""The ways in which one question is put, and the questions that each way would spoil."""

import random
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from harness.choice.labels import ARABIC, LATIN
from harness.choice.options import AuditName
from harness.data.questions.references import references
from harness.data.questions.stem_labels import assigns_labels
from harness.data.records import Question
from harness.data.spelling import comparable, without_diacritics

SEED = 0
Order = tuple[int, ...]
"""For each option shown, its index in the original question."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Variant:
    name: str
    audit: AuditName = "prompt-variants"
    factor: str = ""
    """What sets it apart from `REFERENCE`."""
    wording: str = "arabic"
    """A table of fixtures/choice.toml."""
    arrangement: Literal["original", "shuffled", "reversed", "rotated"] = "original"
    labels: tuple[str, ...] = LATIN
    normalized: bool = False
    hides_question: bool = False


REFERENCE = Variant(name="arabic-instruction")
ROTATED = Variant(name="correct_", audit="option-position", wording="strict", arrangement="rotated")
"""Each rotation's name ends with the label that the correct answer has in it."""
OFFICIAL = Variant(name="official", audit="official", wording="official")
OPTIONS_ONLY = Variant(name="options-only", audit="options-only", factor="question", hides_question=True)
"""The control: the one variant that ought to change the answers."""
VARIANTS = (
    REFERENCE,
    Variant(name="english-instruction", factor="wording", wording="english"),
    Variant(name="strict-output", factor="wording", wording="strict"),
    Variant(name="option-order-shuffle", factor="order", arrangement="shuffled"),
    Variant(name="option-label-shuffle", factor="order", arrangement="reversed"),
    Variant(name="normalized-orthography", factor="spelling", normalized=True),
    ROTATED,
    Variant(name="arabic-labels", audit="arabic-labels", factor="script", labels=ARABIC),
    OPTIONS_ONLY,
    OFFICIAL,
)
AS_ASKED = Variant(name="as-asked", audit="as-asked")
CLOZE = Variant(name="cloze", audit="cloze", factor="format")
LEADERBOARD = Variant(name="leaderboard", audit="leaderboard")
ON_REQUEST = (AS_ASKED, CLOZE, LEADERBOARD)
"""The audits of one prompt a question that run only when --audit names them."""
_BY_NAME = {v.name: v for v in (*VARIANTS, *ON_REQUEST)} | {ROTATED.name + x: ROTATED for x in LATIN}
_FOLDED_ALEF = re.compile(r"[إآٱ]|(?<=\w)أ|أ(?=\w)")
"""A lone أ is a label, and stays."""
_ABOUT_FORMS = re.compile(
    r"اعراب|\b[تي]عرب\b|اعرب\b|املا[ءئ]|همز[ةهت]|\b(?:ال)?ضبط\b(?= كلم| اخر| الصحيح)|تنوين|"
    r"الالف (?:اللين|المقصور)|"
    r"(?:الكتابة|الرسم|التشكيل) الصحيح|\bاي (?:من )?(?:ال)?كلم(?:ة|ات)"
)
"""Words for parsing, spelling, hamza and vowel marks, and "which word", as `normalize` spells them."""
_QUOTED = re.compile(r'[«"“(]([^«»"“”()]*)[»"”)]')


@lru_cache
def variant_named(name: str) -> Variant:
    """The variant of this name. Of one that only a file names, all we know is that it differs."""
    return _BY_NAME.get(name) or Variant(name=name, factor="other")


def normalize(text: str) -> str:
    """Alef forms and alef maqsura folded; tatweel, diacritics and extra spaces removed."""
    bare = unicodedata.normalize("NFC", without_diacritics(text).replace("ـ", ""))
    lines = _FOLDED_ALEF.sub("ا", bare).replace("ى", "ي").strip().split("\n")
    return "\n".join(" ".join(line.split()) for line in lines)


def arrangements(question: Question, variant: Variant) -> dict[str, Order]:
    """The orders in which a variant shows the options, by the name of each prompt."""
    k = len(question.options)
    original = order = tuple(range(k))
    if variant.arrangement == "rotated":
        return {
            variant.name + LATIN[gold]: tuple((i - gold + question.gold) % k for i in original)
            for gold in original
        }
    if variant.arrangement == "reversed":
        order = original[::-1]
    elif variant.arrangement == "shuffled":
        # Seeded by the question alone, so its order is the same under any --limit.
        draw = random.Random(f"{SEED} {question.cluster or question.id}").random
        while order == original:
            order = tuple(sorted(original, key=lambda _: draw()))
    return {variant.name: order}


def why_left_out(question: Question, variant: Variant) -> str:
    """Why this variant would spoil the question; empty if it would not."""
    moved = variant.arrangement != "original"
    if variant is OFFICIAL and not question.extra.get("subject"):
        return "the prompt names a subject, and the question has none"
    if len(question.options) > len(variant.labels):
        return f"there are more than {len(variant.labels)} options"
    relabelled = moved or variant.labels != LATIN
    if not (relabelled or variant.normalized):
        return ""
    options = [comparable(option) for option in question.options]
    if relabelled and references(options):
        return "an option refers to others"
    if relabelled and assigns_labels(question):
        return "the question itself says what the labels stand for"
    if (moved or variant.normalized) and len(set(options)) < len(options):
        return "an option is repeated"
    if variant.normalized and len(set(map(normalize, options)) - {""}) < len(options):
        return "normalizing makes options equal or empty"
    if variant.normalized and _asks_about_spelling(question):
        return "it asks about spelling or vowel marks that normalizing changes"
    return ""


def _asks_about_spelling(question: Question) -> bool:
    """Whether the question is about written forms, and normalizing rewrites one that it quotes or offers."""
    if not _ABOUT_FORMS.search(normalize(question.text)):
        return False
    forms = [*_QUOTED.findall(question.text), *question.options]
    rewritten = any(normalize(form).split() != form.split() for form in forms)
    return rewritten or question.text != without_diacritics(question.text)
