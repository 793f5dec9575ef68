"""Run blocking calls a few at a time, and hand over their results as they finish."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

GROUP_SECONDS = 0.25
GRACE_SECONDS = 5.0
"""How long the calls in flight may take to finish once another has failed."""


def in_groups(
    call: Callable[[Item], Result], items: Sequence[Item], concurrency: int, stop: threading.Event
) -> Iterator[dict[int, Result]]:
    """Results by index. After an error or Ctrl-C, yields what has finished, sets `stop` and raises.

    The threads are daemons. An executor's are joined at exit, which a silent server would hold up.
    """
    waiting = deque(enumerate(items))
    finished: deque[tuple[int, Result]] = deque()
    errors: list[BaseException] = []

    def work() -> None:
        with suppress(IndexError):  # Nothing is waiting.
            while not stop.is_set():
                index, item = waiting.popleft()
                try:
                    finished.append((index, call(item)))
                except Exception as error:
                    errors.append(error)
                    stop.set()

    def group() -> Iterator[dict[int, Result]]:
        if finished:
            yield dict(finished.popleft() for _ in range(len(finished)))

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(concurrency, len(items)))]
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
    """Whether all of them ended in that time."""
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)
