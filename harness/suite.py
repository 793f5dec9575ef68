"""A run's models crossed with its data sets. Pytest, the command line and Python all start here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from harness import subjects
from harness.choice.audit import live_audit, recorded_audit, recording_names
from harness.data.options import DataEntry, Kind
from harness.data.records import DataSet, Question, Word
from harness.data.sources import kind_of, load_questions, load_words, locate
from harness.evaluation import Answerer, Evaluation
from harness.machine import Machine
from harness.models.local import LocalModel
from harness.models.options import ModelEntry
from harness.probing.evaluation import Probing
from harness.probing.options import axes
from harness.settings import Registry, Settings
from harness.store.shelves import Store


@dataclass(frozen=True, slots=True, order=True)
class Pair:
    model: str
    data: str
    kind: str
    """"probing" or "choice"."""

    def __str__(self) -> str:
        return f"{self.model}-{self.data}"


class Suite:
    def __init__(
        self, settings: Settings, registry: Registry, *, named: Iterable[str] = (), locks: Path | None = None
    ) -> None:
        self.settings, self.registry = settings, registry
        self.models = {entry.id: entry for entry in subjects.models(settings, registry, named)}
        self.data = {entry.id: entry for entry in subjects.data(settings, registry)}
        self.axes = axes(settings, registry.prompts)
        self.store = Store(settings.store.expanduser())
        self.machine = Machine(threads=settings.threads, device=settings.device, locks=locks)
        self._served: dict[str, Answerer] = {}
        self._words: dict[str, DataSet[Word]] = {}
        self._questions: dict[str, DataSet[Question]] = {}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        if self.settings.stored_only:
            for entry in self.data.values():
                locate(entry, offline=True)
        return {name: kind_of(entry, self.settings) for name, entry in self.data.items()}

    @cached_property
    def pairs(self) -> list[Pair]:
        """A server has no states, untrained weights get no questions, and a recording is its own model."""
        return [pair for name, entry in self.data.items() for pair in self._pairs(name, entry)]

    def words(self, data: str) -> DataSet[Word]:
        if data not in self._words:
            self._words[data] = load_words(self.data[data], self.settings)
        return self._words[data]

    def questions(self, data: str) -> DataSet[Question]:
        if data not in self._questions:
            self._questions[data] = load_questions(self.data[data], self.settings)
        return self._questions[data]

    def read_data(self) -> None:
        """Fetch and read every data set, so that bad input stops a run before any model starts."""
        for name, kind in self.kinds.items():
            if kind == "responses":
                locate(self.data[name])
            else:
                (self.words if kind == "words" else self.questions)(name)

    def local(self, model: str) -> LocalModel:
        return LocalModel(self.models[model], self.settings, self.store, self.machine)

    def answerer(self, model: str) -> Answerer:
        if not self.models[model].base_url:
            return self.local(model)
        from harness.models.served import ServedModel

        if model not in self._served:  # Without a revision, one of these is one run.
            self.check_keys()
            self._served[model] = ServedModel(self.models[model], self.settings, self.store)
        return self._served[model]

    def check_keys(self, *others: ModelEntry) -> None:
        """Refuses to send one key to several hosts. `others` are models that the run asks besides these."""
        served = [entry for entry in (*self.models.values(), *others) if entry.base_url]
        if served and not self.settings.stored_only:
            from harness.models.server_http import check_key_has_one_host

            check_key_has_one_host(served)

    def evaluation(self, pair: Pair) -> Evaluation:
        evaluation = self._evaluation(pair)
        evaluation.data_notes = self.data[pair.data].notes
        return evaluation

    def _evaluation(self, pair: Pair) -> Evaluation:
        model, data = pair.model, pair.data
        if pair.kind == "probing":
            words = partial(self.words, data)
            return Probing(
                model,
                data,
                words=words,
                extractor=self.local(model),
                axes=self.axes,
                store=self.store,
                machine=self.machine,
            )
        if self.kinds[data] == "responses":
            return recorded_audit(model, self.data[data], self.settings)
        tolerance = self.models[model].parse_tolerance
        return live_audit(
            model, data, partial(self.questions, data), self.answerer(model), self.settings, tolerance
        )

    def _pairs(self, data: str, entry: DataEntry) -> Iterator[Pair]:
        kind = self.kinds[data]
        if kind == "responses":
            yield from (Pair(name, data, "choice") for name in recording_names(entry, self.settings))
            return
        models: Iterable[ModelEntry] = self.models.values()
        if kind == "words":
            yield from (Pair(model.id, data, "probing") for model in models if not model.base_url)
        else:
            yield from (Pair(model.id, data, "choice") for model in models if not model.random_weights)
