"""Every option of a run, and the registry: the shipped entries, then the project's `miqyas.toml`."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, TypeVar, cast

from pydantic import AfterValidator, Field, create_model

from harness.core.errors import InputError
from harness.core.kinds import kinds
from harness.core.options import Stopping, Strict, parse
from harness.core.text import slug
from harness.data.files.folders import is_many
from harness.data.options import DataEntry, DataOptions
from harness.models.options import ModelEntry, ModelOptions
from harness.paths import FIXTURES, cache_folder

PROJECT_FILE = "miqyas.toml"
Options = TypeVar("Options", bound=Strict)
Folder = Annotated[Path, AfterValidator(Path.expanduser)]


class StoreOptions(Strict):
    store: Folder = Field(
        default_factory=lambda: Path(os.environ.get("MIQYAS_STORE") or cache_folder("store")),
        validate_default=True,
    )
    """Where states and replies are kept. Default: $MIQYAS_STORE, else your cache folder."""


class SubjectOptions(StoreOptions):
    model: tuple[str, ...] = ()
    """A registered id, ORG/NAME[@REVISION], a folder or an adapter. Repeatable; replaces the default."""
    all_models: bool = False
    """Every registered model."""
    data: tuple[str, ...] = ()
    """A registered name; a file, folder or glob, as --data=FILE; or hf:ORG/NAME[:CONFIG[:SPLIT]][@REVISION].
    Repeatable; replaces the starter sets."""
    base_url: tuple[str, ...] = Field(default=(), repr=False)
    """The OpenAI-compatible server of --model: one for all of them, or one each, in order."""
    revision: tuple[str, ...] = ()
    """The revision of --model, likewise. For a server, any tag that you change when its weights change."""
    base_model: str | None = None
    """The base of an adapter, instead of the one that it names."""
    random_weights: bool = False
    """Also probe each model's architecture with untrained weights."""
    threads: Annotated[int, Field(ge=1)] | None = None
    """CPU threads for heavy work. Default: $OMP_NUM_THREADS, else all cores."""


class Measurement(Stopping, DataOptions, ModelOptions, SubjectOptions):
    """What is measured, and how. `with_kinds` adds the options of each kind of evaluation."""


class Comparing(Measurement):
    max_drop: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Fail unless the score is shown to be less than this far below the baseline's, such as 0.02."""


class Settings(Comparing):
    baseline: Annotated[str, Field(min_length=1)] | None = None
    """A model, named as --model names one, or a responses file, to compare every model with."""
    results: Folder = Path("results")
    """Where tables, the record and the report go (default results/)."""
    strict_findings: bool = False
    """Fail on a finding that is refuted or inconclusive."""
    require_frozen: bool = False
    """Fail on a table that has no snapshot."""

    def inputs(self) -> list[str | Path | None]:
        """What the options name that may be a file to read."""
        paths = [
            value for name, value in self if isinstance(value, Path) and name not in ("store", "results")
        ]
        return [self.baseline, *paths]

    def recorded(self) -> dict[str, object]:
        """The options that the user set, less those that can hold a secret or only say where files are."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"base_url", "store", "results"})


class Registry(Strict):
    default_model: str = ""
    models: dict[str, ModelEntry] = Field(default_factory=dict)
    data: dict[str, DataEntry] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)
    """Defaults for the options, by their names with `_` for `-`."""

    def section(self, name: str) -> dict[str, Any]:
        """The entries of a table that belongs to a kind of evaluation."""
        return getattr(self, name)


def with_kinds(options: type[Options]) -> type[Options]:
    own = [kind.options for kind in reversed(kinds().values()) if kind.options]
    return cast(type[Options], create_model(options.__name__, __base__=(*own, options)))


def configure(given: Mapping[str, Any], project: Path) -> tuple[Settings, Registry]:
    """The settings and registry. `given` options win over those in the `miqyas.toml` of `project`."""
    sections: dict[str, Any] = {
        name: (GenericAlias(dict, (str, entry)), {})
        for kind in kinds().values()
        for name, entry in kind.sections.items()
    }
    shipped = [FIXTURES / f"{name}.toml" for name in ("models", "data", *sections)]
    registry, options = create_model("Registry", __base__=Registry, **sections)(), with_kinds(Settings)
    for path in filter(Path.is_file, [*shipped, project / PROJECT_FILE]):
        registry = _extend(registry, path, options)
    return parse(options, registry.settings | dict(given)), registry


def _extend(registry: Registry, path: Path, options: type[Settings]) -> Registry:
    sections = [name for kind in kinds().values() for name in kind.sections]
    try:
        new = parse(type(registry), tomllib.loads(path.read_text("utf-8-sig")), str(path))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    for name in (name for section in ("models", "data", *sections) for name in new.section(section)):
        if name != slug(name) or not name.isascii():
            raise InputError(
                f"{path}: the id {name!r} must be lower-case ASCII letters, digits, `-`, `_` and `.`."
            )
    for name in new.data.keys() & registry.data.keys():
        if not registry.data[name].hf:  # A project may keep its own copy of a hub data set under that name.
            raise InputError(f"{path}: {name} is a registered data set. Give yours another id.")

    def beside(name: Any) -> Any:
        """Paths in the file are relative to the file."""
        is_path = name and (
            (path.parent / name).exists() or (":" not in name and is_many(path.parent / name))
        )
        return str(path.parent / name) if is_path else name

    settings = parse(options, new.settings, f"{path} [settings]").model_dump(exclude_unset=True)
    settings |= {
        key: path.parent / value.expanduser() for key, value in settings.items() if isinstance(value, Path)
    }
    settings |= {
        key: [name if name in known else beside(name) for name in settings[key]]
        for key, known in (("model", registry.models | new.models), ("data", registry.data | new.data))
        if key in settings
    }
    if settings.get("baseline") and settings["baseline"] not in registry.models | new.models:
        settings["baseline"] = beside(settings["baseline"])
    models = {
        name: entry.model_copy(
            update={"id": name}
            | (
                {}
                if entry.base_url
                else {"source": beside(entry.source), "base_model": beside(entry.base_model)}
            )
        )
        for name, entry in new.models.items()
    }
    data = {
        name: entry.model_copy(update={"id": name, "path": entry.path and str(path.parent / entry.path)})
        for name, entry in new.data.items()
    }
    return registry.model_construct(
        default_model=new.default_model or registry.default_model,
        models=registry.models | models,
        data=registry.data | data,
        settings=registry.settings | settings,
        **cast(Any, {name: registry.section(name) | new.section(name) for name in sections}),
    )
