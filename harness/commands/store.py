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
from harness.store.models import TENSORS, Store, StoredModel, damaged

_KEY = 8
_LOST = {"revision": "(damaged)"}
_WEIGHTS = ("revision", "base", "url", "source")
"""The keys of an identity that make one model, whatever its dtype, device or libraries."""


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

    store = Store(configure(given(StoreOptions, args), Path.cwd())[0].store)
    if args.action == "prune":
        before = _bytes(store.path)
        if args.models:
            _remove(store, args.models)
        else:
            _tidy(store)
        print(f"Freed {size(max(0, before - _bytes(store.path)))}.")
    header = ["key", "model", "revision", "dtype", "device", "bundles", "replies", "size"]
    title = printable(f"{store.path}: {size(_bytes(store.path))}")
    print(grid(title, header, [_row(stored) for stored in _stored_models(store)]))
    return 0


def _stored_models(store: Store) -> list[StoredModel]:
    """Every stored model, even those whose identity is lost: they still take up room."""
    known = {stored.path: stored for stored in store.models()}
    return [known.get(path) or StoredModel(path=path, identity=_LOST, facts={}) for path in store.folders()]


def _row(stored: StoredModel) -> list[object]:
    from harness.store.replies import read_replies

    identity = [(stored.identity.get(key) or "")[:12] for key in ("revision", "dtype", "device")]
    bundles = len(list(stored.path.glob("bundles/*.json")))
    return [
        stored.path.name[:_KEY],
        ", ".join(stored.names),
        *identity,
        bundles,
        len(read_replies(stored)),
        size(_bytes(stored.path)),
    ]


def _remove(store: Store, names: list[str]) -> None:
    models = _stored_models(store)
    named = {name: _named(name, models) for name in names}
    if unknown := [name for name, found in named.items() if not found]:
        raise InputError(
            f"{store.path} holds no {', '.join(unknown)}, so nothing was removed. `miqyas store` lists it."
        )
    for stored in {one.path: one for found in named.values() for one in found}.values():
        if stored.path.is_symlink():
            stored.path.unlink()
        else:
            with stored.locked():
                shutil.rmtree(stored.path)


def _named(name: str, models: list[StoredModel]) -> list[StoredModel]:
    """The stored model with that key, or all those of the one model with that name."""
    keyed = [stored for stored in models if stored.path.name[:_KEY] == name.lower()]
    found = keyed or [stored for stored in models if slug(name) in stored.names]
    weights = {digest([stored.identity.get(key) for key in _WEIGHTS]) for stored in found}
    origins = [{source.absolute for source in stored.sources} for stored in found]
    if len(weights) > 1 and not set.intersection(*origins):
        raise InputError(
            f"{name} is the name of {len(weights)} models, so nothing was removed. Which do you mean? "
            f"Name it by its key: {'; '.join(map(_described, found))}."
        )
    return found


def _described(stored: StoredModel) -> str:
    origin = stored.identity.get("url") or ", ".join(source.given for source in stored.sources)
    revision = f"revision {(stored.identity.get('revision') or 'unknown')[:12]}"
    return f"{stored.path.name[:_KEY]} ({', '.join(filter(None, [origin, revision]))})"


def _tidy(store: Store) -> None:
    """Remove damaged files and cached analyses, but none that a link shows to lie outside the store."""

    def inside(path: Path) -> bool:
        return path.resolve().is_relative_to(store.path.resolve())

    for stored in _stored_models(store):
        paid_for = stored.identity is _LOST or stored.identity.get("backend") == "server"
        if inside(stored.path):
            with stored.locked():
                for path in filter(inside, damaged(stored.path)):
                    if path.parent.name == "replies" and paid_for:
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
