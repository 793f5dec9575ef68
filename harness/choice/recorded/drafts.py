"""What a responses file leaves unsaid, settled from all its rows: keys, option counts, orders, scales."""

import math
import sys
from collections.abc import Sequence
from itertools import starmap
from pathlib import Path

from harness.choice.labels import LATIN
from harness.choice.options import DEFAULT_PARSER, ParserName, ScoreOptions
from harness.choice.parser import read_answer
from harness.choice.recorded.excerpts import read_whole, whole
from harness.choice.recorded.numbered import first_number, label_replies
from harness.choice.recorded.rows import Fields
from harness.choice.records import Response
from harness.choice.variants import ROTATED, variant_named
from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.messages import counted, quoted, some
from harness.data.options import AnswerStyle
from harness.data.questions import keys
from harness.data.spelling import MOST_SLICES, merge_spellings

_SETTLES_NUMBERING = 20
"""Numeric keys. Were they from 0, so many would have a 0 among them 997 times in 1,000, at four options."""
_ROUNDING = 0.05
"""How far rounding may move a sum of probabilities."""
_UNLISTED = tuple(chr(0xE000 + place) for place in range(len(LATIN)))
"""Stand for options that a file does not list. They are private-use characters, so no key is their text."""


def completed(
    path: Path, places: list[str], drafts: list[Fields], options: ScoreOptions
) -> tuple[tuple[Response, ...], list[str]]:
    """The responses that one run's rows draft, and notes on what was assumed. `places` name the rows."""
    parser, notes = options.parser or DEFAULT_PARSER, []
    keys_from = _fill_keys(path, places, drafts, options.answers)
    if any(draft["cluster"] for draft in drafts):
        _check_clusters(path, places, drafts)
    if empty := _fill_responses(places, drafts):
        notes.append(
            f"There is no response in {counted(len(empty), 'row')}, which count as unparsed: {some(empty)}."
        )
    notes += _fill_logarithms(drafts)
    notes += merge_spellings([draft["extra"] for draft in drafts], most=MOST_SLICES)
    if uncounted := [draft for draft in drafts if "n_options" not in draft]:
        _fill_option_counts(uncounted, parser)
        last = LATIN[max(draft["n_options"] for draft in uncounted) - 1]
        notes.append(
            f"{len(uncounted):,} responses do not say how many options they had, so chance and label bias "
            f"take them as A to {last}. To say otherwise, add an `n_options` column or give the prompts."
        )
    notes += label_replies(path, places, drafts, keys_from)
    _fill_orders(drafts)
    for where, draft in zip(places, drafts, strict=True):
        if draft.get("error") and (text := draft["text"]) is not None:
            if isinstance(read_answer(whole(text), draft["n_options"], DEFAULT_PARSER), int):
                raise InputError(
                    f"{path}, {where}: `error` says that the prompt is unanswered, but {quoted(text)} "
                    "is an answer. Clear one of the two, or rename the column if it means something else."
                )
            draft["text"] = None
    return tuple([read_whole(Response(**draft), parser) for draft in drafts]), notes


def _fill_keys(path: Path, places: list[str], drafts: list[Fields], style: AnswerStyle | None) -> int | None:
    """Set `gold` from the keys. Where some are not labels, the column decides, as for questions.

    Where they are numbers, returns the first option's.
    """
    answers = [draft.pop("answer") for draft in drafts]
    golds: Sequence[int | str | None] = [keys.label_of(answer) for answer in answers]
    counts = [draft.get("n_options", len(LATIN)) for draft in drafts]
    if not all(starmap(_is_option, set(zip(golds, counts, strict=True)))):
        if not style and not any(draft.get("options") for draft in drafts):
            style = _numbering(answers, len({draft["id"] for draft in drafts}))
        column = [
            keys.AnswerKey(where, answer, draft.get("options") or _UNLISTED[: draft.get("n_options")])
            for where, answer, draft in zip(places, answers, drafts, strict=True)
        ]
        golds = keys.read_keys(column, style, path)
    for where, answer, gold, count, draft in zip(places, answers, golds, counts, drafts, strict=True):
        if not _is_option(gold, count):
            raise InputError(
                f"{path}, {where}: the answer is {quoted(answer)}. "
                f"Give its label, from A to {LATIN[draft.get('n_options', 4) - 1]}."
            )
        draft["gold"] = gold
    return first_number(answers, [draft["gold"] for draft in drafts])


def _numbering(answers: Sequence[str], n_questions: int) -> AnswerStyle | None:
    """`from-1` where many keys are numbers, the least of them 1. Other keys are left to `read_keys`."""
    used = {answer.strip().removesuffix(".0") for answer in answers}
    from_1 = used == {str(number + 1) for number in range(len(used))}
    return "from-1" if from_1 and len(used) > 1 and n_questions >= _SETTLES_NUMBERING else None


def _is_option(gold: int | str | None, count: int) -> bool:
    return isinstance(gold, int) and gold < count


def _check_clusters(path: Path, places: list[str], drafts: list[Fields]) -> None:
    """Refuse a question that is in two clusters, and so would count twice."""
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for where, draft in zip(places, drafts, strict=True):
        cluster, place = first.setdefault((draft["audit"], draft["id"]), (draft["cluster"], where))
        if cluster != draft["cluster"]:
            raise InputError(
                f"{path}, {where}: `cluster` is {quoted(draft['cluster'])}, but {quoted(cluster)} in "
                f"{place}, which has the same id. Give all of a question's rows one cluster."
            )


def _fill_responses(places: list[str], drafts: list[Fields]) -> list[str]:
    """Make each row without a response, and without an `error` to explain it, an unparsed answer.

    Returns their places. An audit may rightly have likelihoods and no text, or a note on why it has neither.
    """
    unwritten = [(where, draft) for where, draft in zip(places, drafts, strict=True) if draft["text"] is None]
    scored = {draft["audit"] for _, draft in unwritten if draft.get("logprobs") or draft.get("note")}
    scored -= {draft["audit"] for draft in drafts if draft["text"] is not None} if scored else set()
    empty = []
    for where, draft in unwritten:
        if draft.get("error"):
            continue
        if draft["audit"] not in scored:
            draft["text"] = ""
            empty.append(where)
        elif not (draft.get("logprobs") or draft.get("note")):
            draft["note"] = f"{where} of the file has no `logprobs`"
    return empty


def _fill_logarithms(drafts: list[Fields]) -> list[str]:
    """Take logarithms in each audit whose `logprobs` are probabilities or percentages. Returns notes."""
    scored = (d for d in drafts if d.get("logprobs") and d["extra"].get("logprobs_of") != "logits")
    notes = []
    for own in by_key((draft["audit"], draft) for draft in scored).values():
        if any(p is not None and p < 0 for draft in own for p in draft["logprobs"]):
            continue
        sums = [sum(filter(None, draft["logprobs"])) for draft in own]
        total = 100 if min(sums) >= 100 * (1 - _ROUNDING) else 1
        if not 0 < max(sums) <= total * (1 + _ROUNDING):
            continue
        for draft in own:
            draft["logprobs"] = tuple(
                None if p is None else math.log(max(p / total, sys.float_info.min)) for p in draft["logprobs"]
            )
        notes.append(
            f"`logprobs` is never negative and sums to at most {total}, so it was read as probabilities. "
            "If it holds logits, add the column `logprobs_of` with `logits`."
        )
    return list(dict.fromkeys(notes))


def _fill_option_counts(drafts: list[Fields], parser: ParserName) -> None:
    """Set `n_options`: A to D, or as far as the file's answers go, or to E if a response says E."""
    says_e = any(read_answer(whole(draft["text"] or ""), 5, parser) == 4 for draft in drafts)
    count = max(5 if says_e else 4, 1 + max(draft["gold"] for draft in drafts))
    # Rotations show their own count: the correct answer has been under every label.
    rotated = by_key((draft["id"], draft["gold"] + 1) for draft in drafts if draft["audit"] == ROTATED.audit)
    for draft in drafts:
        draft["n_options"] = max(4, *rotated[draft["id"]]) if draft["audit"] == ROTATED.audit else count


def _fill_orders(drafts: list[Fields]) -> None:
    """Set a missing `order` to the original one, unless something says that the options moved."""
    if all("order" in draft for draft in drafts):
        return
    golds: dict[tuple[str, str], int] = {}
    moved = set()
    for draft in drafts:
        question = draft["audit"], draft["id"]
        shuffled = variant_named(draft["variant"]).arrangement != "original"
        if shuffled or golds.setdefault(question, draft["gold"]) != draft["gold"]:
            moved.add(question)
    for draft in drafts:
        if (draft["audit"], draft["id"]) not in moved:
            draft.setdefault("order", tuple(range(draft["n_options"])))
