"""Claims that compare a model with --baseline, or with its untrained weights. Other runs do not have them."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

import pytest

from harness.compare.sources import ResultSource, is_file
from harness.core.claims import Pair, with_those_not_run
from harness.core.errors import InputError, NotApplicable
from harness.core.evaluation import Evaluation
from harness.core.text import printable
from harness.plugin.cases import RIVALS, Rival, expected_invariants, pair_of, rivals_of
from harness.plugin.fixtures import evaluation_of
from harness.plugin.outcomes import PROGRESS
from harness.plugin.session import as_usage_error, checks_models, is_worker, suite_of
from harness.plugin.transfer import attachment
from harness.runtime.entries import UNTRAINED
from harness.runtime.suite import Suite

if TYPE_CHECKING:
    from harness.compare.comparison import Comparison

BASELINE_SUITE = pytest.StashKey[Suite]()
_LATEST = pytest.StashKey[dict[Rival, "Comparison"]]()


def pytest_sessionstart(session: pytest.Session) -> None:
    config, suite = session.config, suite_of(session.config)
    rivals: dict[Rival, Callable[[], Evaluation]] = {
        Rival(pair, "control"): partial(suite.evaluation, control)
        for pair in suite.pairs
        if (control := Pair(pair.model + UNTRAINED, pair.data, pair.kind)) in suite.pairs
    }
    config.stash[RIVALS] = rivals
    with as_usage_error():
        if not suite.settings.baseline:
            if config.option.max_drop:
                raise InputError("--max-drop needs a --baseline to compare with.")
            return
        baseline = _baseline(suite, suite.settings.baseline)
        found = _counterparts(suite, baseline)
        if not is_file(baseline.name):
            from harness.runtime.jobs import check_input

            config.stash[BASELINE_SUITE] = baseline.suite
            suite.check_keys(*baseline.suite.models.values())
            if checks_models(config):
                check_input(baseline.suite, baseline.suite.models)
    rivals |= {Rival(pair, "baseline"): partial(baseline.evaluation, own) for pair, own in found.items()}


def _baseline(suite: Suite, name: str) -> ResultSource:
    """One --base-url serves every model. A --revision is that of --model alone."""
    settings = suite.settings
    own = {"base_url": settings.base_url if len(settings.base_url) == 1 else (), "revision": ()}
    return ResultSource(name, settings.model_copy(update=own), suite.registry, suite.machine.locks)


def _counterparts(suite: Suite, baseline: ResultSource) -> dict[Pair, Pair]:
    """The baseline's pair for each of the run's. A gate that would test only a part is refused."""
    controls = {name for name, entry in suite.models.items() if entry.random_weights}
    pairs = [pair for pair in suite.pairs if pair.model not in controls]
    found = {pair: own for pair in pairs if (own := baseline.counterpart(pair, suite.pairs))}
    if not found:
        raise InputError(
            f"--baseline={baseline.name} shares no data with this run: nothing to compare. Two responses "
            "files that hold several data sets are compared by `miqyas compare`."
        )
    # Among several models, the baseline need not be compared with itself.
    others = {pair: own for pair, own in found.items() if not baseline.is_own(pair, suite)}
    if suite.settings.max_drop:
        if not others:
            raise InputError(
                f"--baseline={baseline.name} is the very model that is measured, so the gate would test "
                "nothing. Name the model that it replaces."
            )
        kinds = {pair.kind for pair in found}
        if lacking := [pair.data for pair in pairs if pair not in found and pair.kind in kinds]:
            raise InputError(
                f"--baseline={baseline.name} has no responses to {lacking[0]}, so the gate would not test "
                "it. Leave that data out, or measure the baseline on it."
            )
        if is_file(baseline.name) and (
            left := [own.data for own in baseline.pairs if own not in found.values()]
        ):
            raise InputError(
                f"This run lacks the data {left[0]} of --baseline={baseline.name}, which could hide a drop. "
                "Add it with --data, or give a baseline without it."
            )
    return others or found


def pytest_report_header(config: pytest.Config) -> list[str]:
    suite = suite_of(config)
    if not suite.settings.baseline:
        return []
    left = ", ".join(str(pair) for pair in suite.pairs if Rival(pair, "baseline") not in config.stash[RIVALS])
    return [printable(f"baseline: {suite.settings.baseline}" + (left and f"; not compared: {left}"))]


def must_pass(config: pytest.Config, running: Collection[str]) -> Iterator[Pair]:
    """The pairs whose gate decides the run. Only -k can leave a model out: `running` are those it keeps."""
    if suite_of(config).settings.max_drop:
        pairs = [rival.pair for rival in config.stash[RIVALS] if rival.role == "baseline"]
        yield from [pair for pair in pairs if config.option.keyword and pair.model in running] or pairs


def pytest_collection_finish(session: pytest.Session) -> None:
    gated = {pair_of(item) for item in session.items if item.get_closest_marker("gate") and rivals_of(item)}
    running = {pair.model for pair in map(pair_of, session.items) if pair}
    # A worker cannot raise a usage error. Its controller fails the run at the end instead.
    if not is_worker(session.config):
        for pair in set(must_pass(session.config, running)) - gated:
            raise pytest.UsageError(
                f"--max-drop would test nothing of {pair.model} on {pair.data}: its gate is deselected, or "
                'no claim is marked `gate`. Select it, as -m "invariant or gate" does.'
            )


@pytest.fixture
def against_baseline(request: pytest.FixtureRequest) -> Callable[[Evaluation], "Comparison"]:
    """Compare an evaluation with the baseline's, which is measured if the store lacks it."""
    return partial(_compared, request, "baseline")


@pytest.fixture
def against_untrained(request: pytest.FixtureRequest) -> Callable[[Evaluation], "Comparison"]:
    """Compare an evaluation with the same architecture's under --random-weights."""
    return partial(_compared, request, "control")


def _compared(request: pytest.FixtureRequest, role: str, new: Evaluation) -> "Comparison":
    from harness.compare.comparison import Comparison, Side

    config, rival = request.config, Rival(new.pair, role)
    latest, settings = config.stash.setdefault(_LATEST, {}), suite_of(config).settings
    if rival not in latest:
        latest.clear()
        _ = new.tables  # A comparison is published with the scores that it rests on.
        ran = config.stash[PROGRESS].invariants
        sides = [
            Side(
                evaluation_of(config, subject),
                with_those_not_run(
                    [*ran[None], *ran[subject]],
                    expected_invariants(config, subject, comparing=False),
                ),
            )
            for subject in (rival, rival.pair)
        ]
        ungated = settings.model_copy(update={"max_drop": None})
        try:
            latest[rival] = Comparison(sides[0], sides[1], settings if role == "baseline" else ungated)
        except NotApplicable as reason:  # A skipped gate would let the run pass.
            raise InputError(f"There is nothing to compare on {new.data}: {reason}") from None
        attachment(request.node)["compared"] = json.dumps(asdict(latest[rival].record()))
    return latest[rival]
