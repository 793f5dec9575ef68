"""A run's models crossed with its data sets. Pytest, the command line and Python all start here."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.core.claims import Pair
from harness.core.errors import InputError
from harness.core.evaluation import Answerer, Evaluation, every_reply
from harness.core.kinds import kinds
from harness.data.records import DataSet
from harness.data.requests import Reply, Request
from harness.data.sampling import limited
from harness.data.sources import Reader, locate, reader_of
from harness.models.local.model import LocalModel
from harness.models.options import Capability, Family, ModelEntry
from harness.runtime import entries
from harness.runtime.machine import Machine
from harness.runtime.settings import Registry, Settings
from harness.store.models import Store

if TYPE_CHECKING:
    from harness.models.server.model import ServedModel


class Suite:
    def __init__(
        self, settings: Settings, registry: Registry, *, named: Iterable[str] = (), locks: Path | None = None
    ) -> None:
        self.settings, self.registry = settings, registry
        self.models = {entry.id: entry for entry in entries.models(settings, registry, named)}
        self.data = {entry.id: entry for entry in entries.data(settings, registry)}
        self.store = Store(settings.store)
        self.machine = Machine(threads=settings.threads, device=settings.device, locks=locks)
        self._served: dict[str, ServedModel] = {}
        self._loaded: dict[str, DataSet[Any]] = {}
        self._families: dict[str, Family] = {}
        self.axes = {name: kind.axes(self) for name, kind in kinds().items()}

    @cached_property
    def readers(self) -> dict[str, Reader]:
        """The reader of each data set."""
        if self.settings.stored_only:
            for entry in self.data.values():
                locate(entry, offline=True)
        known = [reader for kind in kinds().values() for reader in kind.readers]
        return {name: reader_of(entry, self.settings, known) for name, entry in self.data.items()}

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each data set with every model that gives what its kind needs. A recording is its own model."""
        return [pair for data in self.data for pair in self._pairs(data)]

    def family(self, model: str) -> Family:
        if model not in self._families:
            self._families[model] = "decoder" if self.models[model].base_url else self.local(model).family
        return self._families[model]

    def gives(self, model: str) -> tuple[Capability, ...]:
        return self.models[model].model_copy(update={"family": self.family(model)}).gives

    def skipped(self, model: str) -> list[str]:
        """A sentence for each data set that an encoder is not measured on."""
        if self.family(model) == "decoder" or self.models[model].random_weights:
            return []
        what = "an encoder" if self.family(model) == "encoder" else "run as an encoder"
        return [
            f"{model} is {what} and gives no {kind.needs}, so it skips the {kind.items} of {data}."
            for data, reader in self.readers.items()
            for kind in kinds().values()
            if reader.load and reader in kind.readers and kind.needs not in self.gives(model)
        ]

    def require_pairs(self) -> None:
        if not self.pairs:
            why = "".join(f" {sentence}" for model in self.models for sentence in self.skipped(model))
            data, reader = next(iter(self.readers.items()))
            needs = next(kind.needs for kind in kinds().values() if reader in kind.readers)
            raise InputError(
                f"Nothing to measure: no model of this run has {needs} for {data}.{why} Give other --data."
            )

    def load(self, data: str) -> DataSet[Any]:
        """A data set's rows, or under --limit a sample of them."""
        if data not in self._loaded:
            if not (load := self.readers[data].load):
                raise TypeError(f"{data} holds recorded results, not rows for a model")
            self._loaded[data] = limited(load(self.data[data], self.settings), self.settings.limit)
        return self._loaded[data]

    def read_data(self) -> None:
        """Fetch and read every data set, so that bad input stops a run before any model starts."""
        for name, reader in self.readers.items():
            _ = self.load(name) if reader.load else locate(self.data[name])

    def local(self, model: str) -> LocalModel:
        return LocalModel(self.models[model], self.settings, self.store, self.machine)

    def answerer(self, model: str) -> Answerer:
        return self._served_model(model) if self.models[model].base_url else self.local(model)

    def replies(self, model: str, requests: Sequence[Request]) -> list[Reply]:
        return every_reply(model, self.answerer(model), requests)

    def finish(self, pairs: Iterable[Pair]) -> None:
        """Call once a command has all its answers. Until then, the next one resumes its served models."""
        for pair in pairs:
            served = pair.model in self.models and self.models[pair.model].base_url
            if served and isinstance(work := kinds()[pair.kind].work(self, pair.data), list):
                self._served_model(pair.model).finish(work)

    def _served_model(self, model: str) -> "ServedModel":
        from harness.models.server.model import ServedModel

        if model not in self._served:  # Without a revision, one of these is one run.
            self.check_keys()
            self._served[model] = ServedModel(self.models[model], self.settings, self.store)
        return self._served[model]

    def check_keys(self, *others: ModelEntry) -> None:
        """Refuses to send one key to several hosts. `others` are models that the run asks besides these."""
        served = [entry for entry in (*self.models.values(), *others) if entry.base_url]
        if served and not self.settings.stored_only:
            from harness.models.server.http import check_key_has_one_host

            check_key_has_one_host(served)

    def evaluation(self, pair: Pair) -> Evaluation:
        evaluation = kinds()[pair.kind].evaluation(self, pair)
        evaluation.data_notes, evaluation.axes = self.data[pair.data].notes, self.axes[pair.kind]
        if pair.model in self.models:
            evaluation.model_notes = [*self.skipped(pair.model), *self.models[pair.model].notes]
        return evaluation

    def _pairs(self, data: str) -> Iterator[Pair]:
        reader = self.readers[data]
        for kind in kinds().values():
            if reader in kind.readers:
                able = (
                    name
                    for name in self.models
                    if kind.needs in self.gives(name) and kind.takes(self, name, data)
                )
                yield from (
                    Pair(n, data, kind.name) for n in (able if reader.load else kind.recordings(self, data))
                )
