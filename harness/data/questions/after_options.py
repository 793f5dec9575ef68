"""Text after inline options that no cue marks. Where it may explain the answer, its row is refused."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.core.grouping import by_key
from harness.data.messages import quoted
from harness.data.questions.inline import Inline, label_named_by
from harness.data.spelling import folded

_BREAK = re.compile(r"(?:[^\W\d]{3}|[\d)\]%])[.!?؟]\s+(?=[^\sa-z])|(?:\t|\s{3}|\s(?:--|[—→]|=>))\s*(?=\S)")
"""The end of a sentence, a gap or an arrow. Not the full stop of `Dr. Lee` or `approx. two`."""
_REMEDY = "if it does, begin it with `Explanation:`"


def without_explanations(found: Sequence[Inline | str], keys: Sequence[str]) -> list[Inline | str]:
    """Each of a file's questions as it may be shown, or why it may give its answer away."""
    rows = [(one, _keyed(one, key)) for one, key in zip(found, keys, strict=True) if isinstance(one, Inline)]
    lines, paragraphs = (_instructions(rows, part) for part in (_extra_lines, lambda one: one.tail))
    # Lines that few questions share may be the end of a stock option, such as "all of / the above".
    lines = {text: count for text, count in lines.items() if 2 * count > len(rows)}
    lasts = Counter(one.last for one, _ in rows)
    always_long = 2 * sum(_is_long(one) and lasts[one.last] == 1 for one, _ in rows) > max(len(rows), 4)

    def checked(one: Inline, keyed: str) -> Inline | str:
        if one.tail and one.tail not in paragraphs and not _ends_in_its_question(one):
            return (
                f"the text {quoted(one.tail)} may give the answer; {_REMEDY}, else put it before the options"
            )
        if (extra := _extra_lines(one)) in lines:
            options = one.options | {list(one.options)[-1]: one.last.removesuffix(extra).rstrip()}
            one = replace(one, options=options, tail=f"{extra}\n{one.tail}".strip())
        elif extra:
            return f"the line {quoted(extra)} may give the answer; {_REMEDY}, else join it to the last option"
        if (always_long and _is_long(one) and lasts[one.last] == 1) or _runs_on(one, keyed):
            return (
                f"the end of the last option, {quoted(one.last)}, may give the answer; {_REMEDY}, else put "
                "the options in columns"
            )
        return one

    results = (checked(*row) for row in rows)
    return [one if isinstance(one, str) else next(results) for one in found]


def _keyed(one: Inline, key: str) -> str:
    """The label that a key names, by its option's text or as a label; empty if it does neither."""
    by_text = (label for label, option in one.options.items() if folded(option) == folded(key))
    return label_named_by(key) or next(by_text, "")


def _instructions(rows: Sequence[tuple[Inline, str]], part: Callable[[Inline], str]) -> dict[str, int]:
    """The texts that follow questions with different keys, and so give none away, each with its count."""
    keys = by_key((part(one), keyed) for one, keyed in rows)
    return {text: len(own) for text, own in keys.items() if text and len(set(own) - {""}) > 1}


def _ends_in_its_question(one: Inline) -> bool:
    """Whether the text after the options is one sentence that asks, and nothing before them does."""
    return bool(re.fullmatch(r"[^.?؟\n]+[?؟]", one.tail)) and not re.search("[?؟]", one.question)


def _extra_lines(one: Inline) -> str:
    """The last option's lines beyond the number that every other option has."""
    *others, last = (option.split("\n") for option in one.options.values())
    return "\n".join(last[min(map(len, others)) :]).strip()


def _is_long(one: Inline) -> bool:
    """Whether the last option has several words more than any other, and half as many again."""
    *others, last = (len(option.split()) for option in one.options.values())
    return last >= max(max(others) + 3, 1.5 * max(others))


def _runs_on(one: Inline, keyed: str) -> bool:
    """Whether the last option has two of three signs: its length, a second sentence, the right answer."""
    *others, last = one.options.values()
    has_break = bool(_BREAK.search(last)) and not any(map(_BREAK.search, others))
    named = {label for label, text in one.options.items() if text != last and _holds(last, text)}
    names_key = named == {keyed} or bool(keyed and re.search(rf"\s{keyed.upper()} is\b", last))
    return _is_long(one) + has_break + names_key > 1


def _holds(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(folded(words).rstrip('.'))}(?!\w)", folded(text)))
