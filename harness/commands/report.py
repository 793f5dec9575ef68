"""Rebuild a run's report from its results, or merge several runs' results into one folder."""

import argparse
from pathlib import Path

from harness.errors import InputError
from harness.text import printable

_RESULTS = Path("results")
_MERGED = _RESULTS / "merged"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="*", type=Path, default=[_RESULTS], help=f"Results folders (default {_RESULTS}/)."
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        help=f"Where merged results go (default {_MERGED}/). The inputs stay as they are.",
    )


def run(args: argparse.Namespace) -> int:
    from harness.report.folder import read_results
    from harness.report.merging import merged
    from harness.report.page import PAGE
    from harness.report.publishing import publish, rebuild

    folders = {folder.resolve(): folder for folder in args.results}
    output = args.output or (args.results[0] if len(folders) == 1 else _MERGED)
    if list(folders) == [output.resolve()]:
        rebuild(output)
    else:
        _check_free(output, is_input=output.resolve() in folders)
        publish(merged({str(folder): read_results(folder) for folder in folders.values()}), output)
    print(printable(f"Wrote {output / PAGE}"))
    return 0


def _check_free(output: Path, *, is_input: bool) -> None:
    """Only an earlier merge may be replaced: it can be made again without a model."""
    from harness.report.folder import RECORD, read_results

    if is_input or ((output / RECORD).exists() and "runs" not in read_results(output).record):
        raise InputError(f"{output} holds results that merging would replace. Name another folder with -o.")
