"""Which stored model may stand in, under --stored-only, for one whose files are not here."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import InputError, NotStored
from harness.core.text import slug
from harness.models.options import ModelEntry
from harness.store.shelves import Shelf, Source


def stand_ins(entry: ModelEntry, shelves: Sequence[Shelf]) -> list[Shelf]:
    """A bare name finds what was called so. A path or hub name finds only what was read from there."""
    shelves = [shelf for shelf in shelves if shelf.identity["revision"].startswith(entry.revision or "")]
    names = {entry.id, slug(Path(entry.source).name)}
    found = named = [shelf for shelf in shelves if names & set(shelf.names)]
    if not _is_bare(entry.source):
        asked = Source.of(entry.source)
        read_there = {_weights(shelf) for shelf in shelves if any(map(asked.is_same, shelf.sources))}
        placed = {_weights(shelf) for shelf in shelves if shelf.sources}
        # The first release kept no paths, so its shelves are known only by name.
        found = [shelf for shelf in shelves if _weights(shelf) in read_there] or [
            shelf for shelf in named if _weights(shelf) not in placed
        ]
    if named and not found:
        others = ", ".join(sorted({source.absolute for shelf in named for source in shelf.sources}))
        raise NotStored(
            f"--stored-only: the store holds nothing that was read from {entry.source}, only a model of that "
            f"last name from {others}. Check the path. If you mean that one, name it: "
            f"{_choices(entry, named)}."
        )
    if len(set(map(_weights, found))) > 1:
        raise InputError(
            f"The store holds several models called {entry.id}. Choose one: {_choices(entry, found)}."
        )
    return found


def description(entry: ModelEntry, shelf: Shelf) -> dict[str, str | bool]:
    """What a record says of a stand-in: its own source, never the one that was asked for."""
    asked = Source.of(entry.source)
    source = max(shelf.sources, key=asked.is_same, default=None)
    unverified = not (source or _is_bare(entry.source))
    name = source.given if source else ", ".join(shelf.names)
    sentence = (
        f"{entry.source} is not at hand. The stored model {name} "
        f"(revision {shelf.identity['revision'][:12]}) is used"
        + (", though the store does not say which folder it was read from." if unverified else ".")
    )
    return {"source": name, "stand_in": sentence} | ({"unverified_path": True} if unverified else {})


def _is_bare(source: str) -> bool:
    return Path(source).name == source


def _weights(shelf: Shelf) -> tuple[str, str | None]:
    return shelf.identity["revision"], shelf.identity["base"]


def _choices(entry: ModelEntry, shelves: Sequence[Shelf]) -> str:
    names = {f"{next(iter(shelf.names), entry.id)}@{shelf.identity['revision'][:12]}" for shelf in shelves}
    return ", ".join(f"--model={name}" for name in sorted(names))
