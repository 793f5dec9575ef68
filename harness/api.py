"""The tables of a run as data frames, and a model's states as an array, for notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_origin

from harness.compare.ranking.results import ranked
from harness.compare.stopping import all_decided
from harness.core.errors import InputError
from harness.report import folder
from harness.report.results import Results, assemble
from harness.runtime.settings import Settings, configure, with_kinds
from harness.runtime.suite import Suite

if TYPE_CHECKING:
    from harness.probing.arrays import WordStates

__all__ = ["Results", "evaluate", "read_results", "states"]


def evaluate(**options: Any) -> Results:
    """Measure in this process, with the store and the `miqyas.toml` that pytest would use here.

    `options` are pytest's, with `_` for `-`. No claim runs, so every row's `status` is "unchecked".
    """
    suite = _suite(options)
    measured = [one.result() for one in all_decided(map(suite.evaluation, suite.pairs), suite.settings)]
    suite.finish(suite.pairs)
    return ranked(assemble(measured, [], suite.settings.recorded()))


def states(
    *, model: str | Path, data: str | Path, interface: str = "target-final", **options: Any
) -> "WordStates":
    """One interface's `states`, (n_rows, 1 + n_blocks, width), and the data's `rows` in the same order.

    They come from the store, which runs the model for what it lacks. `options` are those of `evaluate`.
    """
    from harness.probing.arrays import word_states

    suite = _suite(
        {"random_weights": False} | options | {"model": model, "data": data, "interface": interface}
    )
    pair, *others = suite.pairs
    if others or pair.kind != "probing":
        raise InputError(f"States are those of one model on one file of words, not of {model} on {data}.")
    return word_states(suite, pair.model, pair.data)


def read_results(path: str | Path = "results") -> Results:
    """What a pytest run wrote, with the status that its invariants gave each row."""
    return folder.read_results(Path(path))


def _suite(options: dict[str, Any]) -> Suite:
    repeatable = {
        name
        for name, field in with_kinds(Settings).model_fields.items()
        if get_origin(field.annotation) is tuple
    }
    given = {
        name: [str(value)] if name in repeatable and isinstance(value, str | Path) else value
        for name, value in options.items()
    }
    suite = Suite(*configure(given, Path.cwd()))
    suite.read_data()
    suite.require_pairs()
    return suite
