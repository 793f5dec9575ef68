"""Setting a run up: its suite, its workers, and the checks that come before any model starts."""

import os
import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pytest

from harness.core.errors import InputError
from harness.core.kinds import kinds
from harness.core.options import given
from harness.core.text import printable
from harness.data.files.folders import files_of
from harness.plugin.selection import named_models
from harness.report.keeping import Destination, destination
from harness.runtime import progress
from harness.runtime.allocator import keep_freed_memory
from harness.runtime.settings import Settings, configure, with_kinds
from harness.runtime.suite import Suite

_SUITE = pytest.StashKey[Suite]()
DESTINATION = pytest.StashKey[Destination]()


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(printable(str(error))) from None


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def from_controller(config: pytest.Config, key: str) -> Any:
    return getattr(config, "workerinput", {}).get(key)


def suite_of(config: pytest.Config) -> Suite:
    if _SUITE not in config.stash:
        with as_usage_error():
            settings, registry = configure(given(with_kinds(Settings), config.option), config.rootpath)
            named = named_models(registry.models, config.option.keyword, config.option.file_or_dir)
            run = from_controller(config, "testrunuid")
            config.stash[_SUITE] = Suite(settings, registry, named=named, locks=run and _lock_folder(run))
    return config.stash[_SUITE]


def _lock_folder(run: str) -> Path:
    """The folder of locks that the workers of one run on one host share."""
    return Path(tempfile.gettempdir(), f"miqyas-{run}")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    if config.option.tx and config.option.numprocesses is not None:
        raise pytest.UsageError("-n would silently replace the workers of --tx. Leave -n out.")
    # A worker is given --tx too, and would start workers of its own without end.
    distributed = not is_worker(config) and (config.option.tx or config.option.numprocesses)
    if distributed and config.option.dist == "no":
        config.option.dist = "loadgroup"
    return (yield)


def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    """One worker for each model. Its heavy work takes its turn on a device, and then uses all of it.

    A lone worker would only add its start-up, so this process does the work.
    """
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    with as_usage_error():
        workers = min(len({pair.model for pair in suite_of(config).pairs}), os.cpu_count() or 1)
    return workers if workers > 1 else 0


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "invariant(scoring): the measurement is sound; the run fails if it is not",
        "finding: about a model; fails only under --strict-findings",
        "frozen: a table equals its snapshot",
        "gate: a finding that fails the run unless supported; needs --max-drop",
    ):
        config.addinivalue_line("markers", marker)
    if is_worker(config):
        config.option.loadgroup = True
    keep_freed_memory()
    progress.allow_any_text()
    # Capture is off just now, so this is the real terminal, in a worker too.
    stream = progress.stream = os.fdopen(os.dup(2), "w", encoding="utf-8")
    config.add_cleanup(stream.close)
    config.add_cleanup(lambda: setattr(progress, "stream", None))


def pytest_testnodeready(node: Any) -> None:
    folder = _lock_folder(node.workerinput["testrunuid"])
    node.config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config, suite = session.config, suite_of(session.config)
    settings = suite.settings
    if (reporter := config.pluginmanager.get_plugin("terminalreporter")) and config.get_verbosity() <= 0:
        reporter.showfspath = False  # As under xdist: a line for each file would push the summary away.
    if (settings.baseline or settings.random_weights) and config.option.dist != "no":
        config.option.dist = "loadgroup"  # A comparison reads the outcomes of invariants in its own process.
    with as_usage_error():
        suite.require_pairs()
        if not (is_worker(config) or config.option.collectonly):
            from harness.runtime.jobs import check_input

            paths = [entry.path for entry in suite.data.values() if entry.path]
            inputs = [*settings.inputs(), *(file for path in paths for file in files_of(path))]
            config.stash[DESTINATION] = destination(settings.results, inputs)
            check_input(suite, _asked_for(config) if checks_models(config) else [])


def checks_models(config: pytest.Config) -> bool:
    """Whether this process checks the models before the claims. Those of --tx may be on other hosts."""
    remote = any(spec != "popen" for spec in config.option.tx)
    return not (is_worker(config) or config.option.collectonly or remote)


def _asked_for(config: pytest.Config) -> list[str]:
    """The models that the user named and that are sure to run."""
    suite = suite_of(config)
    picked = named_models(suite.models, config.option.keyword, config.option.file_or_dir)
    typed = suite.settings.model and not suite.settings.all_models
    if not picked and typed and (len(suite.settings.model) == 1 or not config.option.keyword):
        return list(suite.models)
    return picked


def pytest_report_header(config: pytest.Config) -> list[str]:
    """What is wrong with the data itself is said before any inference: in brief, or with -v in full."""
    suite = suite_of(config)
    lines = [f"miqyas: data {', '.join(suite.data)}; store {suite.store.path}"]
    lines += config.stash[DESTINATION].notes if DESTINATION in config.stash else ()
    for data, kind in dict.fromkeys(
        (pair.data, pair.kind) for pair in suite.pairs if not config.option.collectonly
    ):
        lines += islice(kinds()[kind].review(suite, data), None if config.get_verbosity() > 0 else 1)
    return list(map(printable, lines))
