"""Where Arabic allows both forms of a word, so that swapping them would not make a sentence wrong."""

import re
from collections.abc import Iterable

from harness.data.formats.conllu import Token
from harness.data.pairs.links import NOMINALS, NOUN_ADJECTIVE, VERB_SUBJECT, Link, relation_of
from harness.data.spelling import skeleton


def _lemmas(text: str) -> frozenset[str]:
    return frozenset(skeleton(text).split())


_EITHER_GENDER = _lemmas(
    "طريق سوق حال سبيل سكين بلد روح درع سلم سلاح لسان عنق ذراع اصبع قدر خمر ريح بئر كأس صراط موسيقى مستشفى "
    "ميناء فردوس زوج عضو رأس بطن نفس شخص ضحية"
)
_COLLECTIVES = _lemmas(
    "كل بعض معظم جميع أغلب غالب غالبية أغلبية أكثر أكثرية كثير قليل عديد عدد مزيد نصف ثلث ربع بقية باقي كلا "
    "كلتا أحد إحدى أي مجموعة جماعة قوم شعب ناس أهل جمهور فريق شرطة عرب يهود بشر شباب جيش طائفة فئة آلاف "
    "ألف مليون مئة مائة عشرة نسبة غير مثل أول آخر قلة كافة سائر"
)
"""Quantifiers and collective nouns, with which a word may agree by sense or with the noun that follows."""
_WOMEN = _lemmas(
    "امرأة مرأة سيدة أم والدة زوجة ابنة بنت أخت شقيقة فتاة طفلة ملكة أميرة رئيسة وزيرة متحدثة ناطقة مديرة "
    "سفيرة نائبة كاتبة باحثة ممثلة طبيبة معلمة طالبة إمبراطورة"
)
_INFLECTING_ELATIVES = _lemmas("أول آخر")


def is_arabic_treebank(words: Iterable[Token]) -> bool:
    """Whether a tenth of the nouns have the article, which Persian and Urdu lack."""
    articles = [_has_article(word.form) for word in words if word.upos == "NOUN"]
    return 10 * sum(articles) > len(articles)


def as_spelt(upos: str, features: dict[str, str]) -> dict[str, str]:
    """The features that show without vowel marks. Words that differ in no others are spelt alike."""
    gender, number = features.get("Gender", ""), features.get("Number", "")
    shown = {"Gender": gender, "Number": number}
    if upos == "VERB":
        mood = features.get("Mood", "")
        shown |= {name: features.get(name, "") for name in ("Aspect", "Person", "Voice")}
        return shown | {"Mood": "Ind" if (number, mood) == ("Sing", "Sub") else mood}
    shown["Definite"], case = features.get("Definite", ""), features.get("Case", "")
    if number == "Dual" or (gender, number) == ("Masc", "Plur"):
        return shown | {"Case": "Nom" if case == "Nom" else ""}
    has_alef = (gender, shown["Definite"], case) == ("Masc", "Ind", "Acc")
    return shown | {"Case": "Acc" if has_alef else ""}


def why_acceptable(link: Link, feature: str, form: str, new: dict[str, str]) -> str:
    """Why the sentence may stay right with `form`, whose features are `new`, as its target; else empty."""
    controller, target = link.controller, link.target
    lemma = skeleton(controller.lemma)
    quantified = any(
        skeleton(word.lemma) in _COLLECTIVES for word in link.words[: controller.number - 1][-1:]
    )
    if (feature != "Definite" and lemma in _COLLECTIVES) or (
        quantified and link.construction != NOUN_ADJECTIVE
    ):
        return "a quantifier or collective noun"
    if feature == "Gender" and lemma in _EITHER_GENDER:
        return "a noun of either gender"
    is_plural = controller.features.get("Number") == "Plur"
    takes_feminine = (new.get("Gender"), new.get("Number")) == ("Fem", "Sing")
    if is_plural and link.construction != VERB_SUBJECT and (takes_feminine or feature == "Gender"):
        return "a plural that can take feminine singular agreement"
    if link.construction == NOUN_ADJECTIVE:
        return _of_an_adjective(link, feature, form, new)
    if any(word.upos == "PRON" for word in link.words[target.number :][:1]):
        return "a verb before a pronoun"
    return _of_a_verb_first(link, feature) if link.construction == VERB_SUBJECT else ""


def _of_an_adjective(link: Link, feature: str, form: str, new: dict[str, str]) -> str:
    controller, target, heads = link.controller, link.target, link.phrase_heads()
    if target.number < controller.number or target.features.get("Definite") not in ("Def", "Ind"):
        return "an adjective that heads its own phrase"
    if _has_article(form) != (new["Definite"] == "Def") or (
        _has_article(target.form) != (target.features["Definite"] == "Def")
    ):
        return "an article that the treebank's label contradicts"
    is_elative = any(skeleton(one).endswith("ى") for one in (form, target.form))
    if feature != "Definite" and is_elative and skeleton(target.lemma) not in _INFLECTING_ELATIVES:
        return "an elative, which need not agree"
    others = [word for word in link.between() if word.upos in NOMINALS]
    if any(_could_take(link, noun, new) for noun in (*others, *heads)):
        return "another noun that the adjective could belong to"
    if (feature, new["Definite"]) == ("Definite", "Ind"):
        role = relation_of([controller, *heads][-1])
        if target.features.get("Case") != "Gen" or role in ("nsubj", "root", "parataxis"):
            return "an indefinite adjective that could be a predicate"
    return ""


def _could_take(link: Link, noun: Token, new: dict[str, str]) -> bool:
    """Whether the noun could be an adjective's controller. What the treebank leaves unsaid could be so."""
    stated = noun.features
    if stated.get("Definite") in ("Def", "Ind") and stated["Definite"] != new["Definite"]:
        return False
    if stated.get("Number") == "Plur" or link.dependents(noun, "conj"):
        return new.get("Number") != "Sing" or new.get("Gender") == "Fem" or stated.get("Number") != "Plur"
    if noun.upos != "NOUN" or skeleton(noun.lemma) in _EITHER_GENDER | _COLLECTIVES:
        return True
    gender = stated.get("Gender") or ("Fem" if skeleton(noun.lemma).endswith("ة") else None)
    return gender in (None, new.get("Gender")) and stated.get("Number") in (None, new.get("Number"))


def _of_a_verb_first(link: Link, feature: str) -> str:
    subject, verb = link.controller, link.target
    if verb.features.get("Voice") == "Pass" or "pass" in subject.relation:
        return "a passive, which without vowel marks reads as an active verb and its object"
    if skeleton(verb.lemma) == "كان" or not link.dependents(verb, "obj", "ccomp"):
        return "a subject that could be read as the object"
    if feature == "Gender" and subject.features.get("Number") == "Plur":
        return "a plural that can take feminine singular agreement"
    is_woman = skeleton(subject.form).removeprefix("ال") in _WOMEN
    if feature == "Gender" and verb.features["Gender"] == "Fem" and (link.between() or not is_woman):
        return "a verb that can stay masculine before a feminine subject"
    return ""


def _has_article(form: str) -> bool:
    return bool(re.match("ال..", skeleton(form)))
