"""Rebuild a run's report from its results, or merge several runs' results into one folder."""

import argparse
from pathlib import Path

from harness.commands import user_path
from harness.core.errors import InputError
from harness.core.text import printable
from harness.runtime.settings import configure

_MERGED = Path("results/merged")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="*", type=user_path, help="Results folders (default: miqyas.toml's, else results/)."
    )
    parser.add_argument(
        "-o",
        "--output",
        type=user_path,
        help=f"Where merged results go (default {_MERGED}/). The inputs stay as they are.",
    )


def run(args: argparse.Namespace) -> int:
    from harness.compare.ranking.results import ranked, unranked
    from harness.report.contents import Contents
    from harness.report.folder import read_results
    from harness.report.keeping import destination
    from harness.report.merging import merged
    from harness.report.page import PAGE
    from harness.report.publishing import publish, revise

    named = args.results or [configure({}, Path.cwd())[0].results]
    folders = {folder.resolve(): folder for folder in named}
    output = args.output or (named[0] if len(folders) == 1 else _MERGED)
    if list(folders) == [output.resolve()]:
        written = revise(output)
    else:
        _check_free(output, is_input=output.resolve() in folders)
        output = destination(output, inputs=()).folder
        runs = {str(folder): unranked(read_results(folder)) for folder in folders.values()}
        written = publish(Contents(ranked(merged(runs))), output)
    print(printable("\n".join([*written.notes, f"Wrote {written.folder / PAGE}"])))
    return 0


def _check_free(output: Path, *, is_input: bool) -> None:
    """A merge takes the place of an earlier merge only, never that of a run's own results."""
    from harness.report.saved import saved_run

    if is_input or ((held := saved_run(output)) and "runs" not in held.record):
        raise InputError(f"{output} holds results that merging would replace. Name another folder with -o.")
