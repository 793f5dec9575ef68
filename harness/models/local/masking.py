"""An encoder's scores for two sentences: the log-probability of the words in which they differ, masked.

Each token of those words is read with itself and the later ones masked, as in Kauf and Ivanova (2023). The
number of masks tells the model a word's length, so words of different token counts are not compared.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from harness.core.errors import InputError
from harness.data.examples import Encoding, Target
from harness.data.minimal_pairs import differing_spans
from harness.data.requests import Reply, Request
from harness.models.local.engine import Engine
from harness.models.local.readings import Input, Reading, summed
from harness.models.local.tokenization import Tokenizer

_REQUESTS_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class Task:
    """Two sentences, as tokens and as what is read of each."""

    encodings: Sequence[Encoding]
    readings: Sequence[Sequence[Reading]]
    unfit: str
    """Why the two cannot be compared, where they cannot."""


def tasks(tokenizer: Tokenizer, requests: Sequence[Request]) -> list[Task]:
    if tokenizer.raw.mask_token_id is None:
        raise InputError(
            f"The tokenizer of {tokenizer.raw.name_or_path} has no mask token to score words by."
        )
    targets = []
    for request in requests:
        if request.text or len(request.continuations) != 2:
            raise InputError(f"Prompt {request.id}: an encoder can only compare two whole sentences.")
        good, bad = (text.lstrip() for text in request.continuations)
        spans = zip((good, bad), differing_spans(good, bad), strict=True)
        targets += [Target(prompt=text, start=start, end=end, id=request.id) for text, (start, end) in spans]
    encodings = tokenizer.encodings(targets)
    return [
        _task(tokenizer, targets[at : at + 2], encodings[at : at + 2]) for at in range(0, len(targets), 2)
    ]


def _task(tokenizer: Tokenizer, targets: Sequence[Target], encodings: Sequence[Encoding]) -> Task:
    readings = []
    for target, encoding in zip(targets, encodings, strict=True):
        word, ids, own = encoding.overlapping(target), encoding.ids, []
        for step, position in enumerate(word):
            masked = (tokenizer.raw.mask_token_id if at in word[step:] else one for at, one in enumerate(ids))
            own.append(Reading(Input(tuple(masked)), position, ids[position]))
        readings.append(own)
    good, bad = readings
    if encodings[0].ids == encodings[1].ids:
        unfit = "the tokenizer reads the two sentences alike"
    elif any(one.token == tokenizer.raw.unk_token_id for one in (*good, *bad)):
        unfit = "a differing word has an unknown token"
    elif not (good and bad) or good[0].input != bad[0].input:
        unfit = "the differing words have different numbers of tokens"
    else:
        unfit = ""
    return Task(encodings, readings, unfit)


def score(engine: Engine, asked: Sequence[Task]) -> Generator[dict[int, Reply], None, None]:
    """Replies by index, a group at a time. One that has no likelihoods says why."""
    headless = "" if engine.has_head else "the checkpoint was saved without a masked-LM head"
    reasons = {index: headless or task.unfit for index, task in enumerate(asked)}
    if unscored := {index: Reply(note=reason) for index, reason in reasons.items() if reason}:
        yield unscored
    order = sorted(
        reasons.keys() - unscored.keys(), key=lambda index: (len(asked[index].encodings[0].ids), index)
    )
    for start in range(0, len(order), _REQUESTS_AT_ONCE):
        group = order[start : start + _REQUESTS_AT_ONCE]
        sums = iter(summed(engine, [text for index in group for text in asked[index].readings]))
        yield {index: Reply(logprobs=(next(sums), next(sums))) for index in group}
