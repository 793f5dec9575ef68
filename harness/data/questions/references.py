"""Options whose meaning depends on the others or on their order, as "all of the above" does."""

import re
from collections.abc import Sequence
from functools import lru_cache

from harness.data.spelling import folded, plain_digits

# These match `folded` text whose punctuation has become spaces. Real exams drop spaces and swap letters.
_LABEL = r"(?:[ابتثجده]|[a-e])"
_ORDINAL = r"(?:ال(?:اولي?|(?:ثاني|ثالث|رابع|خامس|اخير)ه?)|(?:the )?(?:first|second|third|fourth|fifth|last))"
_PLACE = rf"(?:{_LABEL}|(?:رقم )?[1-5]|{_ORDINAL})"
_CONJUNCTION = r"(?: ?(?:و|او|ولا|&) ?| (?:and|or|nor) | ?, ?(?:(?:and|or) |و ?))"
_AND = rf"(?:{_CONJUNCTION}| ?[+,] ?)"
_ANSWERS = r"(?:ا[لا]{2}جاب(?:ات|تان|تين)|الاجوبه|ال[اخ]{1,2}ت?يار(?:ات|ان|ين)|البدايل|الجواب(?:ان|ين))"
_ENGLISH_ANSWERS = r"(?:answers?|options?|choices?|alternatives?)"
_ANSWER = rf"(?:{_ANSWERS}|(?:ال)?(?:اجابه|جواب|خيار|اختيار|بديل)|(?:the )?{_ENGLISH_ANSWERS})"
_VERDICT = r"(?:(?:غير )?(?:صحيح|خطا|خاطي)\w*|صح|غلط)"
_ENGLISH_VERDICT = r"(?:(?:is |are )?(?:not )?(?:(?:in)?correct|true|right|false|wrong))"
_OPENING = r"(?:(?:كلا? من|كلا|كلتا|لا|ليس|both|either|neither|only) )"
_CLOSING = rf"(?: ?(?:معا|مع بعض|فقط|اعلاه|كلاهما|{_VERDICT}|only|both|above|{_ENGLISH_VERDICT})){{0,2}}"
_EARLIER = r"(?:above|below|foregoing|preceding|(?:afore|above ?)mentioned)"
_NONE_IN_DIALECT = (
    r"(?:و?لا ?(?:واحده?|وحده|حاجه|ا?شي)|م(?:ا )?في(?:ش| ش)?(?: حاجه)?|ماكو(?: شي)?|حتي وا?حده?)"
)
_THOSE_IN_DIALECT = (
    r"(?:(?:ال+ي|يلي) ?(?:فات|فو[قگ]|سبق|قبل|اتذكر|انذكر|ذكر)\w{0,2}|دول|ه[اد]?[دذ]ول[اه]?|هاي|هذي)"
)
_ENGLISH_FEW = r"(?:the )?(?:(?:first|last|former|latter|previous|other|above) )?(?:two|three|four|five)"
_NUMBERS = rf"[1-5](?:{_AND}[1-5])*{_CONJUNCTION}[1-5]"
"""Without a conjunction they are a sum, a decimal or a point."""
_REFERENCES = "|".join(
    [
        r"(?:\b|كل|جميع)(?:م?ما|مت) ?(?:سبق|سل[فق]|ذكر|تم ذكره|تقدم|ورد اعلاه|قيل$|فات$)"
        r"(?: ?(?:ذكره|اعلاه|سابقا))?(?: \w+){0,2}$",
        rf"^(?:\w+ ){{0,3}}{_ANSWERS}"
        rf"(?: (?:السابق\w*|اعلاه|المذكور\w*|الاولي.*|الاول(?:ان|ين)|الاخير\w+))?"
        rf"(?: (?:كلها|جميعها))?{_CLOSING}$",
        rf"^(?:(?:كل|جميع|{_NONE_IN_DIALECT})(?: من)? ?)?{_THOSE_IN_DIALECT}(?: كله\w?)?{_CLOSING}$",
        rf"^{_NONE_IN_DIALECT}(?: (?:منهم|منها|منهن|فيهم|(?:اجابه|جواب)))?{_CLOSING}$",
        rf"^(?:و?لا )?(?:ال(?:ا?تنين|ثنين|ثنتين|اثنت(?:ان|ين))|بجوج|كلهن|كلن|كله)(?: سوا)?{_CLOSING}$",
        rf"^ال[تث]لا[تث]ه (?:مع بعض|معا|{_VERDICT})$|^كل ال[تث]لا[تث]ه$",
        rf"^{_PLACE},? (?:but not|and not|not|(?:و ?|لكن |ولكن )?(?:ليس|مش)|دون) {_PLACE}$",
        rf"^(?:only {_ORDINAL}(?: one)?|{_ORDINAL} (?:only|فقط)|(?:the )?(?:former|latter)){_CLOSING}$",
        rf"^(?:all|both|(?:ال)?كل|الجميع|جميعها|كلها) (?:except|but|(?:ما ?)?عدا|الا|باستثناء) {_PLACE}$",
        rf"^(?:all|both|none|neither|either|any|only)(?: one)?(?: of)? (?:{_ENGLISH_FEW}|one)"
        rf"(?: (?:of them|of these|of the above|{_ENGLISH_ANSWERS}))?{_CLOSING}$",
        rf"^(?:جميع|كل) العبارات(?: السابقه)? {_VERDICT}$",
        r"^(?:(?:ال)?كل|(?:ال)?جميع|لا ?شي[ءي]?|لا احد|ليس ايا?)(?: من| م?ما)? "
        rf"(?:السابق|المذكوره?|ذلك|هذه|(?=اعلاه))(?: ?اعلاه| سابقا)?(?: {_VERDICT})?$",
        r"^(?:لا ?\wوجد|ليس(?:ت| هناك)?|لا) ?(?:اي )?(?:اجابه|جواب|خيار)(?: (?:صحيح|مناسب)ه?)?$",
        r"^(?:اول|اخر) (?:اجابتين|خيارين|اختيارين)$",
        rf"^(?:كلاهما|كليهما|كلتاهما|جميعها|جميعهم|كلها|كلهم|الكل|الجميع|الاثن(?:ين|ان))"
        rf"(?: ?معا| {_VERDICT})?$",
        r"^(?:(?:لا|ال) ?شي[ءي]?|ليس ايا?|لا احد|(?:و?لا) واحده?) ?(?:من ذلك|منها|منهما|منهم|صحيح)$",
        r"^(?:غير|خلاف) ذلك$",
        rf"^{_OPENING}?(?:{_LABEL}(?:{_AND}{_LABEL})+|{_NUMBERS}|{_ORDINAL}(?:{_AND}{_ORDINAL})+)"
        rf"(?: {_ENGLISH_ANSWERS})?{_CLOSING}$",
        rf"^(?:{_OPENING}|same as |نفس |مثل )?{_ANSWER} {_PLACE}"
        rf"(?:{_AND}(?:{_ANSWER} )?{_PLACE})*{_CLOSING}$",
        rf"^(?:same as {_PLACE}|the (?:first|last|former|latter|previous|above) (?:two|three)"
        rf"(?: {_ENGLISH_ANSWERS})?){_CLOSING}$",
        r"^(?:كلا? من|both) \w ?(?:و|and) ?\w$",
        rf"\b(?:all|none|both|neither|any|either) (?:of )?(?:the |those )?{_EARLIER}\b",
        r"^(?:all|none|both|neither|any)(?: of)?(?: the)? "
        rf"(?:these|them|those$|(?:mentioned|listed|given|previous|"
        rf"others?)(?=$| (?:above|is|are)\b)"
        rf"|(?:other |previous |given |listed |mentioned )?{_ENGLISH_ANSWERS})"
        r"(?: \w+){0,3}$",
        rf"^(?:all|both|neither)$"
        rf"|^(?:all|none|both|neither)(?: three| four| statements)? {_ENGLISH_VERDICT}$",
        rf"^(?:there is )?no (?:correct|right) {_ENGLISH_ANSWERS}$"
        rf"|^no {_ENGLISH_ANSWERS} {_ENGLISH_VERDICT}$",
    ]
)
"""The pattern of them all. It is slow to compile, so that is left to its first use."""
_WORD = re.compile(r"[تثده]و\w")
"""Words such as هود and ثوب. As two labels and "and", they would start with a late label."""
_PUNCTUATION = re.compile(r"[^\w&+,]+")
_ONLY_NUMBERS = re.compile(rf"\d+(?:{_AND}\d+)+")


def references(options: Sequence[str]) -> list[str]:
    """Those of one question's options that refer to others.

    Lists of numbers are values where every option is one, or where one of them cannot be a reference.
    """
    found = [option for option in options if refers_to_others(option)]
    lists = {option for option in options if _ONLY_NUMBERS.fullmatch(_plain(option))} if found else set()
    values = lists if lists == set(options) or not lists <= set(found) else set()
    return [option for option in found if option not in values]


@lru_cache(maxsize=1 << 16)
def refers_to_others(option: str) -> bool:
    """Whether an option's wording alone refers to others. Doubt counts as a reference."""
    text = _plain(option)
    return len(text) < 100 and not _WORD.fullmatch(text) and bool(re.search(_REFERENCES, text))


def _plain(option: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", plain_digits(folded(option)).replace("،", ",")).strip(" ,").split())
