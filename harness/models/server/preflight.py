"""The first few requests of a run, which show what the server can do before the long work starts."""

from collections.abc import Mapping, Sequence

from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.data.requests import Reply, Request
from harness.models.server.client import Server
from harness.models.server.errors import NoEndpoint
from harness.models.server.pool import Key, ReplyGroups

TRIED = 8
"""The number of prompts in one mode that may go unanswered before that mode is given up."""


def spread(keys: Sequence[Key], count: int) -> list[Key]:
    """At most `count` of the keys, evenly spaced from the first."""
    count = min(count, len(keys))
    return [keys[step * len(keys) // count] for step in range(count)]


def all_replies(server: Server, requests: Mapping[Key, Request]) -> ReplyGroups[Key]:
    """Replies in groups, as they finish: first the preflight's, then the rest."""
    done: set[Key] = set()
    for group in preflight(server, requests):
        done |= group.keys()
        yield group
    yield from server.replies({key: request for key, request in requests.items() if key not in done})


def preflight(server: Server, requests: Mapping[Key, Request]) -> ReplyGroups[Key]:
    """One answer in each mode. Every request in a mode that the server lacks gets the reason instead."""
    server.require_echo(requests.values())
    lacking: list[tuple[NoEndpoint, dict[Key, Request]]] = []
    served = bool(server.answered)
    for mode, items in by_key((request.mode, (key, request)) for key, request in requests.items()).items():
        own, proven = dict(items), mode in server.answered
        way = mode, bool(items[0][1].max_tokens)
        if way not in server.lacking:
            try:
                yield _first_answer(server, own, proven=proven)
                served = True
                continue
            except NoEndpoint as error:
                if proven:
                    raise
                server.lacking[way] = error
        lacking.append((server.lacking[way], own))
    for lack, own in lacking:
        if not served:
            raise lack
        yield dict.fromkeys(own, Reply(error=lack.reason, unsupported=True))


def _first_answer(server: Server, requests: Mapping[Key, Request], *, proven: bool) -> dict[Key, Reply]:
    """Ask one prompt at a time until one is answered. The shortest is tried, as the rest may be too long."""
    keys = list(requests)
    shortest = min(keys, key=lambda key: len(requests[key].text))
    replies: dict[Key, Reply] = {}
    for key in dict.fromkeys([*spread(keys, TRIED - 1), shortest]):
        [group] = server.replies({key: requests[key]})
        replies |= group
        if replies[key].answers or proven:
            return replies
    request, reply = requests[keys[0]], replies[keys[0]]
    if reply.error:
        why = f"answered no prompt of the {len(replies)} tried. For {request.id}, {reply.error}."
    else:
        why = (
            f"gives no likelihoods, and nothing else is asked for: {reply.note}. "
            "Score its text, in another audit than official and without --likelihood-only."
        )
    if request.max_tokens or (request.chat and reply.error):
        raise InputError(f"{server.where} {why}")
    reason = reply.error or f"it is scored by likelihoods alone, and {reply.note}"
    raise NoEndpoint(f"{server.where} {why}", reason)
