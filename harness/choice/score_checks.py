"""Checks that do each step from replies to scores a second way. Each lists what it found wrong."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

from harness.choice.labels import ARABIC, LATIN
from harness.choice.options import ParserName
from harness.choice.parser import read_response
from harness.choice.records import Response
from harness.core.errors import NotApplicable
from harness.core.grouping import by_key
from harness.core.precision import LOGPROB_TOLERANCE, precision
from harness.core.records import Weights
from harness.data.messages import quoted

if TYPE_CHECKING:
    from harness.choice.analysis import Analysis

_TRAPS = {
    "Answer: Depends": None,
    "A good question": None,
    "الإجابة: بغداد": None,
    "لا أعرف": None,
    "دَرس": None,
    "Answer: C, a noun": 2,
    "الإجابة هي د": 3,
    "The answer is a Martian moon": None,
    "The answer is Marsh": None,
    "The answer is 21": None,
    "Secondly, it is red": None,
    "الإجابة: الثانوية": None,
}
_TRAP_OPTIONS = ("Venus", "Mars", "Jupiter", "Saturn")
_OPENING_LABEL = re.compile(r"(?:[\w ]{0,30}[: ])?[\s(*]{0,4}(\w)(?![^\s.):*])")
"""A letter on its own near the start: the commonest replies need no closer look."""
_LOOK_ALIKES = str.maketrans("ٱةھہەىیےکΑАΒВСΕЕ", "اههههيييكAABBCEE", "ـ")
_OTHER_NAMES = (
    "ا الف first اول اولي",
    "ب باء second ثاني تاني",
    "ج جيم third ثالث تالت ثالت تالث",
    "د دال fourth رابع",
    "ه هاء fifth خامس",
    "sixth سادس",
    "seventh سابع",
    "eighth ثامن تامن",
    "ninth تاسع",
    "tenth عاشر",
)


def departures(responses: Sequence[Response], weights: Weights) -> list[str]:
    """Prompts whose likelihoods are not those in the `run_alone` of the record's `weights`."""
    if not (alone := weights.get("run_alone")):
        raise NotApplicable("none of these prompts was also run alone on local weights")
    tolerance = LOGPROB_TOLERANCE[precision(weights)]
    return [
        f"{response} gives {LATIN[label]} the log-probability {found:.3f}, and {expected:.3f} when run alone"
        for response in responses
        for label, (found, expected) in enumerate(
            zip(response.logprobs or (), alone.get(f"{response.id}/{response.variant}", ()), strict=False)
        )
        if found is not None and found != expected and not abs(found - expected) <= tolerance * (1 - expected)
    ]


def misread(responses: Sequence[Response], parser: ParserName) -> list[str]:
    """Responses read as an option that they do not name in whole words, and traps that are misread."""
    from harness.choice.answers import reading

    written = {(r.text, r.n_options, r.options, r.option_labels): r for r in responses if r.text is not None}
    if not written:
        raise NotApplicable("no text was generated")
    faults = [
        f"{quoted(text)} to {response} is read as {LATIN[label]}"
        for (text, *_), response in written.items()
        if response.reading is None  # An excerpt was checked when its whole text was read.
        and isinstance(label := reading(response, "text", parser), int)
        and not names_option(text, label, response)
    ]
    for text, expected in _TRAPS.items():
        trap = Response(audit="", id="", variant="", n_options=4, gold=0, options=_TRAP_OPTIONS, text=text)
        label = reading(trap, "text", parser)
        if (label if isinstance(label, int) else None) != expected:
            faults.append(f"{quoted(text)} is read as {LATIN[label] if isinstance(label, int) else label}")
    return faults


def miscounted(analysis: "Analysis") -> list[str]:
    """Metrics of the table `choice` that differ from a plain recount of the responses."""
    from harness.choice.tables import summary

    audits = by_key((response.audit, response) for response in analysis.responses)
    return [
        f"{row['audit']}, by {row['scoring']}: {name} is {row[name]:.4f}, and the responses give {value:.4f}"
        for row in summary(analysis)
        for name, value in _recount(audits.get(row["audit"], ()), row["scoring"], analysis.parser)
        if not abs(row[name] - value) <= 1e-6
    ]


def _recount(responses: Sequence[Response], scoring: str, parser: ParserName) -> list[tuple[str, float]]:
    right, parsed, strict, by_question = [], [], [], defaultdict(list)
    for response in responses:
        label, order = _chosen(response, scoring, parser), response.order
        right.append(label == response.gold)
        parsed.append(label >= 0)
        strict.append(response.strict)
        by_question[response.trial].append(order[label] if order and label >= 0 else -1)
    repeated = [set(options) - {-1} for options in by_question.values() if len(options) > 1]
    unparsed = [not one for one in parsed]
    hits: dict[str, Sequence[float]] = {
        "accuracy_all": right,
        "accuracy_parseable": list(compress(right, parsed)),
        "parse_failure_rate": unparsed,
        "strict_accuracy": list(compress(right, strict)),
        "strict_parse_failure_rate": list(compress(unparsed, strict)),
        "semantic_consistency": [len(one) == 1 for one in repeated] * all(r.order for r in responses),
    }
    if (
        responses
        and responses[0].audit == "cloze"
        and scoring != "text"
        and all(r.options for r in responses)
    ):
        hits["accuracy_norm"] = [_best(r, r.options) == r.gold for r in responses]
    if responses and responses[0].audit == "leaderboard":
        subsets = by_key(zip((r.column("leaderboard_subset") for r in responses), right, strict=True))
        hits["accuracy_macro"] = [sum(own) / len(own) for own in subsets.values()]
    return [(name, sum(values) / len(values)) for name, values in hits.items() if values]


def _chosen(response: Response, scoring: str, parser: ParserName) -> int:
    """The index of the label chosen, or -1 where there is none."""
    if scoring == "text":
        label = read_response(response, parser)
        return label if isinstance(label, int) else -1
    if response.audit in ("cloze", "leaderboard"):
        return _best(response, response.option_labels if response.audit == "leaderboard" else ())
    logprobs = response.logprobs or ()
    known = [logprob for logprob in logprobs if logprob is not None]
    return logprobs.index(top) if known and known.count(top := max(known)) == 1 else -1


def _best(response: Response, texts: Sequence[str]) -> int:
    """The first of the likeliest continuations, per character of `texts` if there are any; else -1."""
    sizes = [len(text) or 1 for text in texts] or [1] * response.n_options
    scores = [p / size for p, size in zip(response.logprobs or (), sizes, strict=False) if p is not None]
    return max(range(len(scores)), key=scores.__getitem__) if len(scores) == response.n_options else -1


def names_option(text: str, label: int, response: Response) -> bool:
    """Whether the text has the option's letter, its position or its own text, as words of their own."""
    if (first := _OPENING_LABEL.match(text)) and first[1] in (LATIN[label], *ARABIC[label : label + 1]):
        return True
    text = _unescaped(text)
    own = "".join(response.option_labels[label : label + 1])
    if own and _spaced(own).lower() in _spaced(text).lower():
        return True
    names = [LATIN[label], str(label + 1), *"".join(_OTHER_NAMES[label : label + 1]).split()]
    names += ["last", "اخير"] * (label == response.n_options - 1)
    forms = "|".join(name if len(name) < 3 else f"(?:ال)?{name}ه?" for name in names)
    if re.search(rf"(?i) و?0?(?:{forms}) ", _spaced(text)):
        return True
    if label >= len(response.options):
        return False
    option, said = (
        _spaced(re.sub(r"</?\w+>|\\[a-z]+", " ", one)) for one in (_unescaped(response.options[label]), text)
    )
    return bool(re.search(f"(?i) و?{' ?'.join(option.replace(' ', ''))} ", said))


def _unescaped(text: str) -> str:
    return html.unescape(re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text))


def _spaced(text: str) -> str:
    """The words and numbers between spaces, with no marks. A capital starts a word, as in "OptionB"."""
    if not text.isascii():
        parts = "".join(unicodedata.normalize("NFKD", char) for char in text).translate(_LOOK_ALIKES)
        bare = (char for char in parts if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
        text = "".join(str(unicodedata.decimal(char, char)) for char in bare)
    found = re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[^\x00-@[-\x7f])", " ", text))
    return f" {' '.join(found)} "
