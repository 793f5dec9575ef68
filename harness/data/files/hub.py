"""Data sets on the Hugging Face hub, or in a folder laid out as one.

`datasets` says which files make each configuration and split, and runs no code of the data set's. The files
are then read as a user's are, since its CSV and JSON loaders would turn the options `None` and `007` into
a null and 7. What it said is kept, so that a later run needs no network.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from io import BytesIO
from pathlib import Path

from pydantic import ValidationError

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.options import Strict
from harness.data.files.folders import DATA_SUFFIXES
from harness.data.files.splits import Part, Parts
from harness.data.messages import counted, some
from harness.data.options import HubData
from harness.paths import cache_folder
from harness.runtime.files import write_atomically

_WHOLE = ("default", "all")
"""Configurations that are no subset."""


class _File(Strict):
    config: str
    split: str
    name: str
    """Its path in the repository. Empty for a split in a format that only `datasets` reads."""


class _Listing(Strict):
    commit: str | None
    files: tuple[_File, ...]


def hub_parts(hub: HubData, *, offline: bool = False) -> Parts:
    folder = _local_copy(hub)
    listing = _list(hub, str(folder), None) if folder else _remembered(hub, offline)
    parts = [
        Part(
            locate=partial(_fetch, hub, folder, listing.commit, file, offline),
            name=file.name or f"{file.config}/{file.split}",
            subset="" if file.config.lower() in _WHOLE else file.config,
            split=file.split,
        )
        for file in listing.files
    ]
    configs = list(dict.fromkeys(file.config for file in listing.files))
    origin = (
        f"the folder {folder.name}, whose commit is not known"
        if folder
        else f"{hub.repo} at {listing.commit}"
    )
    note = f"From {origin}: {counted(len(configs), 'configuration')} ({some(configs, 3)})."
    return Parts(
        source=f"hf:{hub.repo}", parts=parts, split=hub.split, revision=listing.commit or "", origin=(note,)
    )


def _local_copy(hub: HubData) -> Path | None:
    """The folder that is named in place of a repository, or the repository's copy under MIQYAS_DATA."""
    places = [Path(hub.repo).expanduser(), Path(os.environ.get("MIQYAS_DATA") or "", hub.repo)]
    return next((place.resolve() for place in places if place.is_dir()), None)


def _remembered(hub: HubData, offline: bool) -> _Listing:
    """The files at the commit that this name stood for when this machine first read it."""
    path = cache_folder("data") / "hub" / f"{digest([hub.repo, hub.revision, hub.configs])[:24]}.json"
    with suppress(OSError, ValidationError):
        return _Listing.model_validate_json(path.read_bytes())
    if offline:
        raise _absent(hub)
    from huggingface_hub import dataset_info

    with _explained(hub):
        commit = dataset_info(hub.repo, revision=hub.revision or None).sha
    listing = _list(hub, hub.repo, commit)
    write_atomically(path, listing.model_dump_json().encode())
    return listing


def _list(hub: HubData, place: str, commit: str | None) -> _Listing:
    import datasets

    root, files = f"hf://datasets/{place}@{commit}/" if commit else f"{Path(place).as_posix()}/", []
    with _explained(hub):
        names = datasets.get_dataset_config_names(place, revision=commit)
        default = None if hub.configs else datasets.get_dataset_default_config_name(place, revision=commit)
        configs = _chosen(hub, names, default)
        first = datasets.load_dataset_builder(place, configs[0], revision=commit)
        for config in configs:  # Loading each would fetch and parse the card again.
            builder = type(first)(
                config_name=config, base_path=first.base_path, dataset_name=first.dataset_name
            )
            for split, paths in builder.config.data_files.items():
                plain = all(p.startswith(root) and Path(p).suffix.lower() in DATA_SUFFIXES for p in paths)
                own = [path.removeprefix(root) for path in paths] if plain else [""]
                files += [_File(config=config, split=str(split), name=name) for name in own]
    return _Listing(commit=commit, files=tuple(files))


def _chosen(hub: HubData, names: list[str], default: str | None) -> list[str]:
    """The configurations that were named, or else the default. A wildcard passes over `all`."""
    if not hub.configs and (whole := default or next((n for n in names if n.lower() in _WHOLE), None)):
        return [whole]
    subsets = [name for name in names if name.lower() not in _WHOLE] or names
    found = {
        wanted: [wanted] if wanted in names else [name for name in subsets if fnmatchcase(name, wanted)]
        for wanted in hub.configs
    }
    if not (found and all(found.values())):
        missing = next(
            (f"none is {wanted!r}" for wanted, own in found.items() if not own), "none is the default"
        )
        raise InputError(
            f"hf:{hub.repo} has the configurations {some(names, 20)}, and {missing}. Name one, as in "
            f"--data='hf:{hub.repo}:{names[0]}'; several, with commas; or all, with --data='hf:{hub.repo}:*'."
        )
    return list(dict.fromkeys(name for own in found.values() for name in own))


def _fetch(hub: HubData, folder: Path | None, commit: str | None, file: _File, offline: bool) -> Path:
    if not file.name:
        return _converted(hub, folder, commit, file, offline)
    if folder:
        return folder / file.name
    with _explained(hub):
        path = hub_download(hub.repo, file.name, commit, offline=offline)
    if not path:
        raise _absent(hub)
    return path


def hub_download(repo: str, name: str, commit: str | None, *, offline: bool) -> Path | None:
    """One file of a hub data set, from the hub's cache or else downloaded. None if absent and `offline`."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(held := try_to_load_from_cache(repo, name, repo_type="dataset", revision=commit), str):
        return Path(held)
    return None if offline else Path(hf_hub_download(repo, name, repo_type="dataset", revision=commit))


def _converted(hub: HubData, folder: Path | None, commit: str | None, file: _File, offline: bool) -> Path:
    """A split that `datasets` unpacks, saved as Parquet. A folder's is made afresh, as it can change."""
    place = str(folder or hub.repo)
    path = cache_folder("data") / "hub" / f"{digest([place, commit, file.config, file.split])[:24]}.parquet"
    if folder or not path.is_file():
        if offline and not folder:
            raise _absent(hub)
        import datasets

        with _explained(hub):
            split = datasets.load_dataset(place, file.config, split=file.split, revision=commit)
            split.to_parquet(content := BytesIO())
        write_atomically(path, content.getvalue())
    return path


@contextmanager
def _explained(hub: HubData) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The clients let their transport's errors through, and those share no base.
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"hf:{hub.repo}: could not be read ({type(error).__name__}: {reason}). A data set that needs its "
            f"own script is never run. Check the name, try again when online, or {_by_hand(hub)}"
        ) from None


def _absent(hub: HubData) -> InputError:
    return InputError(
        f"hf:{hub.repo} is not on this machine, and --stored-only downloads nothing. "
        f"Run `miqyas data check` on it once, or {_by_hand(hub)}"
    )


def _by_hand(hub: HubData) -> str:
    revision = f" --revision {hub.revision}" if hub.revision else ""
    return (
        f"fetch it elsewhere with `hf download {hub.repo} --repo-type dataset{revision} "
        f"--local-dir FOLDER/{hub.repo}` and set MIQYAS_DATA=FOLDER."
    )
