"""Show what the store holds, or remove some of it."""

import argparse
import shutil
from pathlib import Path

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.options import add_options, given
from harness.core.text import printable, size, slug
from harness.runtime.files import remove_unfinished
from harness.runtime.settings import StoreOptions, configure
from harness.store.damage import TENSORS, damaged
from harness.store.shelves import Shelf, Store

_KEY = 8
_LOST = {"revision": "(damaged)"}
_WEIGHTS = ("revision", "base", "url", "source")
"""Shelves that agree in these hold one model, whatever their dtype, device or libraries."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "prune"), default="list")
    parser.add_argument(
        "models",
        nargs="*",
        help="Names or keys to prune. With none, only cached analyses and damaged files go.",
    )
    add_options(StoreOptions, parser.add_argument)


def run(args: argparse.Namespace) -> int:
    from harness.report.grids import grid

    store = Store(configure(given(StoreOptions, args), Path.cwd())[0].store.expanduser())
    if args.action == "prune":
        before = _bytes(store.path)
        if args.models:
            _remove(store, args.models)
        else:
            _tidy(store)
        print(f"Freed {size(max(0, before - _bytes(store.path)))}.")
    header = ["key", "model", "revision", "dtype", "device", "bundles", "replies", "size"]
    title = printable(f"{store.path}: {size(_bytes(store.path))}")
    print(grid(title, header, [_row(shelf) for shelf in _shelves(store)]))
    return 0


def _shelves(store: Store) -> list[Shelf]:
    """Those too whose identity is lost: they still take up room."""
    known = {shelf.path: shelf for shelf in store.shelves()}
    return [known.get(path) or Shelf(path=path, identity=_LOST, facts={}) for path in store.folders()]


def _row(shelf: Shelf) -> list[object]:
    from harness.store.replies import read_replies

    identity = [(shelf.identity.get(key) or "")[:12] for key in ("revision", "dtype", "device")]
    bundles = len(list(shelf.path.glob("bundles/*.json")))
    return [
        shelf.path.name[:_KEY],
        ", ".join(shelf.names),
        *identity,
        bundles,
        len(read_replies(shelf)),
        size(_bytes(shelf.path)),
    ]


def _remove(store: Store, models: list[str]) -> None:
    shelves = _shelves(store)
    named = {name: _named(name, shelves) for name in models}
    if unknown := [name for name, found in named.items() if not found]:
        raise InputError(
            f"{store.path} holds no {', '.join(unknown)}, so nothing was removed. `miqyas store` lists it."
        )
    for shelf in shelves:
        if not any(shelf in found for found in named.values()):
            continue
        if shelf.path.is_symlink():
            shelf.path.unlink()
        else:
            with shelf.locked():
                shutil.rmtree(shelf.path)


def _named(name: str, shelves: list[Shelf]) -> list[Shelf]:
    """The shelf with that key, or all those of the one model with that name."""
    keyed = [shelf for shelf in shelves if shelf.path.name[:_KEY] == name.lower()]
    found = keyed or [shelf for shelf in shelves if slug(name) in shelf.names]
    weights = {digest([shelf.identity.get(key) for key in _WEIGHTS]) for shelf in found}
    origins = [{source.absolute for source in shelf.sources} for shelf in found]
    if len(weights) > 1 and not set.intersection(*origins):
        raise InputError(
            f"{name} is the name of {len(weights)} models, so nothing was removed. Which do you mean? "
            f"Name it by its key: {'; '.join(map(_described, found))}."
        )
    return found


def _described(shelf: Shelf) -> str:
    origin = shelf.identity.get("url") or ", ".join(source.given for source in shelf.sources)
    revision = f"revision {(shelf.identity.get('revision') or 'unknown')[:12]}"
    return f"{shelf.path.name[:_KEY]} ({', '.join(filter(None, [origin, revision]))})"


def _may_be_paid_for(shelf: Shelf) -> bool:
    return shelf.identity is _LOST or shelf.identity.get("backend") == "server"


def _tidy(store: Store) -> None:
    """A copied store may hold links, so nothing is removed that really lies elsewhere."""

    def inside(path: Path) -> bool:
        return path.resolve().is_relative_to(store.path.resolve())

    for shelf in _shelves(store):
        if inside(shelf.path):
            with shelf.locked():
                for path in filter(inside, damaged(shelf.path)):
                    if path.parent.name == "replies" and _may_be_paid_for(shelf):
                        print(printable(f"Kept the damaged {path}: it may hold answers that were paid for."))
                    else:
                        path.unlink()
                        print(printable(f"Removed the damaged {path}"))
    for folder in filter(inside, store.path.glob("analyses/*")):
        remove_unfinished(folder)
        for path in folder.glob(TENSORS):
            path.unlink(missing_ok=True)


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
