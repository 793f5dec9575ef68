"""Replies to multiple-choice prompts, stored in the groups in which they were finished."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import Field, asdict, fields
from functools import cache
from pathlib import Path

from harness.core.digests import digest
from harness.data.requests import Reply, Request, Sent
from harness.store.documents import read_document, write_document
from harness.store.models import StoredModel

_FORMAT_1_FIELDS = 7


def request_key(request: Request) -> str:
    """A digest of every field but the id.

    A field that was added after format 1 counts only away from its default, so that stored keys stay.
    """
    original, later = _deciding_fields(type(request))  # type: ignore[arg-type]
    added = [(one.name, value) for one in later if (value := getattr(request, one.name)) != one.default]
    return digest([getattr(request, one.name) for one in original] + added)


@cache
def _deciding_fields(request: type[Request]) -> tuple[list[Field], list[Field]]:
    deciding = [field for field in fields(request) if field.name != "id"]
    return deciding[:_FORMAT_1_FIELDS], deciding[_FORMAT_1_FIELDS:]


def read_replies(stored: StoredModel, wanted: Set[str] | None = None) -> dict[str, Reply]:
    """Every intact reply, by its request's key. An answer outranks a refusal of the same request.

    Groups with none of the `wanted` keys are passed over, so a small run does not pay for a large store.
    """
    replies: dict[str, Reply] = {}
    for path in sorted(stored.path.glob("replies/*.json")):
        group = read_document(path) if wanted is None or _may_hold(path, wanted) else None
        if group is None or group["shelf"] != stored.path.name:
            continue
        ways = [Sent(**way | {"refused": tuple(map(tuple, way["refused"]))}) for way in group.get("sent", [])]
        for key, reply in group["replies"].items():
            if reply.get("error") and key in replies and not replies[key].unsupported:
                continue
            logprobs = reply["logprobs"] and tuple(reply["logprobs"])
            sent = None if reply.get("sent") is None else ways[reply["sent"]]
            replies[key] = Reply(**reply | {"logprobs": logprobs, "sent": sent})
    return replies


def _may_hold(path: Path, keys: Set[str]) -> bool:
    try:
        return not keys.isdisjoint(path.read_text("latin-1").split('"'))
    except OSError:
        return True  # Reading it in earnest says what is wrong.


def write_replies(stored: StoredModel, replies: Mapping[str, Reply]) -> None:
    """Store a group. Most were asked for in one way, so each holds an index into a list of the ways."""
    ways = list(dict.fromkeys(reply.sent for reply in replies.values() if reply.sent))
    rows = {
        key: asdict(reply) | {"sent": ways.index(reply.sent) if reply.sent else None}
        for key, reply in replies.items()
    }
    group = {"shelf": stored.path.name, "replies": rows, "sent": list(map(asdict, ways))}
    name = digest(sorted(key + reply.error for key, reply in replies.items()))
    write_document(stored.path / "replies" / f"{name}.json", group)


def write_reference(stored: StoredModel, request: Request, logprobs: Sequence[float]) -> None:
    """Store a request's label likelihoods by a reference forward. Replies are checked against them."""
    reference = {"text": request.text, "key": request_key(request), "logprobs": list(logprobs)}
    write_document(stored.path / "witnesses" / f"{reference['key']}.json", reference)


def read_references(stored: StoredModel, requests: Sequence[Request]) -> dict[str, list[float]]:
    """The reference likelihoods of those requests that have them, by id."""
    found = list(filter(None, map(read_document, stored.path.glob("witnesses/*.json"))))
    texts, logprobs = {one["text"] for one in found}, {one["key"]: one["logprobs"] for one in found}
    keys = {request.id: request_key(request) for request in requests if request.text in texts}
    return {name: logprobs[key] for name, key in keys.items() if key in logprobs}
