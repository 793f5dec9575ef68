"""Asking each distinct request once, and keeping every reply as soon as it is finished."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext

from harness.data.requests import Reply, Request
from harness.progress import progress
from harness.store.replies import read_replies, request_key, write_replies
from harness.store.shelves import Shelf

Ask = Callable[[Sequence[Request]], Generator[dict[int, Reply], None, None]]


def stored_replies(shelf: Shelf, requests: Sequence[Request]) -> list[Reply] | None:
    """None unless every one is there."""
    known, keys = read_replies(shelf), list(map(request_key, requests))
    return [known[key] for key in keys] if all(key in known for key in keys) else None


def collect(model: str, requests: Sequence[Request], ask: Ask, shelf: Shelf | None) -> list[Reply]:
    keys = list(map(request_key, requests))
    with shelf.locked() if shelf else nullcontext():
        known = read_replies(shelf) if shelf else {}
        missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in known}
        if missing:
            asked = list(missing)
            with (
                progress(f"{model}: answering", len(asked), "prompts") as bar,
                closing(ask(list(missing.values()))) as groups,
            ):
                for group in groups:
                    replies = {asked[index]: reply for index, reply in group.items()}
                    if shelf:
                        write_replies(shelf, replies)
                    known |= replies
                    bar.update(len(replies))
    return [known[key] for key in keys]
