"""What a passed or failed test means for each kind of claim."""

from collections.abc import Generator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pytest

from harness.errors import InputError, NotApplicable
from harness.plugin.cases import claim_of, pair_of
from harness.plugin.session import suite_of
from harness.report.claims import Claim
from harness.suite import Pair
from harness.text import printable

_PASSED = {"invariant": "held", "finding": "supported", "frozen": "unchanged"}
_FAILED = {"invariant": "failed", "finding": "refuted", "frozen": "moved"}
_TOLERATED = {"refuted": "r", "inconclusive": "i", "not frozen": "n"}
"""Outcomes that are shown, with this letter, but fail a run only on request."""


@dataclass(slots=True)
class Progress:
    """What this process has seen so far."""

    blocked: set[Pair] = field(default_factory=set)
    """Those that could not be measured. Their other claims would only repeat the error."""
    invalid: set[Pair] = field(default_factory=set)


PROGRESS = pytest.StashKey[Progress]()
ATTACHED = pytest.StashKey[dict[str, Any]]()
"""What goes to the controller on the item's next report."""
_CONCLUDED = pytest.StashKey[dict[str, Any]]()


def conclude(item: pytest.Item, **fields: Any) -> None:
    """Set fields of the item's `Claim` that passing or failing alone would not tell."""
    item.stash.setdefault(_CONCLUDED, {}).update(fields)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        return (yield)
    except NotApplicable as reason:
        if not (pair_of(item) or claim_of(item)):
            raise  # An ordinary test would be skipped before its assertions.
        conclude(item, outcome="not applicable", detail=str(reason))
        raise pytest.skip.Exception(printable(str(reason)), _use_item_location=True) from None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    attached, item.stash[ATTACHED] = item.stash.get(ATTACHED, {}), {}
    pair, claim = pair_of(item), claim_of(item)
    if not (pair or claim):
        return report
    progress = item.config.stash.setdefault(PROGRESS, Progress())
    if report.failed and call.excinfo:
        if call.excinfo.errisinstance(InputError):
            report.longrepr = attached["bad_input"] = printable(str(call.excinfo.value))
        elif printable(text := report.longreprtext) != text:
            report.longrepr = printable(text)
        in_a_model = any(
            entry.frame.f_globals.get("__name__", "").startswith("harness.models.")
            for entry in call.excinfo.traceback
        )
        if pair and ("bad_input" in attached or in_a_model):
            progress.blocked.add(pair)
    if claim and (call.when == "call" or (call.when == "setup" and not report.passed)):
        claim = _concluded(claim, item, call, report)
        _tolerate(claim, item, report)
        if pair and claim.outcome == "failed" and not claim.scoring:
            progress.invalid.add(pair)
        values = {
            name: value
            for name in ("outcome", "value", "low", "high")
            if (value := getattr(claim, name)) is not None
        }
        item.user_properties += values.items()
        attached["claim"] = asdict(claim)
    report.miqyas = attached  # type: ignore[attr-defined]
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    outcome = getattr(report, "miqyas", {}).get("claim", {}).get("outcome")
    return (
        (outcome, _TOLERATED[outcome], outcome.upper()) if report.skipped and outcome in _TOLERATED else None
    )


def _concluded(claim: Claim, item: pytest.Item, call: pytest.CallInfo, report: pytest.TestReport) -> Claim:
    stated = item.stash.get(_CONCLUDED, {})
    if not call.excinfo:
        return replace(replace(claim, outcome=_PASSED[claim.kind]), **stated)
    detail = str(call.excinfo.value).partition("\nassert ")[0]
    if report.skipped:
        return replace(replace(claim, detail=detail), **stated)
    if call.when != "call" or not call.excinfo.errisinstance((AssertionError, pytest.fail.Exception)):
        return replace(claim, outcome="error", detail=detail)
    failed = replace(claim, outcome=_FAILED[claim.kind], detail=detail)
    return (
        replace(failed, **stated)
        if stated.get("outcome") in _TOLERATED and claim.kind != "invariant"
        else failed
    )


def _tolerate(claim: Claim, item: pytest.Item, report: pytest.TestReport) -> None:
    settings = suite_of(item.config).settings
    demanded = settings.strict_findings if claim.kind == "finding" else settings.require_frozen
    if report.failed and claim.outcome in _TOLERATED and not (demanded or item.get_closest_marker("gate")):
        report.outcome = "skipped"
        report.longrepr = (
            str(item.path),
            item.location[1] or 0,
            printable(f"{claim.outcome}: {claim.detail}"),
        )
