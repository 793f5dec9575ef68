"""The files that a folder or a glob names."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from harness.core.errors import InputError
from harness.data import limits

DATA_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"),
    *(".parquet", ".arrow", ".xlsx", ".xlsm", ".conllu"),
)
_FILES = limits.Limit(5_000, "files", "Name a smaller folder, or a glob.")
_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog|requirements)(\.txt)?"
    r"|(dataset_infos?|dataset_dict|state|metadata)\.json|.*\.(md|py|sh|ya?ml|toml|lst|lock)",
    re.IGNORECASE,
)


def is_many(path: str | Path) -> bool:
    """Whether it is a folder or a glob. A file whose own name has `*`, `?` or `[` is a file."""
    path = Path(path).expanduser()
    return path.is_dir() or (not path.exists() and glob.has_magic(str(path)))


def files_of(path: str | Path, suffixes: Collection[str] = DATA_SUFFIXES) -> list[Path]:
    """A file itself, or the data files of a folder, at any depth, or of a glob, sorted by name."""
    if not is_many(path):
        return [Path(path).expanduser()]
    if not (found := [file for file in contents(path) if file.suffix.lower() in suffixes]):
        raise InputError(f"{path}: no file there ends in {', '.join(suffixes)}. Check the path.")
    return found


def contents(path: str | Path) -> list[Path]:
    """Every file of a folder or glob, but for hidden ones, editors' locks, READMEs, licences and scripts."""
    path = Path(path).expanduser()
    fixed = fixed_part(path)
    files: set[Path] = set()
    for match in [path] if fixed == path else fixed.glob(str(path.relative_to(fixed))):
        for file in _walk(match) if match.is_dir() else [match]:
            if not (
                any(map(_is_hidden, file.relative_to(fixed).parts)) or _ABOUT_THE_DATA.fullmatch(file.name)
            ):
                files.add(file)
                _FILES.check(len(files), path)
    return sorted(files, key=lambda file: file.parts)


def fixed_part(path: Path) -> Path:
    """The folder itself, or the deepest folder of a glob that has no wildcard."""
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _walk(folder: Path) -> Iterator[Path]:
    for place, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not (_is_hidden(name) or _leads_back(Path(place, name)))]
        yield from (Path(place, name) for name in names)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))


def _is_hidden(name: str) -> bool:
    return name != ".." and name.startswith((".", "~$", "__"))
