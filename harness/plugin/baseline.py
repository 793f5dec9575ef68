"""--baseline: claims that compare each model with it. A run without one does not have them."""

import json
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

import pytest

from harness.compare.contenders import Contender
from harness.errors import InputError, NotApplicable
from harness.evaluation import Evaluation
from harness.plugin.cases import pair_of
from harness.plugin.outcomes import ATTACHED, PROGRESS, Progress
from harness.plugin.session import as_usage_error, suite_of
from harness.suite import Pair
from harness.text import printable

if TYPE_CHECKING:
    from harness.compare.comparison import Comparison

_BASELINE = pytest.StashKey[Contender]()
_COUNTERPARTS = pytest.StashKey[dict[Pair, Pair]]()
_LATEST = pytest.StashKey[dict[Pair, "Comparison"]]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "gate: a finding that fails the run unless supported; needs --max-drop"
    )


def pytest_sessionstart(session: pytest.Session) -> None:
    """A gate that would test nothing is refused, so that it cannot pass for one that held."""
    config, suite = session.config, suite_of(session.config)
    settings = suite.settings
    with as_usage_error():
        if not settings.baseline:
            if config.option.max_drop:
                raise InputError("--max-drop needs a --baseline to compare with.")
            return
        # One --base-url serves every model. A --revision is that of --model alone.
        own = {"base_url": settings.base_url if len(settings.base_url) == 1 else (), "revision": ()}
        baseline = Contender(
            settings.baseline, settings.model_copy(update=own), suite.registry, suite.machine.locks
        )
        controls = {name for name, entry in suite.models.items() if entry.random_weights}
        found = {
            pair: counterpart
            for pair in suite.pairs
            if pair.model not in controls and (counterpart := baseline.counterpart(pair, suite.pairs))
        }
        # Among several models, the baseline need not be compared with itself.
        found = {p: c for p, c in found.items() if not baseline.is_own(p, suite)} or found
        if not found:
            raise InputError(
                f"--baseline={settings.baseline} shares no data with this run: nothing to compare."
            )
    config.stash[_BASELINE], config.stash[_COUNTERPARTS] = baseline, found


def pytest_report_header(config: pytest.Config) -> list[str]:
    if _BASELINE not in config.stash:
        return []
    left = ", ".join(str(pair) for pair in suite_of(config).pairs if pair not in config.stash[_COUNTERPARTS])
    return [printable(f"baseline: {config.stash[_BASELINE].name}" + (left and f"; not compared: {left}"))]


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem() -> Generator[None, Any, Any]:
    made = yield
    return [item for item in made if _applies(item)] if isinstance(made, list) else made


def pytest_collection_finish(session: pytest.Session) -> None:
    gates = [item for item in session.items if item.get_closest_marker("gate")]
    if session.config.option.max_drop and not gates:
        raise pytest.UsageError(
            '--max-drop would test nothing: its claims are deselected. Add them: -m "invariant or gate".'
        )


def _applies(item: pytest.Item) -> bool:
    if "against_baseline" not in getattr(item, "fixturenames", ()):
        return True
    if item.get_closest_marker("gate") and not suite_of(item.config).settings.max_drop:
        return False
    return pair_of(item) in item.config.stash.get(_COUNTERPARTS, {})


@pytest.fixture
def against_baseline(request: pytest.FixtureRequest) -> Callable[[Evaluation], "Comparison"]:
    """Compare `audit` or `probing` with the baseline's, which is measured if the store lacks it."""

    def compare(new: Evaluation) -> "Comparison":
        pair, latest = Pair(new.model, new.data, new.kind), request.config.stash.setdefault(_LATEST, {})
        if pair not in latest:
            latest.clear()
            try:
                latest[pair] = _comparison(request.config, pair, new)
            except NotApplicable as reason:  # A skipped gate would let the run pass.
                raise InputError(f"There is nothing to compare on {pair.data}: {reason}") from None
            request.node.stash.setdefault(ATTACHED, {})["compared"] = json.dumps(latest[pair].summary())
        return latest[pair]

    return compare


def _comparison(config: pytest.Config, pair: Pair, new: Evaluation) -> "Comparison":
    from harness.compare.comparison import Comparison
    from harness.compare.gate import Fault
    from harness.plugin.soundness import faults_of

    base = config.stash[_BASELINE].evaluation(config.stash[_COUNTERPARTS][pair])
    faults = faults_of(base, new)
    if pair in config.stash.get(PROGRESS, Progress()).invalid and all(fault.scoring for fault in faults):
        faults.append(Fault(why="One of this suite's own invariants fails for the new model."))
    return Comparison(base, new, suite_of(config).settings, faults)
