"""Crossing claims with models, data sets, prompts, interfaces, tasks and splits."""

import inspect
from collections.abc import Callable, Generator, Iterable
from typing import Any

import pytest

from harness.plugin.session import suite_of
from harness.plugin.shipped import shipped_claims
from harness.report.claims import KINDS, Claim
from harness.suite import Pair

_KIND_OF_FIXTURE = {"probing": "probing", "audit": "choice"}
_INVARIANTS = pytest.StashKey[list[Claim]]()


def pair_of(item: pytest.Item) -> Pair | None:
    return next((value for value in _parameters(item) if isinstance(value, Pair)), None)


def claim_of(item: pytest.Item) -> Claim | None:
    """The claim, not yet run; None for a test that is no claim."""
    if not isinstance(item, pytest.Function):
        return None
    case = " ".join(str(value) for value in _parameters(item) if not isinstance(value, Pair))
    return _claim(item.originalname, item.function, item.iter_markers(), pair_of(item), case)


def expected_invariants(config: pytest.Config, pair: Pair) -> list[Claim]:
    """All that a whole run would check for this pair: deselected ones, and shipped ones never collected."""
    claims = [
        claim
        for claim in config.stash.get(_INVARIANTS, [])
        if (claim.model, claim.data) == (pair.model, pair.data)
    ]
    collected = {claim.name for claim in claims}
    for name, function in shipped_claims().items():
        kinds = map(_KIND_OF_FIXTURE.get, inspect.signature(function).parameters)
        claim = _claim(name, function, getattr(function, "pytestmark", []), pair, "")
        if claim and claim.kind == "invariant" and pair.kind in kinds and name not in collected:
            claims.append(claim)
    return claims


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Every claim is parametrized by model, so `-k MODEL` keeps the model-free ones too."""
    suite = suite_of(metafunc.config)
    for fixture, kind in _KIND_OF_FIXTURE.items():
        if fixture in metafunc.fixturenames and not _own_parameter(metafunc, fixture):
            pairs = [
                pytest.param(pair, id=str(pair), marks=pytest.mark.xdist_group(pair.model))
                for pair in suite.pairs
                if pair.kind == kind
            ]
            metafunc.parametrize(fixture, pairs or [pytest.param(None, id="absent")], indirect=True)
    if "probing" in metafunc.fixturenames:
        axes = suite.axes
        names = {
            "prompt": axes.prompts,
            "interface": axes.interfaces,
            "task": axes.tasks,
            "split": axes.splits,
            "lexical_split": axes.lexical_splits,
        }
        for axis, values in names.items():
            if axis in metafunc.fixturenames and not _own_parameter(metafunc, axis):
                metafunc.parametrize(axis, list(values))


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """Drops claims that the run has no data for, and notes each invariant before any is deselected."""
    made = yield
    if not isinstance(made, list):
        return made
    items = [item for item in made if not _lacks_data(item)]
    claims = (claim for item in items if (claim := claim_of(item)) and claim.kind == "invariant")
    collector.config.stash.setdefault(_INVARIANTS, []).extend(claims)
    return items


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    """One model and data set at a time, with its invariants first."""
    suite, had_claims = suite_of(config), any(map(pair_of, items))
    yield
    if had_claims and config.option.keyword and not items:
        running = ", ".join(dict.fromkeys(pair.model for pair in suite.pairs))
        raise pytest.UsageError(
            f"-k {config.option.keyword!r} matches no claim of the running models ({running}). A registered "
            f"model joins a run when -k has its whole id: {', '.join(suite.registry.models)}."
        )

    def place(item: pytest.Item) -> tuple[int, int]:
        pair, claim = pair_of(item), claim_of(item)
        return suite.pairs.index(pair) if pair else -1, KINDS.index(claim.kind) if claim else len(KINDS)

    items.sort(key=place)


def _claim(
    name: str, function: Callable[..., Any], marks: Iterable[pytest.Mark], pair: Pair | None, case: str
) -> Claim | None:
    mark = next((mark for mark in marks if mark.name in KINDS), None)
    if mark is None:
        return None
    return Claim(
        kind=mark.name,
        name=name,
        statement=(inspect.getdoc(function) or "").partition("\n")[0],
        model=pair.model if pair else "",
        data=pair.data if pair else "",
        case=case,
        scoring=mark.kwargs.get("scoring", ""),
    )


def _parameters(item: pytest.Item) -> list[object]:
    return list(item.callspec.params.values()) if hasattr(item, "callspec") else []


def _lacks_data(item: pytest.Item) -> bool:
    return hasattr(item, "callspec") and any(
        item.callspec.params.get(name, True) is None for name in _KIND_OF_FIXTURE
    )


def _own_parameter(metafunc: pytest.Metafunc, name: str) -> bool:
    """Whether the claim parametrizes `name` itself."""
    stated = (
        mark.args[0] if mark.args else mark.kwargs["argnames"]
        for mark in metafunc.definition.iter_markers("parametrize")
    )
    return any(
        name in (names.replace(",", " ").split() if isinstance(names, str) else names) for names in stated
    )
