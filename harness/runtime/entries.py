"""From what the user typed to the models and data sets of a run, each with an id of its own."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from harness.core.errors import InputError
from harness.core.kinds import kinds
from harness.core.options import flag, parse
from harness.core.text import slug
from harness.data.files.folders import fixed_part, is_many
from harness.data.options import DataEntry
from harness.models.local.checkpoints import split_revision
from harness.models.options import ModelEntry
from harness.runtime.settings import Measurement, Registry

UNTRAINED = "-untrained"
"""Ends the id of a model's control with random weights."""
Entry = TypeVar("Entry", ModelEntry, DataEntry)


def models(settings: Measurement, registry: Registry, named: Iterable[str] = ()) -> list[ModelEntry]:
    """The run's models. `named` are registered ids that join those of --model, or the default."""
    typed = settings.model
    urls, revisions = (_one_each(settings, name, len(typed)) for name in ("base_url", "revision"))
    chosen = [_model(*stated, settings, registry) for stated in zip(typed, urls, revisions, strict=True)]
    default = [] if typed else [registry.default_model]
    if not set(default) <= registry.models.keys():
        raise InputError(
            f"default_model = {registry.default_model!r} is not an id that `miqyas models` lists."
        )
    if settings.all_models:
        chosen += [
            entry for entry in registry.models.values() if settings.stored_only or not entry.cannot_run
        ]
    else:
        chosen += [registry.models[name] for name in [*default, *named]]
    chosen = _with_unique_ids(chosen, registry.models)
    if settings.random_weights:
        controls = [entry for entry in chosen if not (entry.base_url or entry.random_weights)]
        chosen += map(_untrained, controls)
    return chosen


def _untrained(entry: ModelEntry) -> ModelEntry:
    return entry.model_copy(update={"id": entry.id + UNTRAINED, "random_weights": True})


def data(settings: Measurement, registry: Registry) -> list[DataEntry]:
    names = settings.data or [name for kind in kinds().values() for name in kind.starter_data]
    return _with_unique_ids([data_named(name, registry) for name in names], registry.data)


def _one_each(settings: Measurement, option: str, count: int) -> Sequence[str | None]:
    values = getattr(settings, option)
    if values and (not count or len(values) not in (1, count)):
        raise InputError(
            f"{flag(option)} is given {len(values)} times for {count} --model. Give it once, "
            "or once for each."
        )
    return values if len(values) == count else [next(iter(values), None)] * count


def _model(
    name: str, url: str | None, revision: str | None, settings: Measurement, registry: Registry
) -> ModelEntry:
    if not url and _names_a_control(name, registry):
        trained = _model(name.removesuffix(UNTRAINED), url, revision, settings, registry)
        return _untrained(_with_unique_ids([trained], registry.models)[0])
    # A server's own names may hold an @, so there only a stored run's tag is split off.
    source, attached = (name, None) if url and "@run-" not in name else split_revision(name)
    stated = {"base_url": url, "revision": attached or revision, "base_model": settings.base_model}
    known = registry.models.get(source.lower())
    if not (known or url or Path(source).exists()):
        known = next(
            (
                entry
                for entry in registry.models.values()
                if entry.source.lower() == source.lower() and not (entry.base_url or entry.random_weights)
            ),
            None,
        )
    if known and (known.base_url or not url):
        changed = {
            key: value for key, value in stated.items() if value and (key != "base_model" or known.base_model)
        }
        return known.model_copy(update=changed)
    source = source if url else str(Path(source).expanduser()) if source.startswith("~") else source
    return ModelEntry.model_validate({"source": source, **stated})


def _names_a_control(name: str, registry: Registry) -> bool:
    """Whether it is `M-untrained`, and not a model that really has that name, as one on the hub may."""
    if not name.endswith(UNTRAINED) or name.lower() in registry.models or Path(name).expanduser().exists():
        return False
    return "/" not in name or Path(name.removesuffix(UNTRAINED)).expanduser().exists()


def data_named(name: str, registry: Registry) -> DataEntry:
    """A registered data set or some of its subsets, as `alghafa:meta_ar_msa`; one on the hub; or files."""
    path, (registered, _, subsets) = Path(name).expanduser(), name.partition(":")
    known = registry.data.get(registered.lower())
    if known and known.hf and path.exists():
        raise InputError(
            f"--data={name} is both a registered data set and a path here. Write ./{name} for the path, or "
            "rename that to use the registered set."
        )
    if known and not subsets:
        return known
    if known and known.hf:
        some = known.hf.model_copy(update={"configs": tuple(subsets.split(","))})
        return known.model_copy(update={"id": slug(name), "hf": some, "rows": None})
    if registered == "hf" and not path.exists():
        return parse(DataEntry, {"hf": subsets}, f"--data={name}")
    if not (path.is_file() or is_many(path)):
        raise InputError(
            f"--data={name} is neither a file nor a registered name ({', '.join(registry.data)}). "
            "There is no such file or folder. A data set on the hub is written hf:ORG/NAME."
        )
    return DataEntry(path=str(path.absolute()))


def _with_unique_ids(entries: list[Entry], registered: dict[str, Entry]) -> list[Entry]:
    """The entries, each with its registered id, or the shortest name that nothing else could have."""
    distinct = [entry for number, entry in enumerate(entries) if entry not in entries[:number]]
    names = [[entry.id] if entry == registered.get(entry.id) else list(_names(entry)) for entry in distinct]
    named = []
    for number, (entry, own) in enumerate(zip(distinct, names, strict=True)):
        taken = {name for other in names if other is not own for name in other}
        taken |= {name for name, other in registered.items() if name != entry.id}
        free = next((name for name in own if name not in taken or len(own) == 1), f"{own[0]}-{number + 1}")
        named.append(entry.model_copy(update={"id": free}))
    return named


def _data_names(entry: DataEntry) -> tuple[str, ...]:
    if hub := entry.hf:
        full = "-".join(filter(None, [Path(hub.repo).name, *hub.configs, hub.split]))
        return entry.id or full, f"{Path(hub.repo).parent.name}-{full}", f"{full}-{hub.revision[:8]}"
    if is_many(path := Path(entry.path or "")):
        folder = fixed_part(path)
        pattern = "" if folder == path else path.relative_to(folder).with_suffix("")
        name = slug(f"{folder.resolve().name} {pattern}")
        return name, f"{folder.resolve().parent.name}-{name}"
    return path.stem, f"{path.parent.name}-{path.stem}", path.name


def _names(entry: ModelEntry | DataEntry) -> Iterator[str]:
    if isinstance(entry, DataEntry):
        yield from map(slug, _data_names(entry))
        return
    path = (
        Path(entry.source).resolve()
        if not entry.base_url and Path(entry.source).exists()
        else Path(entry.source)
    )
    short = entry.id or path.name
    yield from map(
        slug, (short, f"{short}-{entry.revision[:8]}" if entry.revision else f"{path.parent.name}-{short}")
    )
