"""The names that people give to our columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from string import ascii_lowercase

from harness.data.spelling import folded

OPTION_COLUMNS = tuple(ascii_lowercase)
ARABIC_LABELS = "ابجدهوزحطي"
"""In the order that labels options, as `folded` spells them."""
ALPHABETICAL_LABELS = "ابتثجحخد"
"""The dictionary's order, which some exams use instead."""
NEEDED = (
    "Words need `surface`; questions need `question`, options and `answer`; responses need `response`; "
    "minimal pairs need `sentence_good` and `sentence_bad`. Map other names with --columns=OURS=YOURS"
)
"""For the message about a file whose columns fit no reader."""

_WORDS = {
    "surface": "word form token الكلمة كلمة",
    "lemma": "lex المدخل",
    "root": "الجذر جذر",
    "pattern": "abstract_pattern الوزن وزن",
    "pos": "upos part_of_speech قسم_الكلام",
    "gender": "الجنس",
    "number": "العدد",
    "sentence": "الجملة",
    "features": "feats",
}
_QUESTIONS = {
    "question": "question_text question_stem السؤال سؤال نص_السؤال query goal ctx "
    "first_statement input_sentence_1 stem statement claim العبارة",
    "answer": "answer_key answerkey correct_answer correct_option answer_index correct gold key label "
    "correct_answer_num الإجابة_الصحيحة الجواب_الصحيح الإجابة الجواب إجابة answer_right_ending best_answer "
    "answer_idx",
    "choices": "options الخيارات الاختيارات endings choices.text mc1_targets.choices mc1_targets_choices",
    "context": "passage flores_passage premise paragraph article story السياق النص القطعة الفقرة",
    "subject": "المادة الموضوع",
    "id": "question_id الرقم رقم_السؤال",
    "cluster": "translation_id translation_group parallel_id",
}
_OPTION = re.compile(
    r"(?:(?:option|choice|opt|mc_answer|answer|sentence_quiz)(?!s)|(?:sol|ending)(?=_?\d)|(?:ال)?(?:خيار|اختيار))?"
    rf"_?\(?([a-z{ARABIC_LABELS}{ALPHABETICAL_LABELS}]|\d\d?)[).]?"
)
_ORDINALS = ("اول|first", "ثاني|second", "ثالث|third", "رابع|fourth", "خامس|fifth", "سادس|sixth")
_NOUN = "(?:ال)?(?:خيار|اختيار|بديل|اجابه|جواب)|option|choice"
_ORDINAL = "(?:ال)?(?:" + "|".join(f"({ordinal})" for ordinal in _ORDINALS) + ")[هي]?"
_NTH_OPTION = re.compile(f"(?:{_NOUN})_{_ORDINAL}|{_ORDINAL}_(?:{_NOUN})")
_BESIDE_OPTIONS = {"question": "instruction input prompt sentence text", "answer": "target"}
"""Names that mean other things in other files, and so count only beside options, and with no rival."""
_OPTION_LISTS = {"b", "choices", "target_scores"}


def word_columns(names: list[str]) -> list[str]:
    return renamed(names, _WORDS)


def question_columns(names: list[str]) -> list[str]:
    """Our names for a question's columns: `Option 1`, `choice_0` and `أ` all become `a`."""
    marks, own = _option_marks(names), alphabetical_labels(names)
    first_number = 0 if any(mark.isdecimal() and int(mark) == 0 for mark in marks.values()) else 1
    options: dict[str, str] = {}
    for name, mark in marks.items():
        index = int(mark) - first_number if mark.isdecimal() else label_index(mark)
        index = own.index(mark) if mark in own else index
        letter = ascii_lowercase[index] if index is not None and index < len(ascii_lowercase) else name
        if letter not in names and letter not in options.values():
            options[name] = letter
    ours = renamed([options.get(name, name) for name in names], _QUESTIONS)
    only = {name: other for name, other in _BESIDE_OPTIONS.items() if len({*other.split()} & {*ours}) == 1}
    return renamed(ours, only) if _OPTION_LISTS & set(ours) else ours


def has_options(names: Collection[str]) -> bool:
    """Whether these of our names hold options, in columns or as a list."""
    return "choices" in names or {"a", "b"} <= set(names)


def key_columns(names: Sequence[str]) -> list[str]:
    """Those of the names that a column of keys may have, the likeliest first."""
    spelt = {folded(name): name for name in names}
    return [spelt[name] for name in ("answer", *folded(_QUESTIONS["answer"]).split()) if name in spelt]


def alphabetical_labels(names: Sequence[str]) -> list[str]:
    """The labels of option columns headed أ ب ت ث, else none. Away from ب, a column ت numbers the rows."""
    marks = _option_marks(names)
    in_order = "".join(marks.get(name, " ") for name in names)
    are_used = "بت" in in_order or "تب" in in_order
    return [label for label in ALPHABETICAL_LABELS if are_used and label in marks.values()]


def _option_marks(names: Sequence[str]) -> dict[str, str]:
    """The letter or number in each name that is an option's."""
    spelt = {name: folded(name) for name in names}
    marks = {name: match[1] for name in names if (match := _OPTION.fullmatch(spelt[name]))}
    if len(marks) > 1 or "choices" in renamed(list(names), _QUESTIONS):  # Then `first_choice` is a reply.
        return marks
    found = {name: match.lastindex or 1 for name in names if (match := _NTH_OPTION.fullmatch(spelt[name]))}
    return marks | {name: str((group - 1) % len(_ORDINALS) + 1) for name, group in found.items()}


def label_index(letter: str) -> int | None:
    """The place of a letter, given as `folded` spells it: 0 for `a` or `ا`."""
    alphabets = (ascii_lowercase, ARABIC_LABELS)
    return next((labels.index(letter) for labels in alphabets if len(letter) == 1 and letter in labels), None)


def label_place(label: str) -> int | None:
    """The place of a letter, or of a number that counts from 1."""
    return int(label) - 1 if label.isdecimal() else label_index(label)


def renamed(names: list[str], synonyms: Mapping[str, str]) -> list[str]:
    """The names, with ours for the earliest synonym wherever no column has ours yet."""
    spelt = {folded(name): name for name in names}
    ours = {}
    for standard, others in synonyms.items():
        present = [spelt[other] for other in folded(others).split() if other in spelt]
        if present and standard not in names:
            ours[present[0]] = standard
    return [ours.get(name, name) for name in names]
