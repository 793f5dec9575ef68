"""Rank models on the items that they share, from the store, results files or results folders."""

import argparse
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from harness.commands import as_json, user_path
from harness.core.options import add_options, given
from harness.core.records import Row
from harness.runtime.settings import Measurement, configure, with_kinds

if TYPE_CHECKING:
    from harness.report.rankings import RankingRecord

_NOT_ITS_OWN = ("--model", "--all-models", "--random-weights", "--stored-only", "--by")
_NOTHING_RANKED = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0, or 2 for bad input or if no two models can be ranked."
    parser.add_argument(
        "models",
        nargs="+",
        help="Results files, results folders, or stored models named as --model names one.",
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    parser.add_argument(
        "--results", type=user_path, help="Add ranking.csv, LaTeX and the report to this folder."
    )
    add_options(with_kinds(Measurement), parser.add_argument, without=_NOT_ITS_OWN)


def run(args: argparse.Namespace) -> int:
    from harness.compare.ranking.results import add_to_folder
    from harness.compare.ranking.sources import rankings_named
    from harness.compare.ranking.text import section
    from harness.report.page import PAGE
    from harness.runtime.progress import say

    typed = given(with_kinds(Measurement), args)
    settings, registry = configure(typed, Path.cwd())
    rankings, notes = rankings_named(args.models, settings, registry, typed)
    records = [ranking.record() for ranking in rankings]
    if args.json:
        print(as_json(list(map(_as_object, records))))
    else:
        print("\n\n".join(section(record, shutil.get_terminal_size().columns) for record in records))
    if args.results:
        written = add_to_folder(records, settings.recorded(), args.results)
        notes += [*written.notes, f"Wrote {written.folder / PAGE}"]
    for note in notes:
        say(note)
    return 0 if any(record.ranked for record in records) else _NOTHING_RANKED


def _as_object(record: "RankingRecord") -> Row:
    """A ranking as --json prints it: the ranked models, every difference, and then the rest of the record."""
    from harness.report.rankings import DIFFERENCES, RANKING

    fields = asdict(record)
    tables = {name: rows for name, rows in fields.pop("tables").items() if name != RANKING}
    return {"ranking": record.ranked, "pairs": tables.pop(DIFFERENCES, []), **fields, "tables": tables}
