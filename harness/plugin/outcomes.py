"""What a passed or failed test means for each kind of claim."""

import inspect
from collections import defaultdict
from collections.abc import Generator
from dataclasses import asdict, dataclass, field, replace
from itertools import dropwhile
from typing import Any, cast

import pytest

from harness.core.checks import Unsound
from harness.core.claims import Claim
from harness.core.errors import InputError, NotApplicable
from harness.core.text import printable
from harness.plugin.cases import Rival, Subject, claim_of, pair_of, rivals_of, subject_of
from harness.plugin.session import suite_of
from harness.plugin.transfer import attachment

_PASSED = {"invariant": "held", "finding": "supported", "frozen": "unchanged"}
_FAILED = {"invariant": "failed", "finding": "refuted", "frozen": "moved"}
_TOLERATED = {"refuted": "r", "inconclusive": "i", "not frozen": "n"}
"""Outcomes that are shown, with this letter, but fail a run only on request."""


@dataclass(slots=True)
class Progress:
    """What this process has seen so far."""

    blocked: set[Subject] = field(default_factory=set)
    """Those that could not be measured. Their other claims would only repeat the error."""
    invariants: dict[Subject | None, list[Claim]] = field(default_factory=lambda: defaultdict(list))


PROGRESS = pytest.StashKey[Progress]()
_CONCLUDED = pytest.StashKey[dict[str, Any]]()


def pytest_configure(config: pytest.Config) -> None:
    config.stash[PROGRESS] = Progress()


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
    attached = attachment(item).copy()
    cast(dict, attachment(item)).clear()
    subject, claim, progress = subject_of(item), claim_of(item), item.config.stash[PROGRESS]
    if not (subject or claim):
        return report
    if isinstance(subject, Rival):
        attached["rival"] = subject.role
    if report.failed and call.excinfo:
        if call.excinfo.errisinstance(InputError):
            report.longrepr = attached["bad_input"] = printable(str(call.excinfo.value))
        elif call.excinfo.errisinstance(Unsound):
            report.longrepr = printable(str(call.excinfo.value))
        elif printable(text := report.longreprtext) != text:
            report.longrepr = printable(text)
        in_a_model = any(
            entry.frame.f_globals.get("__name__", "").startswith("harness.models.")
            for entry in call.excinfo.traceback
        )
        # A comparison's bad input says nothing about the model's own claims.
        if subject and ("bad_input" in attached or in_a_model):
            progress.blocked.update(rivals_of(item) or [subject])
    if claim and (call.when == "call" or (call.when == "setup" and not report.passed)):
        claim = _concluded(claim, item, call, report)
        _tolerate(claim, item, report)
        if claim.kind == "invariant":
            progress.invariants[subject].append(claim)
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
    attached = getattr(report, "miqyas", {})
    outcome = attached.get("claim", {}).get("outcome")
    if report.failed and (outcome == "error" or "bad_input" in attached):
        return "error", "E", "ERROR"  # The claim has not failed: it could not be checked.
    if report.skipped and outcome == "failed" and "rival" in attached:
        return f"failed for the {attached['rival']}", "b", "UNSOUND"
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
    if call.when != "call" or not _is_its_verdict(item, call.excinfo):
        return replace(claim, outcome="error", detail=detail)
    failed = replace(claim, outcome=_FAILED[claim.kind], detail=detail)
    return (
        replace(failed, **stated)
        if stated.get("outcome") in _TOLERATED and claim.kind != "invariant"
        else failed
    )


def _is_its_verdict(item: pytest.Item, raised: pytest.ExceptionInfo) -> bool:
    """Whether the claim itself said no, and not an assertion in a library or a time-out beneath it.

    It may say so through a helper in its own file, or one that sets `__tracebackhide__`, like numpy.testing.
    """
    if not raised.errisinstance((AssertionError, pytest.fail.Exception)):
        return False
    own = inspect.unwrap(cast(pytest.Function, item).function).__code__.co_filename
    beneath = list(dropwhile(lambda entry: entry.frame.code.raw.co_filename != own, raised.traceback))
    return all(entry.frame.code.raw.co_filename == own or entry.ishidden(raised) for entry in beneath)


def _tolerate(claim: Claim, item: pytest.Item, report: pytest.TestReport) -> None:
    """Turn a failure into a skip where it must not fail the run, as a rival's failed invariant must not."""
    settings = suite_of(item.config).settings
    demanded = settings.strict_findings if claim.kind == "finding" else settings.require_frozen
    tolerated = claim.outcome in _TOLERATED and not (demanded or item.get_closest_marker("gate"))
    if report.failed and (tolerated or (claim.outcome == "failed" and isinstance(subject_of(item), Rival))):
        report.outcome = "skipped"
        report.longrepr = (
            str(item.path),
            item.location[1] or 0,
            printable(f"{claim.outcome}: {claim.detail}"),
        )
