"""The pytest plugin. A `conftest.py` loads it, so other projects' test runs never notice it."""

import pytest

from harness.core.options import add_options
from harness.runtime.settings import Settings, with_kinds

pytest_plugins = [
    "harness.plugin.session",
    "harness.plugin.cases",
    "harness.plugin.stopping",
    "harness.plugin.fixtures",
    "harness.plugin.outcomes",
    "harness.plugin.baseline",
    "harness.plugin.snapshots",
    "harness.plugin.controller",
    "harness.plugin.ranking",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(with_kinds(Settings), parser.getgroup("miqyas", "what Miqyas measures, and how").addoption)
