"""Writing files so that each is either whole or absent."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.errors import InputError
from harness.progress import say

_UNFINISHED = ".unfinished"


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(files: Mapping[Path, bytes], make_way: Callable[[], None] = lambda: None) -> None:
    """All are on disk before `make_way` is called and any takes its name, so a full disk changes nothing."""
    staged = {path: path.with_name(f".{uuid.uuid4().hex}{_UNFINISHED}") for path in files}
    try:
        for path, temporary in staged.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("wb") as file:
                file.write(files[path])
                file.flush()
                os.fsync(file.fileno())
        make_way()
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Waits for any other process that is writing there. The lock dies with its process."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=2)
    except Timeout:
        say(f"Waiting for another run that is filling {folder}")
        lock.acquire()
    except OSError as error:
        raise _unwritable(folder, error) from error
    try:
        yield
    finally:
        lock.release()


def remove_unfinished(folder: Path) -> None:
    """What a killed writer left. No other process may be writing there."""
    for path in folder.glob("." + "[0-9a-f]" * 32 + _UNFINISHED):
        path.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror}. Free some space, or choose another folder with --store or "
        "--results, and run again: finished work is kept."
    )
