"""A data set's files on this machine: the user's own, a copy under MIQYAS_DATA, or a verified download."""

import os
from functools import partial
from pathlib import Path

from harness.core.digests import file_digest
from harness.core.errors import InputError
from harness.core.text import slug
from harness.data.files.folders import files_of, is_many
from harness.data.files.hub import hub_download, hub_parts
from harness.data.files.splits import Part, Parts, parts_in
from harness.data.options import DataEntry, HubFile
from harness.paths import cache_folder


def locate(entry: DataEntry, *, offline: bool = False) -> list[Path]:
    """Verified local files, in the entry's order. Each path ends with the name that the entry gives it."""
    if entry.path:
        return files_of(entry.path)
    if entry.hf:
        parts = hub_parts(entry.hf, offline=offline)
        return [part.locate() for part in parts.of(parts.testable[0])]
    if entry.hub:
        return [_hub_file(entry, entry.hub, offline)]
    return [_pinned(entry, name, checksum, offline) for name, checksum in entry.files.items()]


def parts_of(entry: DataEntry, *, offline: bool = False) -> Parts:
    """An entry's files, each with its subset and split."""
    if entry.path and is_many(entry.path):
        return parts_in(entry.path)
    if entry.hf:
        return hub_parts(entry.hf, offline=offline)
    if len(entry.files) > 1:
        raise InputError(f"{entry.id}: words and questions come from one file. Give each file its own entry.")
    (path,) = locate(entry, offline=offline)
    parts = [Part(locate=lambda: path)]
    if entry.hub and entry.hub.examples:
        shown = entry.hub.model_copy(update={"file": entry.hub.examples})
        parts.append(Part(locate=partial(_hub_file, entry, shown, offline), split="dev"))
    return Parts(source=str(path), parts=parts, revision=entry.hub.revision if entry.hub else "")


def _hub_file(entry: DataEntry, hub: HubFile, offline: bool) -> Path:
    try:
        path = _local_copy(entry, hub.file) or hub_download(hub.repo, hub.file, hub.revision, offline=offline)
    except Exception as error:  # The client lets its transport's errors through, and they share no base.
        source = f"{hub.file} of the Hugging Face data set {hub.repo} at revision {hub.revision}"
        raise _failed(entry, source, hub.file, error) from None
    if not path:
        raise _absent(entry, hub.file)
    return path


def _local_copy(entry: DataEntry, name: str) -> Path | None:
    folder = os.environ.get("MIQYAS_DATA")
    return path if folder and (path := Path(folder, slug(entry.id), name)).is_file() else None


def _pinned(entry: DataEntry, name: str, checksum: str, offline: bool) -> Path:
    if path := _local_copy(entry, name):
        if (found := file_digest(path)) != checksum:
            raise InputError(
                f"{path}: its SHA-256 is {found}, but {entry.id} is pinned to {checksum}. "
                "Replace it with the original, or delete it to have it downloaded."
            )
        return path
    path = cache_folder("data") / checksum[:16] / name
    if not (path.is_file() and file_digest(path) == checksum):
        if offline:
            raise _absent(entry, name)
        import pooch
        from filelock import FileLock

        url = f"{str(entry.url).rstrip('/')}/{name}"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                pooch.retrieve(url, f"sha256:{checksum}", fname=path.name, path=path.parent)
        except (OSError, ValueError) as error:
            raise _failed(entry, url, name, error) from None
    return path


def _absent(entry: DataEntry, name: str) -> InputError:
    return InputError(
        f"{entry.id} is not on this machine, and --stored-only downloads nothing. "
        f"Run `miqyas data check {entry.id}` once, or {_by_hand(entry, name)}"
    )


def _by_hand(entry: DataEntry, name: str) -> str:
    return f"fetch it elsewhere, save it as FOLDER/{slug(entry.id)}/{name} and set MIQYAS_DATA=FOLDER."


def _failed(entry: DataEntry, source: str, name: str, error: Exception) -> InputError:
    reason = str(error).strip().partition("\n")[0][:200]
    return InputError(
        f"{entry.id}: could not download {source} ({type(error).__name__}: {reason}). Try again when online, "
        f"or {_by_hand(entry, name)}"
    )
