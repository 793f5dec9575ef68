"""What a claim can ask for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field

import pytest

from harness.evaluation import Evaluation
from harness.plugin.cases import Subject, expected_invariants
from harness.plugin.outcomes import ATTACHED, PROGRESS, conclude
from harness.plugin.rivals import RIVALS, Rival
from harness.plugin.session import suite_of
from harness.plugin.transfer import pack
from harness.stats.estimates import Finding
from harness.suite import Pair, Suite

_FAULTS_SHOWN = 3


@dataclass(slots=True)
class _Current:
    """Claims run one pair at a time, so only the current pair's states and tables are held."""

    pair: Pair | None = None
    evaluations: dict[Subject, Evaluation] = field(default_factory=dict)
    """Its own and its rivals'."""
    published: set[Pair] = field(default_factory=set)


_CURRENT = pytest.StashKey[_Current]()


def evaluation_of(config: pytest.Config, subject: Subject) -> Evaluation:
    if subject in config.stash[PROGRESS].blocked:
        pytest.skip(f"{subject} could not be measured: see the first error")
    current = config.stash.setdefault(_CURRENT, _Current())
    pair = subject.pair if isinstance(subject, Rival) else subject
    if current.pair != pair:
        current.pair, current.evaluations = pair, {}
    if subject not in current.evaluations:
        current.evaluations[subject] = (
            config.stash[RIVALS][subject]()
            if isinstance(subject, Rival)
            else suite_of(config).evaluation(pair)
        )
    return current.evaluations[subject]


def _evaluation(request: pytest.FixtureRequest) -> Iterator[Evaluation]:
    pair, config = request.param, request.config
    evaluation, current = evaluation_of(config, pair), config.stash[_CURRENT]
    yield evaluation
    if isinstance(pair, Pair) and evaluation.answered and pair not in current.published:
        current.published.add(pair)
        expected = [asdict(claim) for claim in expected_invariants(config, pair)]
        request.node.stash.setdefault(ATTACHED, {}).update(
            pair=(pair.model, pair.data), measured=pack(evaluation.measured()), expected=expected
        )


@pytest.fixture
def probing(request: pytest.FixtureRequest) -> Iterator[Evaluation]:
    """One model's probes on one words file. It brings prompt, interface, task, split and lexical_split."""
    yield from _evaluation(request)


@pytest.fixture
def audit(request: pytest.FixtureRequest) -> Iterator[Evaluation]:
    """One model's answers to one questions file, or one recording of them."""
    yield from _evaluation(request)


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
            value=estimate.value,
            low=None if estimate.withheld else estimate.low,
            high=None if estimate.withheld else estimate.high,
        )
        if finding.verdict != "supported":
            pytest.fail(f"{finding.verdict}: {finding}", pytrace=False)

    return decide


@pytest.fixture
def rule_out() -> Callable[[Sequence[str], str], None]:
    """Fail, with the consequence and the first few faults, unless there are none."""

    def rule_out(faults: Sequence[str], consequence: str) -> None:
        __tracebackhide__ = True
        if faults:
            more = [f"and {len(faults) - _FAULTS_SHOWN:,} more"] if len(faults) > _FAULTS_SHOWN else []
            pytest.fail("\n  ".join([f"{consequence}:", *faults[:_FAULTS_SHOWN], *more]), pytrace=False)

    return rule_out
