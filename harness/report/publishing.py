"""Everything that a run leaves in its results folder."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness.report.contents import Contents
from harness.report.folder import read_results, record_of, table_files
from harness.report.keeping import Destination, Occupied, alternatives, replace_run, writing
from harness.report.page import files_of
from harness.report.presentation import require_kinds
from harness.report.results import Results
from harness.report.saved import saved_run, table_file
from harness.runtime.files import Content


def publish(contents: Contents, folder: Path) -> Destination:
    """Write a run's tables, record and report. If a file of the user's is in the way, they go elsewhere."""
    results, report = contents.results, {}
    try:
        report = files_of(contents, saved_run(folder))
    finally:  # A fault in the report must not cost a run its tables.
        written = _write(record_of(results), {**table_files(results.tables), **report}, folder)
    return written


def revise(
    folder: Path, change: Callable[[Results], Results] = lambda same: same, empty: Results | None = None
) -> Destination:
    """Write the folder's report again, after any `change` to its results. Other tables are left untouched.

    `empty` stands for the results of a folder that has none. Without it, such a folder is refused.
    """
    if not (empty or saved_run(folder)):
        read_results(folder)  # Says what is wrong, before a lock is made there.
    with writing(folder):
        run = saved_run(folder)
        before = empty if empty and not run else read_results(folder, responses=False)
        require_kinds(before, folder)
        after = change(before)
        changed = {
            name: table for name, table in after.tables.items() if table is not before.tables.get(name)
        }
        replaced = changed.keys() | (before.tables.keys() - after.tables.keys())
        same = {
            name: text for name, text in (run.record["tables"] if run else {}).items() if name not in replaced
        }
        record = record_of(after)
        record["tables"] = same | {name: record["tables"][name] for name in changed}
        files = {**table_files(changed), **files_of(Contents(after), run)}
        return Destination(folder, replace_run(folder, record, files, carried=list(map(table_file, same))))


def _write(record: Mapping[str, Any], files: Mapping[str, Content], wanted: Path) -> Destination:
    notes: tuple[str, ...] = ()
    for folder in alternatives(wanted):
        try:
            with writing(folder):
                notes += replace_run(folder, record, files)
            break
        except Occupied as occupied:
            notes += (f"{occupied.cause}, so this run's results are not there.",)
    return Destination(folder, notes)
