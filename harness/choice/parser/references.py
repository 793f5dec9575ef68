"""The options that a reply names at a given place: by label, by their own text or by position."""

import re
from dataclasses import replace
from functools import lru_cache

from harness.choice.labels import LATIN
from harness.choice.parser import words
from harness.choice.parser.normalize import pattern
from harness.choice.parser.reply import Reference, Reply, words_in

INDEX = {letter: i for i, letter in enumerate(LATIN)} | {"أ": 0, "ا": 0, "ب": 1, "ج": 2, "د": 3, "ه": 4}
_OPEN = r"""[ (\[{<"']{0,12}+"""
_LEAD = pattern(
    rf"(?P<open>\s{{0,3}}+{_OPEN})(?P<the>(?:the|la|either|both|إما) {_OPEN})?"
    rf"(?:(?:(?P<noun>{words.OPTION}[:-]?|option(?=(?-i:[A-Z])\b))|{words.ANSWER}){_OPEN})?"
    rf"(?:(?:number|no\.|رقم|#){_OPEN})?"
)
_KIND = pattern(rf"{words.KIND} ")
_LETTER = re.compile(r"(?<!\w')(?:[A-Za-z]|[أابجده])(?![\w\ufffd]|'(?!s the (?:answer|right|correct))\w)")
_PLACES = {word: i for names in (words.ORDINALS, words.LETTER_NAMES) for i, word in enumerate(names)}
_POSITION = pattern(
    rf"(?:(?P<digits>\d\d?)|(?P<the>ال)?(?P<word>{'|'.join(_PLACES)}|{words.LAST}))(?![\w\ufffd])"
    rf"(?P<noun> (?:one\b|{words.OPTION}|{words.ANSWER}))?"
)
_NUMERIC = pattern(rf"\d|\b(?:ال)?(?:{words.NUMBER}|(?:{'|'.join(words.ORDINALS)}|{words.LAST})\b)")
_ALPHABETIC = pattern(rf"^\w$|\b(?:ال)?(?:{'|'.join(words.LETTER_NAMES)})\b")

_CLOSE = re.compile(r"""(?: ?[)\]}]|[>"'](?!\w)){0,12}+""")
_TO_TEXT = re.compile(r"""(?P<mark> ?[-.:,=/])? ?[("'{\[]?""")
_TO_LABEL = re.compile(r"(?:,| -)? ?(?=\()")
_IN_WORD = re.compile(r"[\w\ufffd]")
_EMOJI = r"[\u2600-\u27bf\U0001f300-\U0001faff]"
_ENDS = rf"$|\n|[.!;:](?!\w)|,(?! ?\d)(?!\w)| ?{_EMOJI}| - (?!\d)| final answer:"
_STOP = pattern(rf"{_ENDS}| \((?!\d)| {words.EXPLAINS}| and (?=\w)")
_HARD_STOP = re.compile(r"[.!]?(?:$|\n)|\. ")
_LETTER_STOP = pattern(r"\.(?![^\W\d]\b)|[,:]| ?-(?: |$|(?=[\u0621-\u064a]))| \(")
_AND = r"and\b|و(?![\u0623ابجده]\b)|(?<=[\u0621-\u064a] )و|(?<=[\u0621-\u064a], )و"
"""The word "and". و may touch the next label, as in أ وب, but not in "A) وه", where it starts an option."""
_JOIN = pattern(
    rf"(?:(?:,? \(?|\. |\()(?P<or>{words.OR}),?|,? (?:{_AND})| ?[/&+]"
    rf"|(?<=\))(?=\()|(?:,| (?=\S))(?! ?{words.ANSWER}))"
    r"(?: final answer:)?"
)
_ARTICLE_GOES_ON = re.compile(r" \((?![^()]{1,200}\)(?:$|[\n.,]| because| is))| and |, I")

_INITIALS = re.compile(r"\. ?[A-Z]\. ?[A-Z][a-z]")
_ABBREVIATES = {"latin": re.compile(r"\. ([a-z]{3,})"), "arabic": re.compile(r"\. ?([\u0621-\u064a ]{4,})")}
STARTS_A_SENTENCE = pattern(words.STARTS_A_SENTENCE)


def reference_at(reply: Reply, position: int) -> Reference | None:
    """The option named from `position`, together with any that are joined to it, as in "B or C"."""
    if not (found := single_reference_at(reply, position)):
        return None
    last = found
    for _ in range(len(LATIN)):
        join = _JOIN.match(reply.text, last.end)
        if not join or not (following := single_reference_at(reply, join.end())):
            break
        if following.by != "label" and following.options == last.options:
            break
        if not (join["or"] or _continues_list(reply, following)):
            break
        last = following
        found = replace(found, options=tuple(dict.fromkeys(found.options + last.options)), end=last.end)
    return found


def is_complete(reply: Reply, reference: Reference) -> bool:
    """Whether a phrase ends with the reference. "B cells" and "2 + 2" go on, so they name no option."""
    text, end, letter = reply.text, reference.end, reference.letter
    if reference.by == "position" and not reference.marked:
        return bool(_HARD_STOP.match(text, end))
    if reference.by == "text" and text[end - 1].isdigit() and text.startswith(("!", " - "), end):
        return False
    if letter and not reference.marked:
        if letter in "aAiI" and (goes_on := _ARTICLE_GOES_ON.match(text, end)):
            return letter == "A" and goes_on[0] != " ("
        if letter in "AQج" and text.startswith(":", end) and reply.starts_line(reference.start):
            return False  # They head a question and its answer.
    return bool(_STOP.match(text, end) or (letter and _LETTER_STOP.match(text, end)))


def single_reference_at(reply: Reply, position: int) -> Reference | None:
    """The option named from `position`, without any that are joined to it."""
    lead = _LEAD.match(reply.text, position)
    assert lead  # Every part of it is optional.
    start, named = lead.end(), bool(lead["noun"])
    label = _label(reply, start, named=named) if _LETTER.match(reply.text, start) else None
    starts = [*range(position, lead.end("open") + 1), lead.end("the"), start] if start > position else [start]
    if kind := _KIND.match(reply.text, start):
        starts.append(kind.end())
    for one in starts:
        if text := _option_text(reply, max(one, position)):
            break
    if label and text:
        return _label_or_text(reply, label, text)
    place = None if label else _position(reply, start, named=named)
    if place and (not text or (place.marked and text.end <= place.end and text.start >= start)):
        return place
    return label or (text and _with_its_label(reply, text))


def _continues_list(reply: Reply, reference: Reference) -> bool:
    """Whether a joined reference is a list's next item, as it is not in "C, a noun" or "B, and A is…"."""
    rest = reply.line_from(reference.end, 12)
    if reference.letter.islower() or reference.letter == "I":
        return rest[:1] in ("", ".", ",", ")")
    if is_complete(reply, reference) or rest.startswith((" are ", " صحيحان", "?")):
        return True
    join = _JOIN.match(reply.text, reference.end)
    return bool(join and (join[0] != " " or _LETTER.match(reply.text, join.end())))


def _closed(reply: Reply, position: int) -> int:
    """The position after any closing brackets and quotes."""
    closing = _CLOSE.match(reply.text, position)
    return closing.end() if closing else position


def _label(reply: Reply, start: int, *, named: bool) -> Reference | None:
    """A letter, with the option's text if that follows it."""
    letter, end = reply.text[start], _closed(reply, start + 1)
    index = INDEX[letter.upper()]
    bracketed = any(bracket in reply.text[start:end] for bracket in ")]")
    label = Reference((index,), start, end, "label", named or bracketed, letter)
    gap = _TO_TEXT.match(reply.text, end)
    assert gap
    bare = not (gap["mark"] or label.marked)
    text = _option_text(reply, gap.end() - 1) if gap[0][-1:] in ("(", "[") else None
    text = text or (_option_text(reply, gap.end()) if gap[0] or bracketed else None)
    if text and index in text.options and not (bare and letter == "a"):
        return replace(label, end=text.end, marked=True)
    if text and bare and letter in ("a", "A") and not gap[0].strip():
        return text if letter == "a" else None  # The article.
    if begins_own_text(reply, label):
        rest = reply.line_from(gap.end())
        cut_short = not bare and reply.options[index].startswith(_as_start(rest))
        return replace(label, end=gap.end() + len(rest), marked=True) if cut_short else label
    if text and gap["mark"] != "," and _HARD_STOP.match(reply.text, text.end):
        return replace(label, options=(index, *text.options), end=text.end)
    return None if not label.marked and _is_abbreviation(reply, label) else label


def begins_own_text(reply: Reply, label: Reference) -> bool:
    """Whether what follows a label on its line is from its option's text: its start, or one of its words."""
    rest = _as_start(reply.line_from(label.end).lstrip(" .:-"))
    own = "".join(reply.options[label.options[0] : label.options[0] + 1])
    if not own or not rest:
        return False
    if own.startswith(rest) or rest in reply.options:
        return own.startswith(rest)
    punctuated = not reply.text.startswith(f"{label.letter} ", label.end - 1)
    first_words = words_in(" ".join(rest.split()[: 2 if punctuated else 1]))
    return any(len(word) > 3 for word in first_words & words_in(own))


def _as_start(fragment: str) -> str:
    """The fragment as it is spelt at the start of an option's text, where its last letter is not a word."""
    fragment = fragment.rstrip("\ufffd").lower()
    return fragment[:-1] + "ا" if fragment.endswith(" أ") else fragment


def _is_abbreviation(reply: Reply, label: Reference) -> bool:
    """Whether a letter is an initial, as in "C. S. Lewis" or, given the options, "E. coli" and "د. طه"."""
    if label.letter.isascii() and _INITIALS.match(reply.text, label.end):
        return True
    if not reply.options or label.letter in "بجه":
        return False
    name = _ABBREVIATES["latin" if label.letter.isascii() else "arabic"].match(reply.text, label.end)
    if not name or STARTS_A_SENTENCE.match(name[1]) or label.options[0] in reply.options_in(name[1]):
        return False
    return reply.starts_line(label.start) or len(reply.line_from(label.end).split()) <= 4


def _option_text(reply: Reply, start: int) -> Reference | None:
    """The longest option whose text is written from `start`."""
    text = reply.text
    if not (alike := reply.options_by_initial.get(text[start : start + 1].lower())):
        return None
    found = [
        index
        for index, option in alike
        if text[start : start + len(option)].lower() == option
        and not _IN_WORD.match(text, start + len(option))
    ]
    if not found:
        return None
    length = max(len(reply.options[index]) for index in found)
    found = [index for index in found if len(reply.options[index]) == length]
    if len(found) > 1:  # They differ only in vowels, hamza or case, so the exact spelling decides.
        found = [index for index in found if index in reply.spelt_exactly] or found
    return Reference(tuple(found), start, _closed(reply, start + length), "text")


def _with_its_label(reply: Reply, text: Reference) -> Reference:
    """An option's text together with a label that follows it, as in "Mars (B)"."""
    gap = _TO_LABEL.match(reply.text, text.end)
    lead = gap and _LEAD.match(reply.text, gap.end())
    if not lead or not _LETTER.match(reply.text, lead.end()):
        return text
    letter, end = reply.text[lead.end()], _closed(reply, lead.end() + 1)
    if end == lead.end() + 1 or (index := INDEX[letter.upper()]) >= reply.n_options:
        return text
    options = (index,) if index in text.options else (index, *text.options)
    return Reference(options, text.start, end, "label", True, letter)


def _label_or_text(reply: Reply, label: Reference, text: Reference) -> Reference:
    """The better of two readings of one place, as where an option is "E. coli", or the blood group A."""
    if text.end > label.end or (text.end == label.end and len(reply.options[text.options[0]]) > 3):
        return _with_its_label(reply, text)
    if label.marked or label.end > text.end or reply.line_from(label.end, 3)[:2] in (". ", "- "):
        return label
    in_script = label.letter.isascii() == (reply.first_label == "A") and reply.first_label != "1"
    exact = any(reply.written_options[index].strip() == label.letter for index in text.options)
    if label.options[0] >= reply.n_options or (reply.first_label and not in_script):
        return text
    if label.letter.islower() and exact:
        return text
    if reply.first_label or not exact:
        return label  # The prompt asked for one of these letters.
    return replace(label, options=tuple(dict.fromkeys(label.options + text.options)))


@lru_cache
def _place_word(written: str) -> str:
    return next((word for word in _PLACES if pattern(word).fullmatch(written)), words.LAST)


def _position(reply: Reply, start: int, *, named: bool) -> Reference | None:
    """A number, an ordinal or a letter's name, unless that could be an option's text."""
    if not (place := _POSITION.match(reply.text, start)):
        return None
    digits, named = place["digits"], named or bool(place["noun"])
    word = _place_word(place["word"] or "")
    index = int(digits) - 1 if digits else _PLACES.get(word, len(reply.options) - 1)
    rivals = _ALPHABETIC if word in words.LETTER_NAMES else _NUMERIC  # Options that it might spell out.
    indefinite = not (place[0].isascii() or place["the"] or named or rivals is _ALPHABETIC)
    if indefinite or not 0 <= index < reply.n_options:
        return None
    end = _closed(reply, place.end())
    gap = _TO_TEXT.match(reply.text, end)
    if gap and " " in gap[0] and gap["mark"] != "," and (text := _option_text(reply, gap.end())):
        return Reference((index,), start, text.end, "position", True) if index in text.options else None
    if digits in reply.options:  # "Option 2" may then mean either.
        both = dict.fromkeys((index, reply.options.index(digits)))
        return Reference(tuple(both), start, end, "position", True) if named else None
    sure = (named and rivals is _NUMERIC) or (digits and reply.first_label == "1")
    if sure or (reply.options and not any(map(rivals.search, reply.options))):
        return Reference((index,), start, end, "position", named)
    return None
