"""One model's answers question by question, under each wording, scoring and option order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.choice.answers import UNPARSED, Answers
from harness.choice.audit import Audit
from harness.choice.comparison.gains import as_asked
from harness.choice.labels import LATIN
from harness.choice.records import Response
from harness.choice.variants import AS_ASKED, CLOZE, OPTIONS_ONLY, REFERENCE, ROTATED, variant_named
from harness.compare.ranking.scores import ItemScores, Score, fingerprint
from harness.core.grouping import by_key

_AS_ASKED, _AS_WRITTEN = "as asked", "as written"
_PLAIN = ("", REFERENCE.name, AS_ASKED.name, CLOZE.name)
"""The variants that simply put the question."""
_SHOWN = 100
"""Characters of a question or an option that are kept, to show in a list of keys to check."""
Setting = tuple[str, str, str]
"""A scoring, a wording and an option order."""


class _Scored(NamedTuple):
    """The answers under one setting. Arrays are (n_prompts,)."""

    answers: Answers
    item: NDArray[np.intp]
    """Each prompt's place among all the audit's questions."""
    readable: NDArray[np.bool_]
    """As judged in each answer's own audit."""


def question_scores(audit: Audit) -> ItemScores:
    """A question's score is the share of its prompts that are right. An unparsed answer is wrong."""
    written = compress(audit.responses, as_asked(audit.responses))
    asked = by_key((response.id, response) for response in written)
    units = {id: response.unit for id, response in {r.id: r for r in audit.responses}.items()}
    settings = dict(_settings(audit, {id: place for place, id in enumerate(units)}))
    shown = [asked.get(id, []) for id in units]
    prints = [_prints(own[0].question, own[0].options, own[0].gold) if own else _Prints() for own in shown]
    # A question that is only asked in rotation, or shuffled for each sample, has no one order.
    fixed = [own[0] if len({response.gold for response in own}) == 1 else None for own in shown]
    scores: list[Score] = []
    record = audit.record()
    for (scoring, wording, order), scored in settings.items():
        score = _score(scored, len(units), live=record.get("source") == "live")
        is_first = all(one.setting["scoring"] != scoring for one in scores)
        setting = {"scoring": scoring, "wording": wording, "option order": order}
        scores.append(replace(score, setting=setting, details=_votes(scored, len(units)) if is_first else {}))
    return ItemScores(
        items=list(units),
        subset=record.get("subset", ""),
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


def _settings(audit: Audit, places: Mapping[str, int]) -> Iterator[tuple[Setting, _Scored]]:
    """The answers under each setting. Cloze, which shows no options, counts as a scoring of its own."""
    options = audit.options
    left_out = {"text": options.likelihood_only, "likelihood": options.text_only}
    by_scoring = by_key(
        (CLOZE.name if answers.audit == CLOZE.audit else answers.scoring, answers)
        for answers in audit.analysis.answers
        if not left_out[answers.scoring] and (not options.audit or answers.audit in options.audit)
    )
    for scoring in sorted(by_scoring, key=lambda scoring: scoring == CLOZE.name):
        answers = Answers.joined(by_scoring[scoring])
        readable = np.concatenate([one.readable for one in by_scoring[scoring]])
        item = np.array([places[response.id] for response in answers.responses])
        shown = {row: r for row, r in enumerate(answers.responses) if r.variant != OPTIONS_ONLY.name}
        for (wording, order), rows in by_key(_as_put(shown) if shown else ()).items():
            yield (scoring, wording, order), _Scored(answers.at(rows), item[rows], readable[rows])


def _as_put(responses: Mapping[int, Response]) -> Iterator[tuple[tuple[str, str], int]]:
    """Each row's wording and option order. The questions as they were written come first."""
    written = as_asked(list(responses.values())).tolist()
    first, only = list(compress(responses.values(), written)), all(written)
    lead, keys = _wording(first[0]), {response.id: response.gold for response in first}
    moved = {r.variant for r in responses.values() if keys.get(r.id, r.gold) != r.gold}
    yield from (((lead, _AS_WRITTEN), row) for row in compress(responses, written))
    for (row, response), is_first in zip(responses.items(), written, strict=True):
        if response.audit == ROTATED.audit and not only:
            yield (lead, "rotated"), row
        elif is_first:
            continue
        elif response.variant in moved or variant_named(response.variant).factor == "order":
            yield (lead, response.variant), row
        else:
            yield (response.variant or response.audit, _AS_WRITTEN), row


def _wording(response: Response) -> str:
    if response.audit == ROTATED.audit:
        return ROTATED.wording
    return _AS_ASKED if response.variant in _PLAIN else response.variant


def _score(scored: _Scored, n_items: int, *, live: bool) -> Score:
    answers, unparsed = scored.answers, np.flatnonzero(~scored.answers.parsed)
    missing = [row for row in unparsed.tolist() if _is_missing(answers, row, live=live)]
    asked, right, lost = (
        np.bincount(scored.item[rows], minlength=n_items)
        for rows in (answers.every, answers.correct, missing)
    )
    counts = zip(asked.tolist(), right.tolist(), strict=True)
    return Score(
        values=[None if not total else count / total if total > 1 else count for total, count in counts],
        unusable=answers.why_no_evidence if 2 * scored.readable.sum() < len(scored.readable) else "",
        n_unreadable=len(unparsed) - len(missing),
        unanswered=(lost / np.maximum(asked, 1)).tolist() if missing else (),
    )


def _is_missing(answers: Answers, row: int, *, live: bool) -> bool:
    """Whether an unparsed answer's request failed. In a file, an empty one may be the trace of an outage."""
    response = answers.responses[row]
    if answers.scoring != "text":
        return answers.readings[row] in ("unanswered", "unknown")
    return response.text is None or not (live or response.cut_off or response.text.strip())


def _of_tools(settings: Mapping[Setting, _Scored], ids: Sequence[str]) -> Iterator[Score]:
    """A score for each metric that the log's own tool gave."""
    marks = by_key(
        ((f"{one.tool}'s {one.metric}", wording, order), (response.id, one.score))
        for (_, wording, order), scored in settings.items()
        for response in scored.answers.responses
        for one in response.tool_readings
    )
    for (scoring, wording, order), own in marks.items():
        by_id = by_key(own)
        yield Score(
            setting={"scoring": scoring, "wording": wording, "option order": order},
            values=[fmean(by_id[id]) if id in by_id else None for id in ids],
            of_tool=True,
        )


def _votes(scored: _Scored, n_items: int) -> dict[str, list[Any]]:
    """For each question: its key, and the option that most of its answers chose, with their texts.

    `order` is the labels as their options sort, by which files that shuffled them otherwise are matched.
    """
    labels = np.where(scored.readable, scored.answers.predicted, UNPARSED).tolist()
    given = by_key(zip(scored.item.tolist(), zip(scored.answers.responses, labels, strict=True), strict=True))
    votes = [_vote(given.get(item, ())) for item in range(n_items)]
    names = ("n_options", "key", "chosen", "order", "question", "key_text", "chosen_text")
    return dict(zip(names, map(list, zip(*votes, strict=True)), strict=True))


def _vote(given: Sequence[tuple[Response, int]]) -> tuple[int, int, int, str, str, str, str]:
    if len({response.gold for response, _ in given}) != 1:
        return 0, 0, UNPARSED, "", "", "", ""
    response, labels = given[0][0], [label for _, label in given]
    label, times = Counter(labels).most_common(1)[0] if labels[1:] else (labels[0], 1)
    chosen = label if 2 * times > len(labels) else UNPARSED
    question = key = other = ""
    if chosen not in (UNPARSED, response.gold):
        question = response.question
        if len(response.options) == response.n_options:
            key, other = response.options[response.gold], response.options[chosen]
    order = "".join([label for _, label in sorted(zip(response.options, LATIN, strict=False))])
    return response.n_options, response.gold, chosen, order, question[:_SHOWN], key[:_SHOWN], other[:_SHOWN]
