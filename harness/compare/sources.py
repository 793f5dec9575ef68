"""From a name that the user typed to that model's evaluations: stored, live or recorded in a file."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.core.claims import Pair
from harness.core.errors import InputError
from harness.core.evaluation import Evaluation
from harness.core.kinds import kinds
from harness.core.text import slug
from harness.data.files.folders import is_many
from harness.data.logs import SUFFIXES, holds_results
from harness.data.messages import some
from harness.runtime.settings import Registry, Settings
from harness.runtime.suite import Suite


def is_file(name: str) -> bool:
    """Whether a name is that of recorded results: a file, or a folder or pattern of such files."""
    path = Path(name).expanduser()
    if is_many(path):
        return not path.is_dir() or holds_results(path)
    suffix = path.suffix.lower()
    return (path.is_file() and suffix != ".gguf") or suffix in SUFFIXES


def recorded_in(path: Path, settings: Settings) -> Sequence[Evaluation]:
    """The evaluations of every model in a file or folder. Each may be read only when it is first needed."""
    if not (path.is_file() or is_many(path)):
        raise InputError(f"{path}: there is no such file. Name a responses file or a model.")
    return next(filter(None, (kind.from_file(path, settings) for kind in reversed(kinds().values()))), ())


class ResultSource:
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
        found = [p for p in self.suite.pairs if self.suite.readers[p.data].load or p.model == slug(self.name)]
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
        return paths[0] == paths[1] or (
            bool(path) and all(map(Path.exists, paths)) and paths[0].samefile(paths[1])
        )

    @cached_property
    def _recorded(self) -> dict[Pair, Evaluation]:
        found = recorded_in(Path(self.name).expanduser(), self._settings)
        if len(models := {slug(evaluation.model) for evaluation in found}) > 1:
            raise InputError(
                f"{self.name} holds several models ({some(sorted(models))}). Name two of them as the models, "
                f"with --data={self.name}."
            )
        return {evaluation.pair: evaluation for evaluation in found}
