"""Sparing Python's garbage collector the million objects of torch and transformers, for a while."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_collections() -> Iterator[None]:
    """For imports, which leave little garbage, and would spend a quarter of their time looking for it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        with only_new_objects():  # This ages them all at once, where three collections would do it in steps.
            if was_enabled:
                gc.enable()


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
