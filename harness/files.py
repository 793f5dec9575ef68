"""Writing files so that each is either whole or absent."""

import os
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from harness.errors import InputError

UNFINISHED = ".unfinished"


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(files: Mapping[Path, bytes], make_way: Callable[[], None] = lambda: None) -> None:
    """All are on disk before `make_way` is called and any takes its name, so a full disk changes nothing."""
    staged = {path: path.with_name(f".{uuid.uuid4().hex}{UNFINISHED}") for path in files}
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
        raise unwritable(path, error) from error
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror}. Free some space, or choose another folder with --store or "
        "--results, and run again: finished work is kept."
    )
