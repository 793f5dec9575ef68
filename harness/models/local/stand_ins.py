"""Which stored model may stand in, under --stored-only, for one whose files are not here."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import InputError, NotStored
from harness.core.text import slug
from harness.models.options import ModelEntry
from harness.store.models import Source, StoredModel


def stand_ins(entry: ModelEntry, models: Sequence[StoredModel]) -> list[StoredModel]:
    """The stored models that were called by this bare name, or read from this path or hub name."""
    models = [stored for stored in models if stored.identity["revision"].startswith(entry.revision or "")]
    names = {entry.id, slug(Path(entry.source).name)}
    found = named = [stored for stored in models if names & set(stored.names)]
    if not _is_bare(entry.source):
        asked = Source.of(entry.source)
        read_there = {_weights(stored) for stored in models if any(map(asked.is_same, stored.sources))}
        placed = {_weights(stored) for stored in models if stored.sources}
        # The first release kept no paths, so its models are known only by name.
        found = [stored for stored in models if _weights(stored) in read_there] or [
            stored for stored in named if _weights(stored) not in placed
        ]
    if named and not found:
        others = ", ".join(sorted({source.absolute for stored in named for source in stored.sources}))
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


def description(entry: ModelEntry, stored: StoredModel) -> dict[str, str | bool]:
    """What a record says of a stand-in: its own source, never the one that was asked for."""
    asked = Source.of(entry.source)
    source = max(stored.sources, key=asked.is_same, default=None)
    unverified = not (source or _is_bare(entry.source))
    name = source.given if source else ", ".join(stored.names)
    sentence = (
        f"{entry.source} is not at hand. The stored model {name} "
        f"(revision {stored.identity['revision'][:12]}) is used"
        + (", though the store does not say which folder it was read from." if unverified else ".")
    )
    return {"source": name, "stand_in": sentence} | ({"unverified_path": True} if unverified else {})


def _is_bare(source: str) -> bool:
    return Path(source).name == source


def _weights(stored: StoredModel) -> tuple[str, str | None]:
    return stored.identity["revision"], stored.identity["base"]


def _choices(entry: ModelEntry, models: Sequence[StoredModel]) -> str:
    names = {f"{next(iter(stored.names), entry.id)}@{stored.identity['revision'][:12]}" for stored in models}
    return ", ".join(f"--model={name}" for name in sorted(names))
