"""The measurement record of a served model, worked out from the replies that were scored."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from harness.data.messages import counted
from harness.data.requests import Reply, Request, Sent
from harness.models.server.formats import is_same_model
from harness.models.server.parameters import PENALTIES, TOP, thinking_switches


def describe(requests: Sequence[Request], replies: Sequence[Reply]) -> dict[str, Any]:
    asked = [(request, reply.sent) for request, reply in zip(requests, replies, strict=True) if reply.sent]
    ways = Counter(sent for _, sent in asked)
    refused = {name: reason for sent in ways for name, reason in sent.refused}
    temperatures = {sent.temperature for sent in ways} or {0}
    temperature = None if None in temperatures else max(filter(None, temperatures), default=0)
    bodies = Counter((sent.endpoint, sent.parameters) for _, sent in asked)

    def taken(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if name not in refused}

    as_run = _as_run(asked) | ({} if temperature == 0 else {"greedy": False})
    return {
        "decoding": {"temperature": temperature, **taken(PENALTIES)},
        "top_logprobs": max((sent.top_logprobs for sent in ways), default=TOP),
        "thinking_off": taken(thinking_switches(False)),
        "thinking_on": taken(thinking_switches(True)),
        "refused_parameters": sorted(refused),
        "answered_as": sorted({sent.answered_as for sent in ways} - {""}),
        "replies_by_model": _by_model(ways),
        "sent": [
            {"endpoint": endpoint, "parameters": json.loads(parameters), "replies": count}
            for (endpoint, parameters), count in sorted(bodies.items())
        ],
        "as_run": as_run,
        "notes": [*_notes(asked, refused), *_unrecorded(replies)],
    }


def _by_model(ways: Counter[Sent]) -> dict[str, int]:
    """The number of replies from each model that the server named."""
    counts = Counter[str]()
    for sent in sorted(ways, key=lambda sent: (len(sent.answered_as), sent.answered_as)):
        if name := sent.answered_as:
            counts[next((seen for seen in counts if is_same_model(seen, name)), name)] += ways[sent]
    return dict(counts.most_common())


def _as_run(asked: Sequence[tuple[Request, Sent]]) -> dict[str, Any]:
    """The options that the server or the model did not keep to."""
    limits = [sent.max_tokens for request, sent in asked if 0 < request.max_tokens < sent.max_tokens]
    return ({"max_tokens": max(limits)} if limits else {}) | ({"thinking": True} if _unbidden(asked) else {})


def _unbidden(asked: Sequence[tuple[Request, Sent]]) -> list[Sent]:
    return [sent for request, sent in asked if sent.thought and not request.thinking]


def _notes(asked: Sequence[tuple[Request, Sent]], refused: dict[str, str]) -> Iterator[str]:
    for name in ("logprobs", "max_tokens", "temperature"):
        changes = {_change(name, sent) for _, sent in asked if name in dict(sent.refused)}
        if changes:
            yield f"The server refused {name} as sent ({refused[name]!r}), so {' or '.join(sorted(changes))}."
    if thought := _unbidden(asked):
        limit = counted(max(sent.max_tokens for sent in thought), "token")
        yield (
            f"The model thought before {counted(len(thought), 'answer')}, though thinking was switched off. "
            f"Those had up to {limit}, and have no likelihoods."
        )


def _change(name: str, sent: Sent) -> str:
    if name == "max_tokens":
        return f"the limit was {counted(sent.max_tokens, 'token')}"
    if name == "logprobs":
        return (
            f"the {sent.top_logprobs} likeliest tokens were read" if sent.top_logprobs else "none were read"
        )
    temperature = "its own temperature" if sent.temperature is None else f"temperature {sent.temperature}"
    return f"answers were sampled at {temperature}, and another run may give others"


def _unrecorded(replies: Sequence[Reply]) -> Iterator[str]:
    if count := sum(not (reply.sent or reply.error) for reply in replies):
        yield f"An earlier Miqyas stored {counted(count, 'answer')}, without the parameters that were sent."
