"""On the controller: gather what the workers measured, decide the run's status, and write the results."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pytest
from pydantic import TypeAdapter

from harness.compare.records import ComparisonRecord
from harness.core.claims import Claim, Pair, status_from, with_those_not_run
from harness.core.errors import InputError
from harness.core.records import ITEM_SCORES
from harness.core.text import printable
from harness.data.messages import some
from harness.plugin.baseline import BASELINE_SUITE, must_pass
from harness.plugin.session import DESTINATION, is_worker, suite_of
from harness.plugin.snapshots import unused, write_snapshot
from harness.plugin.transfer import Attachment, unpack

if TYPE_CHECKING:
    from harness.compare.ranking.ranking import Ranking
    from harness.report.contents import Contents
    from harness.report.parts import Part
    from harness.report.results import Results

CONTROLLER = "miqyas-controller"
_NOTHING_CHECKED = ("not applicable", "not run", "not frozen")


def pytest_configure(config: pytest.Config) -> None:
    if not is_worker(config):
        config.pluginmanager.register(Controller(config), CONTROLLER)


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._claims: list[Claim] = []
        self._expected: list[Claim] = []
        self._results: dict[Pair, str] = {}
        self._compared: dict[tuple[Pair, str], ComparisonRecord] = {}
        self._snapshots: dict[Claim, dict[str, str]] = {}
        self._used: list[str] = []
        self._bad_input: list[str] = []
        self._failures: list[str] = []
        """Why the run fails, although no claim may have."""
        self._other_tests: list[str] = []
        """A sentence for each failed test that is no claim of this run's models."""
        self._rankings: dict[tuple[str, str], Ranking] | None = None
        self._contents: Contents | None = None
        self._notes: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        attached: Attachment = vars(report).get("miqyas", {})
        if "claim" in attached and "rival" not in attached:
            self._claims.append(Claim(**attached["claim"]))
        elif report.failed:
            self._other_tests.append(f"The test {report.nodeid} failed.")
        if "result" in attached:
            self._results[Pair(**attached["pair"])] = attached.pop("result")
            self._expected += [Claim(**claim) for claim in attached.pop("expected")]
        if "pair" in attached or attached.get("claim", {}).get("kind") == "invariant":
            self._rankings = None  # Their scores or statuses are out of date.
        if "compared" in attached:
            compared = TypeAdapter(ComparisonRecord).validate_python(json.loads(attached.pop("compared")))
            self._compared[compared.pair, compared.baseline] = compared
        if "snapshots" in attached:
            pair = Pair(**attached["pair"])
            unmarked = Claim(
                kind="frozen", name=report.nodeid, model=pair.model, data=pair.data, of=pair.kind
            )
            self._used += attached["snapshots"]
            if written := {name: text for name, text in attached.pop("snapshots").items() if text}:
                self._snapshots[self._claims[-1] if "claim" in attached else unmarked] = written
        if "bad_input" in attached:
            self._bad_input.append(attached["bad_input"])

    @property
    def rankings(self) -> dict[tuple[str, str], "Ranking"]:
        """The rankings by data and kind, for the claims that run once every model's have."""
        from harness.compare.ranking.results import rankings_from
        from harness.report.results import assemble

        if self._rankings is None:
            light = (
                replace(
                    one, tables={n: t for n, t in one.tables.items() if n in (one.pair.kind, ITEM_SCORES)}
                )
                for one in map(unpack, self._results.values())
            )
            self._rankings = rankings_from(assemble(light, self._all_claims(), {}))
        return self._rankings

    def _all_claims(self) -> list[Claim]:
        """Those that ran, and the invariants that did not. Sorted, as workers finish in any order."""
        return sorted(with_those_not_run(self._claims, self._expected), key=lambda c: (c.model, c.data))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._config.option.collectonly or exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        only_bad_input = self._bad_input and session.testsfailed == len(self._bad_input)
        # An interrupted run leaves the earlier results as they were.
        if exitstatus != pytest.ExitCode.INTERRUPTED or session.testsfailed:
            try:
                self._write(passed=exitstatus == pytest.ExitCode.OK)
            except InputError as error:
                self._bad_input.append(str(error))
                only_bad_input = True
        if not self._bad_input and exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            self._finish()
        if only_bad_input:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        elif exitstatus == pytest.ExitCode.OK and self._failures:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _finish(self) -> None:
        """Close the runs of served models, unless some model failed before it had all its results."""
        if all(c.pair in self._results for c in self._claims if c.model and c.outcome == "failed"):
            suite_of(self._config).finish(self._results)
            if baseline := self._config.stash.get(BASELINE_SUITE, None):
                baseline.finish(baseline.pairs)

    def _write(self, *, passed: bool) -> None:
        """Write the results. Where no test failed, first look for what must fail the run all the same."""
        from harness.report.keeping import withdraw

        where = self._config.stash[DESTINATION]
        if not self._results:
            if any(claim.outcome == "failed" for claim in self._claims):
                self._notes += withdraw(where.folder)  # They would be taken for this run's.
            self._failures += self._unearned(()) if passed else ()
            return
        from harness.compare.ranking.results import ranked
        from harness.report.contents import Contents
        from harness.report.publishing import publish

        results = self._assembled(passed=passed)
        try:
            results = ranked(results, self._rankings)
        finally:  # A fault in the ranking must not cost a run its tables.
            written = publish(contents := Contents(results), where.folder)
        self._contents = contents
        if stale := unused(self._config, self._used):
            self._notes.append(
                f"No claim of this run uses {some(f'snapshots/{name}' for name in stale)}. "
                "Delete those that no run with other settings needs."
            )
        suite = suite_of(self._config)
        idle = [model for model in suite.models if all(pair.model != model for pair in suite.pairs)]
        self._notes += [sentence for model in idle for sentence in suite.skipped(model)]
        self._notes += [*where.notes, *written.notes]
        self._notes.append(f"Tables, record.json and report.html are in {written.folder}")

    def _assembled(self, *, passed: bool) -> "Results":
        """The run's results, with its comparisons and failures. Valid scores' snapshots are written."""
        from harness.compare.results import with_comparisons
        from harness.report.parts import parts_of
        from harness.report.results import assemble

        claims = self._all_claims()
        refused = {claim: why for claim in self._snapshots if (why := self._freeze(claim, claims))}
        self._failures += refused.values()
        claims = [replace(c, outcome="not frozen", detail=refused[c]) if c in refused else c for c in claims]
        settings = suite_of(self._config).settings.recorded()
        results = assemble(map(unpack, self._results.values()), claims, settings)
        self._failures += self._unearned(parts_of(results)) if passed else ()
        results = with_comparisons(results, [*self._compared.values()])
        failures = [*self._failures, *dict.fromkeys(self._other_tests)]
        return replace(results, record={**results.record, "failures": failures}) if failures else results

    def _freeze(self, claim: Claim, claims: list[Claim]) -> str:
        """Writes the claim's snapshots, or says why not."""
        if (status := status_from(one for one in claims if one.bears_on(claim.pair))) != "valid":
            remedy = " Select the invariants too." if status == "unchecked" else ""
            return (
                f"The scores of {claim.model} on {claim.data} are {status}, so they are not frozen.{remedy}"
            )
        for name, content in self._snapshots[claim].items():
            write_snapshot(self._config, name, content)
        return ""

    def _unearned(self, parts: Sequence["Part"]) -> list[str]:
        return [*self._unpassed_gates(), *self._nothing_checked(parts)]

    def _unpassed_gates(self) -> Iterator[str]:
        """A message for each gate that has not passed, as one that was skipped or never run has not."""
        gates = {one.pair: one.gate.verdict for one in self._compared.values() if one.gate}
        for pair in must_pass(self._config, {claim.model for claim in self._claims}):
            if (verdict := gates.get(pair, "it did not run")) != "not worse":
                yield f"{pair.model} on {pair.data} has not passed the gate: {verdict}."

    def _nothing_checked(self, measured: Sequence["Part"]) -> Iterator[str]:
        if self._claims and all(claim.outcome in _NOTHING_CHECKED for claim in self._claims):
            yield f"No claim was checked: {_reasons(self._claims)}"
            return
        parts = {part.pair: part for part in measured}
        for pair in suite_of(self._config).pairs:
            own = [claim for claim in self._claims if claim.pair == pair]
            # The run has not failed, so an invalid evaluation is one that has no usable score.
            if pair in parts and parts[pair].status == "invalid":
                why = _reasons([claim for claim in own if claim.kind == "finding"], "see its summary")
                yield f"Nothing was measured for {parts[pair].title}: {why}"
            elif pair not in parts and own and all(claim.outcome in _NOTHING_CHECKED for claim in own):
                yield f"Nothing was measured for {pair.model} on {pair.data}: {_reasons(own)}"

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        width = self._config.get_terminal_writer().fullwidth
        if self._contents and self._config.get_verbosity() > 0:
            from harness.compare.text import section
            from harness.report.terminal import sections

            measured = [part for part in self._contents.parts if part.pair in self._results]
            for title, text in [*sections(measured, width), *map(section, self._compared.values())]:
                terminalreporter.section(title, bold=True, red=title.endswith(": invalid"))
                terminalreporter.write_line(text + "\n")
        if summary := self._contents and self._contents.summary:
            from harness.report.summary_text import summary_lines

            terminalreporter.section("summary", bold=True)
            # A log is searched, and its viewer folds long lines.
            for line, style in summary_lines(summary, width if sys.stdout.isatty() else sys.maxsize):
                terminalreporter.write_line(line, bold=bool(style), red=style == "failure")
        for note in self._notes:
            terminalreporter.write_line(printable(note))
        for message in dict.fromkeys([*self._bad_input, *self._failures]):
            terminalreporter.write_line(printable(f"ERROR: {message}"), red=True)


def _reasons(claims: list[Claim], otherwise: str = "all were skipped") -> str:
    return some(dict.fromkeys(claim.detail for claim in claims if claim.detail), 3) or otherwise
