"""On the controller: gather what the workers measured, write the results, and close with the tables."""

import json
from typing import TYPE_CHECKING, Any

import pytest

from harness.errors import InputError
from harness.plugin.session import is_worker, suite_of
from harness.plugin.snapshots import keep_snapshot
from harness.plugin.transfer import unpack
from harness.report.claims import Claim, Validity
from harness.text import printable

if TYPE_CHECKING:
    from harness.report.results import Results


def pytest_configure(config: pytest.Config) -> None:
    if not is_worker(config):
        config.pluginmanager.register(Summary(config), "miqyas-summary")


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._claims: list[Claim] = []
        self._expected: list[Claim] = []
        self._measured: dict[tuple[str, str], str] = {}
        self._compared: list[dict[str, Any]] = []
        self._bad_input: list[str] = []
        self._results: Results | None = None
        self._written = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        attached: dict[str, Any] = vars(report).get("miqyas", {})
        if "claim" in attached:
            self._claims.append(Claim(**attached["claim"]))
        if "measured" in attached:
            self._measured[tuple(attached["pair"])] = attached.pop("measured")
            self._expected += [Claim(**claim) for claim in attached.pop("expected")]
        if "compared" in attached:
            self._compared.append(json.loads(attached.pop("compared")))
        if "snapshot" in attached:
            keep_snapshot(self._config, *attached["snapshot"])
        if "bad_input" in attached:
            self._bad_input.append(attached["bad_input"])

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._bad_input and session.testsfailed == len(self._bad_input):
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        if not self._measured and any(claim.outcome == "failed" for claim in self._claims):
            from harness.report.folder import clear_results

            clear_results(suite_of(self._config).settings.results)  # They would still say "valid".
        # Any other run that is interrupted, or measures nothing, leaves the earlier results as they were.
        if not self._measured or (exitstatus == pytest.ExitCode.INTERRUPTED and not session.testsfailed):
            return
        from harness.compare.results import with_comparisons
        from harness.report.publishing import publish
        from harness.report.results import assemble

        settings = suite_of(self._config).settings
        claims = self._with_those_not_run()
        self._results = assemble(
            map(unpack, self._measured.values()), claims, Validity.from_claims(claims), settings.recorded()
        )
        try:
            publish(with_comparisons(self._results, self._compared), settings.results)
        except InputError as error:
            self._bad_input.append(str(error))
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        else:
            self._written = True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._results:
            from harness.compare.text import section
            from harness.report.terminal import sections

            width = self._config.get_terminal_writer().fullwidth
            for title, text in [*sections(self._results, width), *map(section, self._compared)]:
                terminalreporter.section(title, bold=True, red=title.endswith(": invalid"))
                terminalreporter.write_line(text + "\n")
        if self._written:
            terminalreporter.write_line(
                f"Tables, record.json and report.html are in {suite_of(self._config).settings.results}"
            )
        for message in dict.fromkeys(self._bad_input):
            terminalreporter.write_line(printable(f"ERROR: {message}"), red=True)

    def _with_those_not_run(self) -> list[Claim]:
        def key(claim: Claim) -> tuple[str, ...]:
            return claim.model, claim.data, claim.name, claim.case

        ran = set(map(key, self._claims))
        claims = [
            *self._claims,
            *{key(claim): claim for claim in self._expected if key(claim) not in ran}.values(),
        ]
        return sorted(claims, key=lambda claim: (claim.model, claim.data))
