"""Everything that a run leaves in its results folder."""

import json
from pathlib import Path

from harness.files import write_together
from harness.report.folder import RECORD, read_results, write_results
from harness.report.page import report_files
from harness.report.results import Results


def publish(results: Results, folder: Path) -> None:
    extras: dict[str, bytes] = {}
    try:
        extras = report_files(results)
    finally:  # A fault in the report must not cost a run its tables.
        write_results(results, folder, extras)


def rebuild(folder: Path) -> None:
    """Write the report and its exports again. The tables are only read, so an interruption loses nothing."""
    files = report_files(read_results(folder))
    record = json.loads((folder / RECORD).read_bytes())
    record["files"] = sorted({*record.get("files", ()), *files})
    files[RECORD] = json.dumps(record, indent=1, ensure_ascii=False).encode()
    write_together({folder / name: content for name, content in files.items()})
