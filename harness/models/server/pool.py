"""A pool of threads that asks a few requests at a time, and hands over replies as they finish."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from harness.data.requests import Reply, Request

Key = TypeVar("Key")
ReplyGroups = Generator[dict[Key, Reply], None, None]

GROUP_SECONDS = 0.25
GRACE_SECONDS = 5.0
"""How long the calls in flight may take to finish once another has failed."""


def in_groups(
    ask: Callable[[Request], Reply], requests: Mapping[Key, Request], concurrency: int, stop: threading.Event
) -> ReplyGroups[Key]:
    """Replies by key. After an error or Ctrl-C, yields what has finished, sets `stop` and raises.

    The threads are daemons. An executor's are joined at exit, which a silent server would hold up.
    """
    waiting = deque(requests.items())
    finished: deque[tuple[Key, Reply]] = deque()
    errors: list[BaseException] = []

    def work() -> None:
        with suppress(IndexError):  # Nothing is waiting.
            while not stop.is_set():
                key, request = waiting.popleft()
                try:
                    finished.append((key, ask(request)))
                except Exception as error:
                    errors.append(error)
                    stop.set()

    def group() -> ReplyGroups[Key]:
        if finished:
            yield dict(finished.popleft() for _ in range(len(finished)))

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(concurrency, len(requests)))]
    try:
        for thread in threads:
            thread.start()
        while not errors and not _join(threads, GROUP_SECONDS):
            yield from group()
        _join(threads, GRACE_SECONDS)
    except KeyboardInterrupt as interrupt:
        errors.insert(0, interrupt)
    finally:
        stop.set()
    yield from group()
    if errors:
        raise errors[0]


def _join(threads: Sequence[threading.Thread], seconds: float) -> bool:
    """Wait for the threads, and say whether all ended in that time."""
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)
