"""One spelling, free of markup, for replies, options and the parser's own words."""

import html
import re
import unicodedata
from functools import cache

_SAME = {
    "ه": "ةھہە",
    "ي": "ىیے",
    "ك": "ک",
    "أ": "إآٱ",
    ",": "،٬",
    ";": "؛",
    "?": "؟",
    ".": "٫。۔",
    "%": "٪",
    "'": "‘’",
    '"': "“”„«»「」",
    "-": "‐‑–—−",
    "(": "﴿",
    ")": "﴾",
    "[": "【",
    "]": "】",
    "/": "⁄",
    " ": "\t",
    "\n": "\u2028\u2029",
    "": "\r",
    "✓": "✔✅☑",
    "✗": "✘❌✖",
    # Greek and Cyrillic capitals that are drawn as Latin ones.
    "A": "ΑА",
    "B": "ΒВ",
    "C": "С",
    "E": "ΕЕ",
}
_PLAIN = {variant: plain for plain, variants in _SAME.items() for variant in variants}


class _Characters(dict[int, str]):
    """A table for `str.translate`. NFKC goes one character at a time: on runs of marks it is quadratic."""

    def __missing__(self, code: int) -> str:
        raised = "^" if unicodedata.decomposition(chr(code)).startswith("<super>") else ""
        self[code] = raised + "".join(
            str(unicodedata.decimal(char, _PLAIN.get(char, char)))
            for char in unicodedata.normalize("NFKC", chr(code))
            if unicodedata.category(char) not in ("Mn", "Me", "Cf")
        )
        return self[code]


_CHARACTERS = _Characters()
_TATWEEL = re.compile(r"""(?<!\bب)ـ|ـ(?! ?["(]| \w)""")
"""Any tatweel but that of the preposition بـ, which is no label."""
_HAMZA_IN_WORD = re.compile(r"أ(?:(?=\w)|(?<=\w\w))")
"""أ within a word. A lone أ keeps its hamza: it is a label, where a lone ا may be the start of any word."""


def normalize(text: str) -> str:
    """The text without vowels, direction marks and variant letters, digits or punctuation. Case is kept."""
    text = text.replace("ا\u0654", "أ").translate(_CHARACTERS)
    return text if text.isascii() else _HAMZA_IN_WORD.sub("ا", _TATWEEL.sub("", text))


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A compiled pattern for normalized text, in any case. Its Arabic words may be in ordinary spelling."""
    return re.compile(normalize(source), re.IGNORECASE)


def lower_case_pattern(source: str) -> re.Pattern[str]:
    """`pattern`, for a text in `lower_case`. With hundreds of alternatives it searches twice as fast."""
    return re.compile(re.sub(r"(?<![\\?])[A-Z]", lambda capital: capital[0].lower(), normalize(source)))


def lower_case(text: str) -> str:
    """The text without A to Z in capitals. Unlike `str.lower`, it keeps every position."""
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


_CUE = " final answer: "
_ONLY_WORDS = re.compile(r"(?:[A-Za-z0-9\u0621-\u063a\u0641-\u064a]++\.? ?)*+")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_ENTITY = re.compile(r"&#?\w{1,8};")
_FIELD = pattern(
    r"""[{,]\s*+(["'])(?:(?:final|correct|best|selected|predicted|chosen|my)[_ ]?)?"""
    r"(?:(?P<answer>answer|(?:ال)?(?:إجابة|جواب)(?:[_ ]ال\w{4,7})?)"
    r"|choice|option|letter|label|prediction|result|الخيار)"
    r"(?:[_ ]?(?:letter|label|choice|option|key))?\1\s*+:\s*+"
    r"""(?P<value>"[^"\n]*+"?|'[^'\n]*+'?|\[[^][{}]*+\]|\w++)"""
)
_REWRITES = [
    (pattern(source), plain)
    for source, plain in (
        (r"\\(?:boxed|fbox)\b|<(?:(?:final_?)?answer|choice|result)>|<\|begin_of_box\|>", _CUE),
        (r"<\|end\|>[\s\S]*+", ""),
        (r"<\|\w{1,30}\|>|</?(?:p|br|div|li|ul|ol|h\d|tr|response|output|solution)\b[^<>]{0,200}>", "\n"),
        (r"</(?:(?:final_?)?answer|choice|result)>", "\n"),
        (r"(?m)~~[^~\n]{1,200}~~|^[-*] \[(?: \].*|x\])", ""),  # Struck out, or a box left unticked.
        # <B> is a label in brackets, and <b> is bold.
        (r"</\w{1,12}>|<(?-i:[biu]|em|strong|span|code|mark|font|td)(?: [^<>]{0,200})?>", ""),
        (r"\\(?:text|math)[a-z]{0,6} ?\{([^{}]*+)\}", r"\1"),
        (r"\\(?:(?:text|math)[a-z]{0,6}|left|right|displaystyle|bf|[][()])|```\w*+|[`$]", ""),
        (r"\\(?:[ ,;!]|quad)", " "),
        (r"[*_](?:(?<![\w*].)[*_]*+(?=\S)(?<!___)|(?<=[^\s*_].)[*_]*+(?![^\W_]))", ""),
        (r"(?<!\S)\) ?(\w) ?\(", r"(\1)"),  # Brackets as right-to-left text is often typed.
        (r"  ++", " "),
        (r" (?=[.,;:!?](?:\s|$))", ""),
        (r"(?m)^ ?(?:(?:[-+*•>]|#++) |[•✓👉] ?|#++(?!\d))*+| $", ""),
        (r"\n\n\n++", "\n\n"),
    )
]
_MARKED_UP = re.compile(r"[\\<`$*_~#•>✓👉\n(]| [ .,;:!?]|^ ?[-+] ")


def plain_text(text: str) -> str:
    """The normalized text without JSON, LaTeX, HTML or Markdown. What they mark as the answer gets a cue."""
    if _ONLY_WORDS.fullmatch(text):
        return normalize(text).strip()
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    text = normalize(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    if fields := list(_FIELD.finditer(text)):
        answers = [field for field in fields if field["answer"]] or fields
        text = "\n".join(_CUE + field["value"] for field in answers)
    if _MARKED_UP.search(text):
        for markup, plain in _REWRITES:
            text = markup.sub(plain, text)
    return text.strip()
