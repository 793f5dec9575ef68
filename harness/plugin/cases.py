"""Crossing claims with models, data sets and the axes of their kind."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness.core.claims import MARKERS, Claim, Pair
from harness.core.evaluation import Evaluation
from harness.core.kinds import kinds
from harness.core.text import slug
from harness.paths import EVALS
from harness.plugin.session import suite_of
from harness.plugin.shipped import shipped_claims

ROLES = {"against_baseline": "baseline", "against_untrained": "control"}
"""By the fixture that compares with it."""


@dataclass(frozen=True, slots=True)
class Rival:
    """The other side of a comparison. Its invariants run as claims of the pair that it is compared with."""

    pair: Pair
    role: str

    @property
    def kind(self) -> str:
        return self.pair.kind

    def __str__(self) -> str:
        return f"{self.pair}-{self.role}"


@dataclass(frozen=True, slots=True)
class Ranked:
    """All the models of one kind on one data set."""

    data: str
    kind: str


RIVALS = pytest.StashKey[dict[Rival, Callable[[], Evaluation]]]()
"""Every rival of the run, with what makes its evaluation."""
Subject = Pair | Rival
_OPTIONAL = "optional_analysis"
"""A finding that names one in its marker is collected only if its kind's axis of this name has it."""
_MODULES = pytest.StashKey[set[Path]]()
_INVARIANTS = pytest.StashKey[dict[Subject | None, dict[str, pytest.Item]]]()
"""Every invariant that was collected, selected or not, by its subject and node id."""


def subject_of(item: pytest.Item) -> Subject | None:
    """What the item asks for an evaluation of."""
    return next((value for value in _parameters(item).values() if isinstance(value, Subject)), None)


def pair_of(item: pytest.Item) -> Pair | None:
    return own_pair(subject_of(item))


def ranked_by(item: pytest.Item) -> Ranked | None:
    """What the item asks for the ranking of."""
    return next((value for value in _parameters(item).values() if isinstance(value, Ranked)), None)


def rivals_of(item: pytest.Item) -> list[Rival]:
    """The rivals that the item compares its model with."""
    pair, fixtures = pair_of(item), getattr(item, "fixturenames", ())
    return [Rival(pair, role) for fixture, role in ROLES.items() if pair and fixture in fixtures]


def claim_of(item: pytest.Item) -> Claim | None:
    """The claim, not yet run; None for a test that is no claim."""
    if not ((mark := _mark(item)) and isinstance(item, pytest.Function)):
        return None
    case = " ".join(
        str(value) for value in _parameters(item).values() if not isinstance(value, Subject | Ranked)
    )
    scoring = (
        mark.kwargs.get("scoring") or (mark.name == "finding" and _parameters(item).get("scoring")) or ""
    )
    pair = Pair("", ranked.data, ranked.kind) if (ranked := ranked_by(item)) else pair_of(item)
    return _claim(mark.name, item.originalname, item.function, pair, case, str(scoring))


def expected_invariants(config: pytest.Config, subject: Subject, *, comparing: bool = True) -> list[Claim]:
    """Every invariant that a whole run would check, deselected and uncollected ones too.

    Without `comparing`, those that themselves need a comparison are left out.
    """
    items = config.stash.get(_INVARIANTS, {}).get(subject, {}).values()
    claims = [claim for item in items if (comparing or not rivals_of(item)) and (claim := claim_of(item))]
    collected = {claim.name for claim in claims}
    pair = own_pair(subject)
    claims += [
        _claim(
            "invariant",
            f"test_{check.name}",
            shipped_claims().get(f"test_{check.name}"),
            pair,
            "",
            check.scoring,
        )
        for check in kinds()[subject.kind].checks()
        if f"test_{check.name}" not in collected
    ]
    fixture = re.compile(rf"\b{kinds()[subject.kind].fixture}\b")
    for path, text in _uncollected(config):
        if "mark.invariant" in text and fixture.search(text):
            claims.append(_claim("invariant", f"An invariant in {path}", None, pair, "", ""))
    return claims


def _uncollected(config: pytest.Config) -> Iterator[tuple[str, str]]:
    """The name and text of each file of the user's suite that a path, --ignore or a skip kept from pytest."""
    folders = [path for pattern in config.getini("testpaths") for path in config.rootpath.glob(pattern)]
    for path in sorted(
        {path for f in folders for name in config.getini("python_files") for path in f.rglob(name)}
    ):
        if path not in config.stash.get(_MODULES, ()) and not path.is_relative_to(EVALS):
            yield path.name, path.read_text("utf-8", "replace")


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Every claim is parametrized by model, so `-k MODEL` keeps the model-free ones too."""
    suite = suite_of(metafunc.config)
    subjects: list[Subject] = [*suite.pairs]
    if metafunc.definition.get_closest_marker("invariant") and ROLES.keys().isdisjoint(metafunc.fixturenames):
        subjects += metafunc.config.stash[RIVALS]
    for kind in kinds().values():
        if kind.fixture not in metafunc.fixturenames:
            continue
        cases = [
            pytest.param(subject, id=str(subject), marks=pytest.mark.xdist_group(pair.model))
            for subject in subjects
            if subject.kind == kind.name and (pair := own_pair(subject))
        ]
        if not _own_parameter(metafunc, kind.fixture):
            metafunc.parametrize(kind.fixture, cases or [pytest.param(None, id="absent")], indirect=True)
        for axis, values in suite.axes[kind.name].items():
            if axis in metafunc.fixturenames and not _own_parameter(metafunc, axis):
                metafunc.parametrize(axis, list(values))
    if "ranking" in metafunc.fixturenames:
        _cross_with_rankings(metafunc)


def _cross_with_rankings(metafunc: pytest.Metafunc) -> None:
    """A case for each data set with several models, and for each `factor` of its kind if it is named."""
    counts = Counter(Ranked(pair.data, pair.kind) for pair in suite_of(metafunc.config).pairs)
    cases: list[tuple[Any, ...]] = [
        (one,) for one, n in counts.items() if n > 1 and kinds()[one.kind].is_ranked
    ]
    names = ["ranking"]
    if "factor" in metafunc.fixturenames and not _own_parameter(metafunc, "factor"):
        names.append("factor")
        cases = [(one, factor) for (one,) in cases for factor in kinds()[one.kind].factors]
    ids = [slug("-".join([one.data, *rest])) for one, *rest in cases] or ["absent"]
    metafunc.parametrize(names, cases or [(None,) * len(names)], ids=ids, indirect=["ranking"])


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """Drops claims that lack their data or rival, and notes each invariant before any is deselected."""
    made = yield
    collector.config.stash.setdefault(_MODULES, set()).add(collector.path)
    if not isinstance(made, list):
        return made
    items = [item for item in made if _applies(item)]
    invariants = collector.config.stash.setdefault(_INVARIANTS, {})
    for item in items:
        if _kind(item) == "invariant":
            invariants.setdefault(subject_of(item), {})[item.nodeid] = item
    return items


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    """One model and data set at a time: its invariants, its rivals', and then the rest."""
    suite, had_claims = suite_of(config), any(map(pair_of, items))
    items[:] = [item for item in items if not isinstance(subject_of(item), Rival)]
    yield
    if had_claims and config.option.keyword and not items:
        running = ", ".join(dict.fromkeys(pair.model for pair in suite.pairs))
        raise pytest.UsageError(
            f"-k {config.option.keyword!r} matches no claim of the running models ({running}). A registered "
            f"model joins a run when -k has its whole id: {', '.join(suite.registry.models)}."
        )
    _add_needed_invariants(config, items)

    def place(item: pytest.Item) -> tuple[int, int, bool, str]:
        subject, pair, kind = subject_of(item), pair_of(item), _kind(item)
        return (
            suite.pairs.index(pair) if pair else -1,
            MARKERS.index(kind) if kind else len(MARKERS),
            kind == "invariant" and bool(rivals_of(item)),
            subject.role if isinstance(subject, Rival) else "",
        )

    items.sort(key=place)


def _add_needed_invariants(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Put back the invariants that a comparison, ranking or snapshot needs, whatever deselected them."""
    freezing = config.option.update_snapshots or config.option.update_new_snapshots_only
    needed: dict[Subject | None, None] = {}
    for item in items:
        if rivals_of(item) or (freezing and "freeze" in getattr(item, "fixturenames", ())):
            needed |= dict.fromkeys([None, pair_of(item), *rivals_of(item)])
    # A ranking is of the models that the run measures. Only where that is none does it bring them all.
    idle = set(map(ranked_by, items)) - {Ranked(pair.data, pair.kind) for pair in map(pair_of, items) if pair}
    for pair in suite_of(config).pairs:
        needed |= dict.fromkeys([None, pair] if Ranked(pair.data, pair.kind) in idle else [])
    selected, known = {item.nodeid for item in items}, config.stash.get(_INVARIANTS, {})
    added = {
        nodeid: item
        for subject in needed
        for nodeid, item in known.get(subject, {}).items()
        if nodeid not in selected and not rivals_of(item)
    }
    items += added.values()
    if (reporter := config.pluginmanager.get_plugin("terminalreporter")) and "deselected" in reporter.stats:
        reporter.stats["deselected"] = [i for i in reporter.stats["deselected"] if i.nodeid not in added]


def own_pair(subject: Subject | None) -> Pair | None:
    return subject.pair if isinstance(subject, Rival) else subject


def _mark(item: pytest.Item) -> pytest.Mark | None:
    """The marker that makes the item a claim."""
    return next((mark for mark in item.iter_markers() if mark.name in MARKERS), None)


def _kind(item: pytest.Item) -> str:
    return mark.name if (mark := _mark(item)) else ""


def _claim(kind: str, name: str, function: object, pair: Pair | None, case: str, scoring: str) -> Claim:
    statement = (inspect.getdoc(function) or "" if function else "").partition("\n")[0]
    model, data, of = (pair.model, pair.data, pair.kind) if pair else ("", "", "")
    return Claim(
        kind=kind,
        name=name,
        statement=statement,
        shipped=name in shipped_claims(),
        model=model,
        data=data,
        of=of,
        case=case,
        scoring=scoring,
    )


def _parameters(item: pytest.Item) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _applies(item: pytest.Item) -> bool:
    fixtures = ["ranking", *(kind.fixture for kind in kinds().values())]
    if any(_parameters(item).get(fixture, True) is None for fixture in fixtures):
        return False
    if (mark := item.get_closest_marker("finding")) and (needed := mark.kwargs.get(_OPTIONAL)):
        pair = pair_of(item)
        if not (pair and needed in suite_of(item.config).axes[pair.kind].get(_OPTIONAL, ())):
            return False
    if rivals_of(item) and item.get_closest_marker("gate") and not suite_of(item.config).settings.max_drop:
        return False
    return all(rival in item.config.stash[RIVALS] for rival in rivals_of(item))


def _own_parameter(metafunc: pytest.Metafunc, name: str) -> bool:
    """Whether the claim parametrizes `name` itself."""
    stated = (
        mark.args[0] if mark.args else mark.kwargs["argnames"]
        for mark in metafunc.definition.iter_markers("parametrize")
    )
    return any(
        name in (names.replace(",", " ").split() if isinstance(names, str) else names) for names in stated
    )
