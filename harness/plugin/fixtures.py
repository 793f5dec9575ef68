"""What a claim can ask for."""

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from types import ModuleType

import pytest

from harness.core import checks
from harness.core.claims import Pair
from harness.core.evaluation import Evaluation
from harness.core.kinds import kinds
from harness.plugin.cases import Subject, expected_invariants, own_pair
from harness.plugin.outcomes import PROGRESS, conclude
from harness.plugin.session import suite_of
from harness.plugin.stopping import made
from harness.plugin.transfer import attachment, pack
from harness.runtime.suite import Suite
from harness.stats.estimates import Finding


@dataclass(slots=True)
class _Current:
    """The pair whose claims are running. Only its states and tables are held."""

    pair: Pair | None = None
    evaluations: dict[Subject, Evaluation] = field(default_factory=dict)
    """Its own and its rivals'."""
    published: set[Pair] = field(default_factory=set)


_CURRENT = pytest.StashKey[_Current]()


def evaluation_of(config: pytest.Config, subject: Subject) -> Evaluation:
    if subject in config.stash[PROGRESS].blocked:
        pytest.skip(f"{subject} could not be measured: see the first error")
    current = config.stash.setdefault(_CURRENT, _Current())
    pair = own_pair(subject)
    if current.pair != pair:
        earlier, current.pair, current.evaluations = current.pair, pair, {}
        if earlier:
            gc.collect()  # Evaluations hold cycles, and the collector seldom runs.
    if subject not in current.evaluations:
        current.evaluations[subject] = made(config, subject)
    return current.evaluations[subject]


def _evaluation(request: pytest.FixtureRequest) -> Iterator[Evaluation]:
    """One model on one data set. It brings the axes of its kind."""
    pair, config = request.param, request.config
    evaluation, current = evaluation_of(config, pair), config.stash[_CURRENT]
    yield evaluation
    settled = pair in current.published or pair in config.stash[PROGRESS].blocked
    if isinstance(pair, Pair) and not settled and evaluation.answered:
        current.published.add(pair)
        expected = [asdict(claim) for claim in expected_invariants(config, pair)]
        attachment(request.node).update(
            {"pair": asdict(pair), "result": pack(evaluation.result()), "expected": expected}
        )


def pytest_configure(config: pytest.Config) -> None:
    """Each kind of evaluation gets the fixture that it names."""
    fixtures = ModuleType(f"{__name__}.kinds")
    for kind in kinds().values():
        setattr(fixtures, kind.fixture, pytest.fixture(_evaluation, name=kind.fixture))
    config.pluginmanager.register(fixtures)


@pytest.fixture
def suite(request: pytest.FixtureRequest) -> Suite:
    """The run's settings, models and data sets."""
    return suite_of(request.config)


@pytest.fixture
def decide(request: pytest.FixtureRequest) -> Callable[[Finding], None]:
    """Record a finding's number, interval and verdict. The claim holds only if it is supported."""

    def decide(finding: Finding) -> None:
        __tracebackhide__ = True
        estimate = finding.estimate
        conclude(
            request.node,
            outcome=finding.verdict,
            detail=str(finding),
            rests_on=finding.rests_on,
            value=float(estimate.value),  # A worker cannot send a NumPy float.
            low=None if estimate.withheld else float(estimate.low),
            high=None if estimate.withheld else float(estimate.high),
        )
        if finding.verdict != "supported":
            pytest.fail(f"{finding.verdict}: {finding}", pytrace=False)

    return decide


@pytest.fixture
def rule_out() -> Callable[[Sequence[str], str], None]:
    """Fail, with the consequence and the first few faults, unless there are none."""
    return checks.rule_out
