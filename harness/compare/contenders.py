"""From a name that the user typed to that model's evaluations: stored, live or recorded in a file."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.choice import checks
from harness.choice.audit import Audit
from harness.choice.recorded import read_transcripts
from harness.choice.records import Transcript
from harness.choice.sources import Source
from harness.data.messages import some
from harness.errors import InputError
from harness.evaluation import Evaluation
from harness.settings import Registry, Settings
from harness.suite import Pair, Suite
from harness.text import slug

UNNAMED_DATA = "responses"
_FILE_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".parquet")
_STATED_IN_COLUMNS = ("chat_template", "question_template", "template", "system", "parser")


def is_file(name: str) -> bool:
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    return (path.is_file() and suffix != ".gguf") or (suffix in _FILE_SUFFIXES and not path.is_dir())


class Contender:
    """One side of a comparison. `settings` has its own `base_url` and `revision`, if any."""

    def __init__(self, name: str, settings: Settings, registry: Registry, locks: Path | None = None) -> None:
        self.name, self._registry, self._locks = name, registry, locks
        self._settings = settings.model_copy(
            update={"model": (name,), "all_models": False, "random_weights": False}
        )

    @cached_property
    def suite(self) -> Suite:
        return Suite(self._settings, self._registry, locks=self._locks)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Where the data is itself recorded responses, the name is that of a recording."""
        if is_file(self.name):
            return list(self._recorded)
        kinds = self.suite.kinds
        found = [p for p in self.suite.pairs if kinds[p.data] != "responses" or p.model == slug(self.name)]
        if not found and self.suite.pairs:
            recordings = some((pair.model for pair in self.suite.pairs), 20)
            raise InputError(f"The data holds no responses of {self.name}. Name one of {recordings}.")
        return found

    def evaluation(self, pair: Pair) -> Evaluation:
        return self._recorded[pair] if is_file(self.name) else self.suite.evaluation(pair)

    def counterpart(self, pair: Pair, among: list[Pair]) -> Pair | None:
        """Its own pair on the data of `pair`. A file's data needs no name where there is only one."""
        own = [one for one in self.pairs if one.kind == pair.kind]
        alone = len(own) == len({other.data for other in among if other.kind == pair.kind}) == 1
        return next((one for one in own if alone or one.data == pair.data), None)

    def is_own(self, pair: Pair, suite: Suite) -> bool:
        """Whether a pair of another suite is this very model."""
        if is_file(self.name):
            return self.is_file_at(suite.data[pair.data].path)
        if pair not in self.pairs:
            return False
        return suite.models.get(pair.model) == self.suite.models.get(pair.model)

    def is_file_at(self, path: str | None) -> bool:
        paths = [Path(name).expanduser() for name in (self.name, path or "")]
        return all(map(Path.is_file, paths)) and paths[0].samefile(paths[1])

    @cached_property
    def _recorded(self) -> dict[Pair, Audit]:
        path = Path(self.name).expanduser()
        if not path.is_file():
            raise InputError(f"{path}: there is no such file. Name a responses file or a model.")
        runs = read_transcripts(path, self._settings.model_copy(update={"limit": None}))
        if len(models := {slug(model) for model, _ in runs}) > 1:
            raise InputError(
                f"{path} holds several models ({some(sorted(models))}). Name two of them as the models, "
                f"with --data={path}."
            )
        audits = [self._audit(path, run, transcript) for run, transcript in runs.items()]
        return {Pair(audit.model, audit.data, audit.kind): audit for audit in audits}

    def _audit(self, path: Path, run: tuple[str, str], transcript: Transcript) -> Audit:
        if faults := checks.unmatched(transcript):
            raise InputError(
                f"{path}: {some(faults, 3)}. Pairing needs exactly one response to a prompt: remove repeats "
                'or tell them apart with a `variant` column, and write an empty response as "".'
            )
        record: dict[str, Any] = {"source": path.name} | _in_columns(transcript) | _beside(path, run)
        record |= {"from_file": True, "model_named": bool(run[0])}
        if "parser" in record:
            record["recorded_parser"] = record["parser"]
        source = Source(transcript=transcript, identity={}, record=record)
        model, data = run[0] or path.stem, run[1] or UNNAMED_DATA
        unsliced = self._settings.model_copy(update={"by": ()})  # The column may be in the other file alone.
        return Audit(model, data, lambda: source, unsliced, record.get("parse_tolerance", 0))


def _in_columns(transcript: Transcript) -> dict[str, Any]:
    stated = {
        name: {r.extra[name] for r in transcript.responses if name in r.extra} for name in _STATED_IN_COLUMNS
    }
    return {name: ", ".join(sorted(values)) for name, values in stated.items() if values}


def _beside(path: Path, run: tuple[str, str]) -> dict[str, Any]:
    """The measurement record of a run's own responses.jsonl."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(path.with_name("record.json").read_bytes())
        for one in record["evaluations"] if path.name in record["files"] else []:
            if (one["model"], one["data"], one["kind"]) == (*run, Audit.kind):
                return one
    return {}
