"""Asking each distinct request once, and keeping every reply as soon as it is finished."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from harness.data.requests import Reply, Request
from harness.runtime.progress import progress
from harness.store.models import StoredModel
from harness.store.replies import read_replies, request_key, write_replies

Ask = Callable[[Sequence[Request]], Generator[dict[int, Reply], None, None]]


def stored_replies(stored: StoredModel, requests: Sequence[Request]) -> list[Reply] | None:
    """The stored reply to each request, or None if any is missing."""
    keys = list(map(request_key, requests))
    known = read_replies(stored, set(keys))
    return [known[key] for key in keys] if all(key in known for key in keys) else None


def collect(
    model: str,
    requests: Sequence[Request],
    ask: Ask,
    stored: StoredModel,
    again: Callable[[Reply], bool] = lambda _: False,
) -> list[Reply]:
    """Asks for the replies that are not stored, and for the stored ones that `again` picks."""
    keys = list(map(request_key, requests))
    with stored.locked():
        known = read_replies(stored, set(keys))
        missing = {
            key: request
            for key, request in zip(keys, requests, strict=True)
            if key not in known or again(known[key])
        }
        if missing:
            asked = list(missing)
            with (
                progress(f"{model}: answering", len(asked), "prompts") as bar,
                closing(ask(list(missing.values()))) as groups,
            ):
                for group in groups:
                    replies = {asked[index]: reply for index, reply in group.items()}
                    write_replies(stored, replies)
                    known |= replies
                    bar.update(len(replies))
    return [known[key] for key in keys]
