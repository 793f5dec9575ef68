"""Show what the store holds, or remove some of it."""

import argparse
import shutil
from pathlib import Path

from harness.errors import InputError
from harness.files import remove_unfinished
from harness.options import add_options, given
from harness.settings import StoreOptions, configure
from harness.store.damage import TENSORS, damaged
from harness.store.shelves import Shelf, Store
from harness.text import printable, size, slug

_KEY = 8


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
    lost = {"revision": "(damaged)"}
    return [known.get(path) or Shelf(path=path, identity=lost, facts={}) for path in store.folders()]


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
    named = {
        name: [shelf for shelf in shelves if slug(name) in (shelf.path.name[:_KEY], *shelf.names)]
        for name in models
    }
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


def _tidy(store: Store) -> None:
    """A copied store may hold links, so nothing is removed that really lies elsewhere."""

    def inside(path: Path) -> bool:
        return path.resolve().is_relative_to(store.path.resolve())

    for shelf in _shelves(store):
        if inside(shelf.path):
            with shelf.locked():
                for path in filter(inside, damaged(shelf.path)):
                    path.unlink()
                    print(printable(f"Removed the damaged {path}"))
    for folder in filter(inside, store.path.glob("analyses/*")):
        remove_unfinished(folder)
        for path in folder.glob(TENSORS):
            path.unlink(missing_ok=True)


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
