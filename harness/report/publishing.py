"""Everything that a run leaves in its results folder."""

from pathlib import Path

from harness.report.folder import write_results
from harness.report.results import Results


def publish(results: Results, folder: Path) -> None:
    write_results(results, folder, {})
