"""Keeping models in memory between calls, for a caller that asks in rounds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_unloaders: ContextVar[list[Callable[[], None]] | None] = ContextVar("unloaders", default=None)


@contextmanager
def kept_loaded() -> Iterator[None]:
    """Within this, a model's weights stay loaded after its work, as long as memory has room for others."""
    outer = _unloaders.set([])
    try:
        yield
    finally:
        unload_all()
        _unloaders.reset(outer)


def keep(unload: Callable[[], None]) -> bool:
    """Whether a model may stay loaded. If so, `unload` is called when it no longer may."""
    if (unloaders := _unloaders.get()) is not None:
        unloaders.append(unload)
    return unloaders is not None


def unload_all() -> None:
    unloaders = _unloaders.get()
    while unloaders:
        unloaders.pop()()
