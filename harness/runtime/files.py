"""Writing files so that each is either whole or absent."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from harness.core.errors import InputError
from harness.runtime.progress import say

Content = bytes | Iterable[bytes]
"""A file's bytes, whole or in pieces."""
Value = TypeVar("Value")
_UNFINISHED = ".unfinished"


def write_atomically(path: Path, content: bytes) -> None:
    try:
        with unfinished_in(path.parent) as temporary:
            write_flushed(temporary, content)
            temporary.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error


def write_new(path: Path, content: bytes) -> bool:
    """Write a file, unless its name is taken. Returns whether it was written."""
    if is_free := not os.path.lexists(path):
        write_atomically(path, content)
    return is_free


def write_flushed(path: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines([content] if isinstance(content, bytes) else content)
        file.flush()
        os.fsync(file.fileno())


def link_or_copy(source: Path, target: Path, *, staging: Path, link: bool = True) -> None:
    """Give `target` the content of `source`, by way of a temporary file in the folder `staging`.

    A hard link needs no room on the disk, but not every file system has them.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with unfinished_in(staging) as temporary:
        if link:
            with suppress(OSError):
                temporary.hardlink_to(source)
        if not temporary.exists():
            with source.open("rb") as file:
                write_flushed(temporary, iter(lambda: file.read(2**20), b""))
        temporary.replace(target)


def remove_folder(folder: Path) -> None:
    """Delete a folder, renaming it first so that half of it is never taken for the whole."""
    with unfinished_in(folder.parent) as temporary:
        folder.rename(temporary)


@contextmanager
def unfinished_in(folder: Path) -> Iterator[Path]:
    """An unused name for a file or a folder. Whatever still has that name at the end is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    temporary = folder / f".{uuid.uuid4().hex}{_UNFINISHED}"
    try:
        yield temporary
    finally:
        with suppress(OSError):
            _discard(temporary)


def cached_by_file(read: Callable[[Path], Value], most: int | None = None) -> Callable[[Path], Value]:
    """`read`, called again for a file only once it has been changed or replaced."""
    as_of = lru_cache(most)(lambda path, *_version: read(path))

    def cached(path: Path) -> Value:
        found = path.stat()
        return as_of(path.resolve(), found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    return cached


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written to, without making it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"{nearest} is not a folder that can be written to. Name another folder.")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Lock a folder, waiting for any other process that holds it. The lock dies with its process."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=2)
    except Timeout:
        say(f"Waiting for another run that is filling {folder}")
        lock.acquire()
    except OSError as error:
        raise unwritable(folder, error) from error
    try:
        yield
    finally:
        lock.release()


def remove_unfinished(folder: Path) -> None:
    """Delete the temporary files that a killed writer left. No other process may be writing there."""
    for path in folder.glob("." + "[0-9a-f]" * 32 + _UNFINISHED):
        _discard(path)


def _discard(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror}. Free some space, or choose another folder with --store or "
        "--results, and run again: finished work is kept."
    )
