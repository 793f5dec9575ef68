"""One model's answers question by question, under each wording, scoring and option order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from statistics import fmean
from typing import Any, NamedTuple

from harness.choice.answers import UNPARSED, Answers
from harness.choice.audit import Audit
from harness.choice.comparison.gains import as_asked
from harness.choice.contrasts import CONTROL
from harness.choice.labels import LATIN
from harness.choice.records import Response
from harness.choice.variants import AS_ASKED, CLOZE, REFERENCE, ROTATED, variant_named
from harness.compare.ranking.scores import ItemScores, Score, fingerprint
from harness.core.grouping import by_key

_AS_ASKED, _AS_WRITTEN = "as asked", "as written"
_PLAIN = ("", REFERENCE.name, AS_ASKED.name, CLOZE.name)
"""The variants that simply put the question."""
_SHOWN = 100
"""Characters of a question or an option that are kept, to show in a list of keys to check."""
Place = tuple[Answers, int]
"""One answer: its audit's answers, and its row there."""
Setting = tuple[str, str, str]
"""A scoring, a wording and an option order."""


def question_scores(audit: Audit) -> ItemScores:
    """A question's score is the share of its prompts that are right. An unparsed answer is wrong."""
    settings = by_key(_settings(audit))
    written = compress(audit.responses, as_asked(audit.responses))
    asked = by_key((response.id, response) for response in written)
    units = {response.id: response.unit for response in audit.responses}
    shown = [asked.get(id, []) for id in units]
    prints = [_prints(own[0].question, own[0].options, own[0].gold) if own else _Prints() for own in shown]
    # A question that is only asked in rotation, or shuffled for each sample, has no one order.
    fixed = [own[0] if len({response.gold for response in own}) == 1 else None for own in shown]
    scores: list[Score] = []
    live = audit.record().get("source") == "live"
    for (scoring, wording, order), places in settings.items():
        by_id = by_key((answers.responses[row].id, (answers, row)) for answers, row in places)
        each = [by_id.get(id, []) for id in units]
        missing = [[_is_missing(place, live=live) for place in own] for own in each]
        scores.append(
            Score(
                setting={"scoring": scoring, "wording": wording, "option order": order},
                values=[_share_right(own) for own in each],
                unusable=_why_unusable(places),
                n_unreadable=sum(not answers.parsed[row] for answers, row in places) - sum(map(sum, missing)),
                unanswered=[fmean(own or [0]) for own in missing] if any(map(any, missing)) else (),
                details=_votes(each) if all(one.setting["scoring"] != scoring for one in scores) else {},
            )
        )
    return ItemScores(
        items=list(units),
        clusters=list(units.values()),
        error_share=min(response.error_share for response in audit.responses),
        scores=[*scores, *_of_tools(settings, list(units))],
        content={name: [getattr(one, name) for one in prints] for name in ("key", "question", "options")},
        fallback={"key": [1 + one.gold if one else 0 for one in fixed]},
        asking={
            "prompts": [fingerprint(one.prompt) if one and one.prompt else 0 for one in fixed],
            "options' orders": [own.order if one else 0 for one, own in zip(fixed, prints, strict=True)],
        },
    )


class _Prints(NamedTuple):
    """The fingerprints of a question. Only `order` changes when its options are shuffled."""

    key: int = 0
    question: int = 0
    options: int = 0
    order: int = 0


@lru_cache(maxsize=1 << 15)  # Several models' files hold the same questions.
def _prints(question: str, options: tuple[str, ...], gold: int) -> _Prints:
    texts = (options[gold : gold + 1], [question], sorted(options), options)
    return _Prints(*(fingerprint(*own) for own in texts))


def _settings(audit: Audit) -> Iterator[tuple[Setting, Place]]:
    """Each answer under its settings. Cloze, which shows no options, counts as a scoring of its own."""
    options = audit.options
    left_out = {"text": options.likelihood_only, "likelihood": options.text_only}
    by_scoring = by_key(
        (CLOZE.name if answers.audit == CLOZE.audit else answers.scoring, (answers, row))
        for answers in audit.analysis.answers
        if not left_out[answers.scoring] and (not options.audit or answers.audit in options.audit)
        for row, response in enumerate(answers.responses)
        if variant_named(response.variant).factor != CONTROL
    )
    for scoring in sorted(by_scoring, key=lambda scoring: scoring == CLOZE.name):
        yield from (((scoring, *put), place) for put, place in _as_put(by_scoring[scoring]))


def _as_put(places: Sequence[Place]) -> Iterator[tuple[tuple[str, str], Place]]:
    """Each answer's wording and option order. The questions as they were written come first."""
    responses = [answers.responses[row] for answers, row in places]
    written = as_asked(responses)
    first, only = list(compress(responses, written)), written.all()
    lead, keys = _wording(first[0]), {response.id: response.gold for response in first}
    moved = {
        response.variant for response in responses if keys.get(response.id, response.gold) != response.gold
    }
    yield from (((lead, _AS_WRITTEN), place) for place in compress(places, written))
    for response, place, is_first in zip(responses, places, written, strict=True):
        if response.audit == ROTATED.audit and not only:
            yield (lead, "rotated"), place
        elif is_first:
            continue
        elif response.variant in moved or variant_named(response.variant).factor == "order":
            yield (lead, response.variant), place
        else:
            yield (response.variant or response.audit, _AS_WRITTEN), place


def _wording(response: Response) -> str:
    if response.audit == ROTATED.audit:
        return ROTATED.wording
    return _AS_ASKED if response.variant in _PLAIN else response.variant


def _share_right(places: Sequence[Place]) -> float | None:
    right = [int(answers.correct[row]) for answers, row in places]
    return None if not right else fmean(right) if right[1:] else right[0]


def _is_missing(place: Place, *, live: bool) -> bool:
    """Whether the request failed. In a file, an empty response may be the trace of an outage."""
    answers, row = place
    if answers.parsed[row]:
        return False
    response = answers.responses[row]
    if answers.scoring != "text":
        return answers.readings[row] in ("unanswered", "unknown")
    return response.text is None or not (live or response.cut_off or response.text.strip())


def _of_tools(settings: Mapping[Setting, Sequence[Place]], ids: Sequence[str]) -> Iterator[Score]:
    """A score for each metric that the log's own tool gave."""
    marks = by_key(
        ((f"{one.tool}'s {one.metric}", wording, order), (answers.responses[row].id, one.score))
        for (_, wording, order), places in settings.items()
        for answers, row in places
        for one in answers.responses[row].tool_readings
    )
    for (scoring, wording, order), own in marks.items():
        by_id = by_key(own)
        yield Score(
            setting={"scoring": scoring, "wording": wording, "option order": order},
            values=[fmean(by_id[id]) if id in by_id else None for id in ids],
            of_tool=True,
        )


def _why_unusable(places: Sequence[Place]) -> str:
    if 2 * sum(answers.readable[row] for answers, row in places) >= len(places):
        return ""
    return places[0][0].of((one.responses[row], one.readings[row]) for one, row in places).why_no_evidence


def _votes(each: Sequence[Sequence[Place]]) -> dict[str, list[Any]]:
    """For each question: its key, and the option that most of its answers chose, with their texts.

    `order` is the labels as their options sort, by which files that shuffled them otherwise are matched.
    """
    names = ("n_options", "key", "chosen", "order", "question", "key_text", "chosen_text")
    return dict(zip(names, map(list, zip(*map(_vote, each), strict=True)), strict=True))


def _vote(places: Sequence[Place]) -> tuple[int, int, int, str, str, str, str]:
    if len({answers.responses[row].gold for answers, row in places}) != 1:
        return 0, 0, UNPARSED, "", "", "", ""
    response = places[0][0].responses[places[0][1]]
    labels = [int(one.predicted[row]) if one.readable[row] else UNPARSED for one, row in places]
    label, times = Counter(labels).most_common(1)[0] if labels[1:] else (labels[0], 1)
    chosen = label if 2 * times > len(labels) else UNPARSED
    question = key = other = ""
    if chosen not in (UNPARSED, response.gold):
        question = response.question
        if len(response.options) == response.n_options:
            key, other = response.options[response.gold], response.options[chosen]
    order = "".join([label for _, label in sorted(zip(response.options, LATIN, strict=False))])
    return response.n_options, response.gold, chosen, order, question[:_SHOWN], key[:_SHOWN], other[:_SHOWN]
