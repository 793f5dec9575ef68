"""From replies to scores, each step done a second way. Each check lists what it found wrong."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.choice.labels import LATIN
from harness.choice.options import ParserName
from harness.choice.parser import read_response
from harness.choice.records import Response
from harness.data.messages import quoted
from harness.errors import NotApplicable

_TOLERANCE = {"float32": 0.002, "float16": 0.05, "bfloat16": 0.25}
"""Of a log-probability, for each unit of 1 + its size. In half precision only gross faults stand out."""
_TRAPS = {
    "Answer: Depends": None,
    "A good question": None,
    "الإجابة: بغداد": None,
    "لا أعرف": None,
    "دَرس": None,
    "Answer: C, a noun": 2,
    "الإجابة هي د": 3,
}
_ARABIC = {0: "أا", 1: "ب", 2: "ج", 3: "د", 4: "ه"}


def departures(responses: Sequence[Response], weights: Mapping[str, Any]) -> list[str]:
    """Prompts whose likelihoods are not those in the `run_alone` of the record's `weights`."""
    if not (alone := weights.get("run_alone")):
        raise NotApplicable("none of these prompts was also run alone on local weights")
    coarse = weights["quantize"] or weights["checkpoint_quantization"]
    tolerance = _TOLERANCE["bfloat16" if coarse else weights["dtype"]]
    return [
        f"{response} gives {LATIN[label]} the log-probability {found:.3f}, and {expected:.3f} when run alone"
        for response in responses
        for label, (found, expected) in enumerate(
            zip(response.logprobs or (), alone.get(f"{response.id}/{response.variant}", ()), strict=False)
        )
        if found is not None and found != expected and not abs(found - expected) <= tolerance * (1 - expected)
    ]


def misread(responses: Sequence[Response], parser: ParserName) -> list[str]:
    from harness.choice.marks import reading

    written = {(r.text, r.n_options): r for r in responses if r.text is not None}
    if not written:
        raise NotApplicable("no text was generated")
    faults = [
        f"{quoted(text)} to {response} is read as {LATIN[label]}"
        for (text, _), response in written.items()
        if isinstance(label := reading(response, "text", parser), int) and not _ends_a_word(text, label)
    ]
    for text, expected in _TRAPS.items():
        label = reading(replace(responses[0], text=text, n_options=4), "text", parser)
        if (label if isinstance(label, int) else None) != expected:
            faults.append(f"{quoted(text)} is read as {LATIN[label] if isinstance(label, int) else label}")
    return faults


def miscounted(responses: Sequence[Response], parser: ParserName, rows: Iterable[Mapping]) -> list[str]:
    """`rows` are those of the table `choice`."""
    return [
        f"{row['audit']}, by {row['scoring']}: {name} is {row[name]:.4f}, and the responses give {value:.4f}"
        for row in rows
        for name, value in _recount([r for r in responses if r.audit == row["audit"]], row["scoring"], parser)
        if not abs(row[name] - value) <= 1e-6
    ]


def _recount(responses: Sequence[Response], scoring: str, parser: ParserName) -> list[tuple[str, float]]:
    read = [(response, _chosen(response, scoring, parser)) for response in responses]
    by_question = defaultdict(list)
    for response, label in read:
        by_question[response.id].append(response.order[label] if response.order and label >= 0 else -1)
    repeated = [set(options) - {-1} for options in by_question.values() if len(options) > 1]
    hits = {
        "accuracy_all": [label == r.gold for r, label in read],
        "accuracy_parseable": [label == r.gold for r, label in read if label >= 0],
        "parse_failure_rate": [label < 0 for _, label in read],
        "strict_accuracy": [label == r.gold for r, label in read if r.strict],
        "strict_parse_failure_rate": [label < 0 for r, label in read if r.strict],
        "semantic_consistency": [len(one) == 1 for one in repeated] * all(r.order for r in responses),
    }
    return [(name, sum(values) / len(values)) for name, values in hits.items() if values]


def _chosen(response: Response, scoring: str, parser: ParserName) -> int:
    """-1 where there is no answer."""
    if scoring == "text":
        label = read_response(response, parser)
        return label if isinstance(label, int) else -1
    logprobs = response.logprobs or ()
    top = max((logprob for logprob in logprobs if logprob is not None), default=None)
    return logprobs.index(top) if top is not None and logprobs.count(top) == 1 else -1


def _ends_a_word(text: str, label: int) -> bool:
    """A label may follow a word without a space, as in "OptionB", but no letter except tatweel follows it."""
    letters = LATIN[label] + _ARABIC.get(label, "")
    return bool(re.search(rf"(?i)[{letters}](?![^\W\d_ـ])", unicodedata.normalize("NFKC", text)))
