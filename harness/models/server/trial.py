"""The first few requests of a run, which show what the server can do before the long work starts."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import TypeVar

from harness.core.errors import InputError
from harness.data.requests import Reply, Request
from harness.models.server.client import NoEndpoint, Server
from harness.models.server.fitting import Kind, kind

Item = TypeVar("Item")
Groups = Generator[dict[int, Reply], None, None]

TRIED = 8
"""Prompts of one kind that may all come to nothing before the kind is given up."""


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count`, evenly spaced from the first."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def all_replies(server: Server, requests: Sequence[Request]) -> Groups:
    """Replies by index, in groups as they finish: first the trial's, then the rest."""
    done: set[int] = set()
    for group in trial(server, requests):
        done |= group.keys()
        yield group
    rest = [index for index in range(len(requests)) if index not in done]
    for group in server.replies([requests[index] for index in rest]):
        yield {rest[place]: reply for place, reply in group.items()}


def trial(server: Server, requests: Sequence[Request]) -> Groups:
    """One reply of each kind of request, or for a kind that the server cannot serve, the reason for all."""
    kinds: dict[Kind, list[int]] = defaultdict(list)
    for index, request in enumerate(requests):
        kinds[kind(request)].append(index)
    lacking: dict[Kind, NoEndpoint] = {}
    served = bool(server.answered)
    for one, indices in kinds.items():
        proven = one in server.answered
        try:
            yield _first_answer(server, requests, indices, proven=proven)
            served = True
        except NoEndpoint as error:
            if proven:
                raise
            lacking[one] = error
    for one, lack in lacking.items():
        if not served:
            raise lack
        left_out = Reply(text=None, logprobs=None, error=lack.reason, unsupported=True)
        yield dict.fromkeys(kinds[one], left_out)


def _first_answer(
    server: Server, requests: Sequence[Request], indices: list[int], *, proven: bool
) -> dict[int, Reply]:
    """Asks one prompt at a time until one is answered. The shortest is tried, as the rest may be too long."""
    shortest = min(indices, key=lambda index: len(requests[index].text))
    replies: dict[int, Reply] = {}
    for index in dict.fromkeys([*spread(indices, TRIED - 1), shortest]):
        [group] = server.replies([requests[index]])
        replies[index] = group[0]
        if replies[index].answers or proven:
            return replies
    request, reply = requests[indices[0]], replies[indices[0]]
    if reply.error:
        message = (
            f"{server.where} answered no prompt of the {len(replies)} tried. For {request.id}, {reply.error}."
        )
    else:
        message = (
            f"{server.where} gives no likelihoods, and nothing else is asked for: {reply.note}. "
            "Score its text, in another audit than official and without --likelihood-only."
        )
    if request.max_tokens or (request.chat and reply.error):
        raise InputError(message)
    raise NoEndpoint(message, reply.error or f"it is scored by likelihoods alone, and {reply.note}")
