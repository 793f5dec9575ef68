"""Options that are written inside the question's text, on lines of their own or run on."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from harness.data.layouts import ALPHABETICAL_LABELS, ARABIC_LABELS, OPTION_COLUMNS
from harness.data.messages import quoted
from harness.data.spelling import folded, plain_digits

_ALPHABETS = (OPTION_COLUMNS, tuple(ARABIC_LABELS), tuple(ALPHABETICAL_LABELS), tuple(map(str, range(1, 27))))
_MARKS = "\u200b-\u200f\u202a-\u202e\u061c"
_LABEL = re.compile(
    rf"(?:(?P<line>^)[ \t{_MARKS}]*|(?<=[\s:؟?،,;]))"
    rf"(?P<open>[(\[] ?)?(?P<label>[^\W\d_]|\d\d?)[ـ\u064b-\u0655{_MARKS}]*"
    r"(?P<close> ?[)\]][.:]?|\.(?![A-Za-z]\.|(?<=\d\.)\d)|(?<![A-Za-z\d]) ?[:/–-]| ?[:/–-](?=\s))",
    re.MULTILINE,
)
"""An option's label, but not the start of A.D., 1.5, B-cell or 2-3."""
_INTRODUCTION = re.compile(r"\s*\b(?:(?:answer )?choices|options|الخيارات|الاختيارات)\s*:\s*$", re.IGNORECASE)
EXPLANATION = (
    r"(?:explanation|rationale|solution|reason(?:ing)?|justification|feedback"
    r"|(?:ال)?(?:شرح|تفسير|تعليل|توضيح|حل|سبب)(?: ال[إا]جاب[ةه]| الحل)?)"
)
_ANSWER = (
    r"(?:(?:the )?(?:correct |right )?(?:answer(?: key| is)?|ans\.?)"
    r"|(?:ال[إا]جاب[ةه]|الجواب)(?: الصحيح[ةه]?| النموذجي[ةه]?)?(?: ه[يو])?)"
)
_CUE = re.compile(
    rf"(?<=\s)[{_MARKS}(\[*]{{0,4}}(?P<word>(?P<answer>{_ANSWER})|{EXPLANATION})\*{{0,2}}\s?[:：]",
    re.IGNORECASE,
)
"""A cue such as `Answer:`, which may end the last option. What follows it is never shown."""
_KEY = re.compile(r"[(\[]?(\w\d?)ـ?\s?(?:[)\].:-].*)?", re.DOTALL)
_COMMENTS = {"explanation", "feedback", "rationale", "شرح", "الشرح"}
"""Cues that are never an option's own words, as `Reason:` may be."""
NO_OPTIONS = "there are no option columns, and no options such as `A. ...` or `أ. ...` in the question"
_TWO_LISTS = "the question holds two lists of options; an answer may be missing between them"
Labels = list[re.Match[str]]
"""Matches of `_LABEL`, in the order of the text."""


@dataclass(frozen=True, slots=True)
class Inline:
    """A text taken apart at its list of options."""

    question: str
    options: dict[str, str]
    """By label, as `folded` spells it."""
    tail: str
    """Any paragraphs between the options and a cue such as `Answer:`."""

    @property
    def last(self) -> str:
        return list(self.options.values())[-1]

    @property
    def whole_question(self) -> str:
        return f"{self.question}\n{self.tail}".strip()


def split_each(rows: Sequence[tuple[str, str]]) -> list[Inline | str]:
    """`split_options` for each text and key of a file. A row unlike most is read again with more care."""
    found = [split_options(text, key) for text, key in rows]
    counts = Counter(len(one.options) for one in found if isinstance(one, Inline))
    usual = max(sorted(counts), key=lambda count: counts[count], default=0)
    return [
        one
        if one == NO_OPTIONS or (isinstance(one, Inline) and len(one.options) == usual)
        else split_options(*row, usual)
        for row, one in zip(rows, found, strict=True)
    ]


def split_options(text: str, key: str = "", usual: int = 0) -> Inline | str:
    """The question and the options in this text, or else why they cannot be told apart.

    `usual` is how many options most questions have.
    """
    marks = list(_LABEL.finditer(text))
    runs, named = list(_runs(marks)), label_named_by(key)
    if not (run := _options_among(runs, text)):
        return NO_OPTIONS
    lettered = [own for own in runs if _label(own[0]).isalpha() and own[-1].end() <= run[0].start()]
    if earlier := _options_among(lettered, text):
        is_explained = _CUE.search(text, earlier[-1].end(), run[0].start())
        if _label(run[0]).isdecimal() and (is_explained or (named.isalpha() and _on_lines(earlier))):
            run = earlier
        elif is_explained or (named.isalpha() and _label(run[0]).isdecimal()):
            return _TWO_LISTS
    lined = _on_lines(run)
    labelled = _in_columns(run, marks) or run
    run = sorted(labelled, key=re.Match.start)
    if isinstance(end := _end_of_options(run, text, lined), str):
        return end
    if any(own[0].start() > end and _form(own[0]) == _form(run[0]) for own in runs):
        return _TWO_LISTS
    shown = len(text[:end].rstrip())
    if fault := _misplaced(run, [mark for mark in marks if mark.end() < shown], runs, lined, usual):
        return fault
    last, after = [*re.split(r"\n[ \t\r]*\n", text[run[-1].end() : end], maxsplit=1), ""][:2]
    if fault := _miscounted(labelled, last, after, named, usual):
        return fault
    ends = [*(mark.start() for mark in run[1:]), run[-1].end() + len(last)]
    options = {_label(mark): _trimmed(text[mark.end() : end]) for mark, end in zip(run, ends, strict=True)}
    return Inline(
        _INTRODUCTION.sub("", text[: run[0].start()]).strip(),
        {label: options[label] for label in map(_label, labelled)},
        after.strip(),
    )


def label_named_by(key: str) -> str:
    """The label in a key such as `B`, `(b)` or `ب. الرباط`; empty for any other key."""
    return plain_digits(found[1]) if (found := _KEY.fullmatch(folded(key))) else ""


def _in_columns(run: Labels, marks: Labels) -> Labels:
    """The labels in their own order, where a tab or several spaces set more of them beside this list's."""
    beside = [
        mark
        for mark in marks
        if mark.start() > run[0].start()
        and mark not in run
        and _form(mark) == _form(run[0])
        and mark.string.endswith(("\t", "\t ", "  "), 0, mark.start())
    ]
    by_label = {_label(mark): mark for mark in (*run, *beside)}
    orders = (alphabet[: len(run) + len(beside)] for alphabet in _ALPHABETS if beside)
    return next(([by_label[label] for label in own] for own in orders if set(own) == set(by_label)), [])


def _end_of_options(run: Labels, text: str, lined: bool) -> int | str:
    """Where an answer or an explanation begins, or the text ends; else why that is in doubt."""
    start, labels = run[-1].end(), set(map(_label, run))
    others = [folded(_trimmed(text[mark.end() : later.start()])) for mark, later in pairwise(run)]
    shared = {cue["word"] for cue in _CUE.finditer(text, run[0].end(), run[-1].start())}
    if comments := sorted(word for word in shared if word.lower() in _COMMENTS):
        return f"`{comments[0]}:` among the options may give the answer; move it below the last one"
    for cue in islice(_CUE.finditer(text, start), 20):
        before, rest = text[start : cue.start()], folded(text[cue.end() :].partition("\n")[0])
        word, is_apart = cue["word"], "\n" in before or before.endswith(("\t", "  ", ". "))
        gives_a_key = cue["answer"] and (not rest or label_named_by(rest) in labels)
        if not before.strip() or (word in shared and not (is_apart and gives_a_key)):
            continue
        if is_apart or gives_a_key or word == "Explanation":
            return cue.start()
        if not lined or word[0].isupper() or rest.rstrip(".)") in (*others, *labels, folded(before)):
            return f"`{word}:` may be in the last option, or give the answer; put each on a line of its own"
    return len(text)


def _misplaced(run: Labels, marks: Labels, runs: list[Labels], lined: bool, usual: int) -> str:
    """Why other labels put this list in doubt; empty if they do not."""
    others = [mark for mark in marks if mark not in run]
    alike = [
        mark
        for mark in others
        if (
            _script(mark) == _script(run[0]) and mark["line"] is not None
            if lined
            else _form(mark) == _form(run[0])
        )
    ]
    following = [own[len(run)] for own in runs if own[: len(run)] == run and len(own) > len(run)]
    # Where the list is as long as most are, the E of `D. Robert E. Lee` is an initial.
    following = [mark for mark in following if mark in others and (len(run), mark["close"]) != (usual, ".")]
    in_first = [
        mark
        for mark in others
        if mark.start() < run[1].start()
        and _form(mark) == _form(run[0])
        and _label(mark) in _next_labels(run)
    ]
    if stray := [
        mark
        for mark in (*alike, *following, *in_first * (len(run) != usual))
        if run[0].start() < mark.start()
    ]:
        return f"the label {stray[0]['label']} is repeated or out of place among the question's options"
    return _TWO_LISTS * any(_on_lines(other) if lined else len(other) >= len(run) for other in _runs(alike))


def _miscounted(run: Labels, last: str, after: str, named: str, usual: int) -> str:
    """Why the last option may be two, or the end of the one before it; empty if it is neither."""
    following = _next_labels(run)
    for line in f"{last}\n{after}".splitlines()[1:]:
        first = re.match(r"\W*(\w*)", folded(line))
        if first and plain_digits(first[1]) in following - {"و", "i"}:
            return f"the line {quoted(line.strip())} may be an option; if so, put `.` or `)` after its label"
    words = set(re.findall(r"\w+", folded(last))[1:-1])
    holds_a_list = any(map(_on_lines, _runs(list(_LABEL.finditer(last)))))
    if holds_a_list or (len(run) < usual and ("\n" in last.strip() or words & following)):
        return (
            f"the last option, {quoted(last.strip())}, may hold more than one; label each, or join its lines"
        )
    if len(run) > usual > 0 and named != _label(run[-1]) and _may_be_initial(run[-1], last):
        return f"`{run[-1]['label']}.` may be a label or part of a name; put each option on its own line"
    return ""


def _may_be_initial(mark: re.Match[str], following: str) -> bool:
    """As in `Robert E. Lee` and `الأديب د. طه`."""
    is_capital = mark["label"].isupper() and following.strip()[:1].isupper()
    return mark["line"] is None and mark["close"] == "." and (is_capital or _label(mark) == "د")


def _next_labels(run: Labels) -> set[str]:
    labels = tuple(map(_label, run))
    return {own[len(run)] for own in _ALPHABETS if own[: len(run)] == labels and len(own) > len(run)}


def _options_among(runs: list[Labels], text: str) -> Labels:
    """The last list. Numbered statements may come before it, and `(1) and (2)` may stand inside an option."""
    lined = max(
        filter(_on_lines, runs),
        key=lambda run: (run[-1].start(), len(run), run[0]["line"] is not None, run[0].start()),
        default=[],
    )
    later = [run for run in runs if not lined or "\n" in text[lined[-1].end() : run[0].end()]]
    return max(later, key=lambda run: (run[0]["label"].isalpha(), len(run), run[0].start()), default=lined)


def _runs(marks: Labels) -> Iterator[Labels]:
    """Each sequence of two or more labels, from the first of an alphabet: on lines, or written alike."""
    firsts = [place for place, mark in enumerate(marks) if _label(mark) in ("a", "ا", "1")]
    for start in firsts[-20:]:
        first = marks[start]
        lines = [mark for mark in marks[start + 1 :] if mark["line"] is not None]
        alike = [mark for mark in marks[start + 1 :] if _form(mark) == _form(first)]
        # A first option on the question's own line is written as the rest are.
        lines = lines if first["line"] is not None else [mark for mark in lines if mark in alike]
        for alphabet in (alphabet for alphabet in _ALPHABETS if alphabet[0] == _label(first)):
            for later in (lines, alike):
                run = [first]
                for mark in later:
                    following = alphabet[alphabet.index(_label(run[-1])) + 1 :]
                    skips = later is lines and _label(mark) in following[1:2] and _form(mark) == _form(first)
                    if _label(mark) in following[:1] or (skips and _lacks(following[0], run[-1], mark)):
                        run.append(mark)
                if len(run) > 1:
                    yield run


def _lacks(label: str, before: re.Match[str], after: re.Match[str]) -> bool:
    """Whether a label was skipped, as in A, B, C, E, and not only written in another way."""
    return label not in re.findall(r"\w+", plain_digits(folded(before.string[before.end() : after.start()])))


def _on_lines(run: Labels) -> bool:
    return all(mark["line"] is not None for mark in run[1:])


def _label(mark: re.Match[str]) -> str:
    return plain_digits(folded(mark["label"]))


def _script(mark: re.Match[str]) -> tuple[bool, bool]:
    return mark["label"].isdecimal(), mark["label"].isascii() or mark["label"].isdecimal()


def _form(mark: re.Match[str]) -> tuple[object, ...]:
    return _script(mark), mark["label"].isupper(), bool(mark["open"]), mark["close"].strip()[0]


def _trimmed(option: str) -> str:
    return option.strip().rstrip("،,;").rstrip()
