"""Claims about the ranking of a run's models. They run last, where all the results are: on the controller."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness.plugin.cases import ranked_by
from harness.plugin.controller import CONTROLLER
from harness.plugin.outcomes import conclude
from harness.plugin.session import is_worker

if TYPE_CHECKING:
    from harness.compare.ranking.ranking import Ranking

_HELD_BACK = pytest.StashKey[list[tuple[str, str]]]()
"""The claims that the workers left to the controller."""


@pytest.fixture
def ranking(request: pytest.FixtureRequest) -> "Ranking":
    """All the models of the run on one data set. It brings the `factor`s of its kind."""
    data, kind = request.param.data, request.param.kind
    rankings = request.config.pluginmanager.getplugin(CONTROLLER).rankings
    if not (found := rankings.get((data, kind))):
        reason = f"fewer than two models were measured on {data}"
        if any(name.startswith(f"{data}+") for name, _ in rankings):
            reason = f"{data} holds several data sets, which the results rank apart"
        conclude(request.node, outcome="not applicable", detail=reason)
        pytest.skip(reason)
    return found


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    yield
    last = [item for item in items if ranked_by(item)]
    items[:] = [item for item in items if not ranked_by(item)]
    if is_worker(config):
        vars(config)["workeroutput"]["held_back"] = list(map(_address, last))
    else:
        items += last


def pytest_testnodedown(node: Any) -> None:
    if held_back := getattr(node, "workeroutput", {}).get("held_back"):
        node.config.stash[_HELD_BACK] = held_back


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    """Once the workers are done, collect and run what they held back."""
    done, config = (yield), session.config
    if held_back := config.stash.get(_HELD_BACK, None):
        paths = {Path(os.path.normpath(config.rootpath / path)) for path, _ in held_back}
        # Under `miqyas run` the claims are outside the root, perhaps in a folder that pytest would not enter.
        tops = {config.rootpath if path.is_relative_to(config.rootpath) else path.parent for path in paths}
        found = (
            item for top in tops for item in _collected(pytest.Dir.from_parent(session, path=top), paths)
        )
        collected = {_address(item): item for item in found}
        items = [collected[address] for address in held_back]
        session.testscollected += len(items)
        for item, following in zip(items, [*items[1:], None], strict=True):
            config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    return done


def _address(item: pytest.Item) -> tuple[str, str]:
    """Its file and its name there, which are the same on every host."""
    names = (node.name for node in item.listchain() if isinstance(node, pytest.Class | pytest.Item))
    return os.path.relpath(item.path, item.config.rootpath), "::".join(names)


def _collected(node: pytest.Item | pytest.Collector, paths: set[Path]) -> Iterator[pytest.Item]:
    """The items of these files. A whole collection would report itself, and select everything again."""
    if isinstance(node, pytest.Item):
        yield node
    elif any(path.is_relative_to(node.path) for path in paths):
        for child in node.ihook.pytest_make_collect_report(collector=node).result:
            yield from _collected(child, paths)
