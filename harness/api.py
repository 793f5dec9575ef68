"""The tables of a run as data frames, for notebooks."""

from pathlib import Path
from typing import Any, get_origin

from harness.report import folder
from harness.report.results import Results, assemble
from harness.runtime.settings import Settings, configure, with_kinds
from harness.runtime.suite import Suite

__all__ = ["Results", "evaluate", "read_results"]


def evaluate(**options: Any) -> Results:
    """Measure in this process, with the store and the `miqyas.toml` that pytest would use here.

    `options` are pytest's, with `_` for `-`. No claim runs, so every row's `status` is "unchecked".
    """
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
    measured = [suite.evaluation(pair).result() for pair in suite.pairs]
    suite.finish(suite.pairs)
    return assemble(measured, [], suite.settings.recorded())


def read_results(path: str | Path = "results") -> Results:
    """What a pytest run wrote, with the status that its invariants gave each row."""
    return folder.read_results(Path(path))
