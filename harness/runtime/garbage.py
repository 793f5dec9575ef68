"""Sparing Python's garbage collector the search of millions of objects, for a while."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause garbage collection. Rows hold no cycles, and searching them takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """For heavy imports. What they make is aged at once, where three collections would do it in steps."""
    with collector_paused():
        yield
        with only_new_objects():
            pass


@contextmanager
def only_new_objects() -> Iterator[None]:
    """Collections pass over what exists already. A full one would stop every thread for a quarter second."""
    was_frozen = gc.get_freeze_count()
    gc.freeze()
    try:
        yield
    finally:
        if not was_frozen:
            gc.unfreeze()
