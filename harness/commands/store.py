"""Show what the store holds, or remove some of it."""

import argparse
import shutil
from pathlib import Path

from harness.errors import InputError
from harness.options import add_options, given
from harness.settings import StoreOptions, configure
from harness.store.shelves import Shelf, Store
from harness.text import size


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
        _prune(store, args.models)
        print(f"Freed {size(before - _bytes(store.path))}.")
    header = ["key", "model", "revision", "dtype", "device", "bundles", "replies", "size"]
    print(
        grid(f"{store.path}: {size(_bytes(store.path))}", header, [_row(shelf) for shelf in store.shelves()])
    )
    return 0


def _row(shelf: Shelf) -> list[object]:
    from harness.store.replies import read_replies

    identity = [(shelf.identity.get(key) or "")[:12] for key in ("revision", "dtype", "device")]
    bundles = len(list(shelf.path.glob("bundles/*.json")))
    return [
        shelf.path.name[:8],
        ", ".join(shelf.names),
        *identity,
        bundles,
        len(read_replies(shelf)),
        size(_bytes(shelf.path)),
    ]


def _prune(store: Store, models: list[str]) -> None:
    from harness.digests import file_digest

    shelves = store.shelves()
    named = {
        name: [shelf for shelf in shelves if name in (shelf.path.name[:8], *shelf.names)] for name in models
    }
    if unknown := [name for name, found in named.items() if not found]:
        raise InputError(
            f"{store.path} holds no {', '.join(unknown)}, so nothing was removed. `miqyas store` lists it."
        )
    for shelf in shelves:
        with shelf.locked():
            if any(shelf in found for found in named.values()):
                shutil.rmtree(shelf.path)
            elif not models:
                for path in shelf.path.glob("states/*.safetensors"):
                    if file_digest(path) != path.stem:
                        path.unlink()
    if not models:
        for path in store.path.glob("analyses/*/*.safetensors"):
            path.unlink()


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
