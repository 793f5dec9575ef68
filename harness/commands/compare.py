"""Compare a new model with a baseline, from the store or two responses files, and gate on the difference."""

import argparse
from dataclasses import asdict
from pathlib import Path

from harness.commands import as_json, user_path
from harness.compare.records import ComparisonRecord
from harness.core.options import add_options, given
from harness.core.records import Row
from harness.runtime.settings import Comparing, configure, with_kinds

_NOT_ITS_OWN = ("--model", "--all-models", "--random-weights", "--stored-only")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 not worse, 1 worse, 2 invalid or bad input, 3 inconclusive."
    parser.add_argument("base", help="A responses file, or a stored model named as --model names one.")
    parser.add_argument("new", help="Likewise.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    parser.add_argument("--results", type=user_path, help="Add CSV, LaTeX and the report to this folder.")
    add_options(with_kinds(Comparing), parser.add_argument, without=_NOT_ITS_OWN)


def run(args: argparse.Namespace) -> int:
    from harness.compare.comparison import Comparison, Side
    from harness.compare.gate import EXIT_STATUS, deciding
    from harness.compare.stored import stored_evaluations
    from harness.compare.text import section
    from harness.runtime.progress import say

    typed = given(with_kinds(Comparing), args)
    settings, registry = configure(typed, Path.cwd())
    comparisons = [
        Comparison(Side(base, base.check_all()), Side(new, new.check_all()), settings, left, unfit)
        for base, new, left, unfit in stored_evaluations((args.base, args.new), settings, registry, typed)
    ]
    records = [comparison.record() for comparison in comparisons]
    if args.results:
        from harness.compare.results import add_to_folder

        for note in add_to_folder(records, settings.recorded(), args.results).notes:
            say(note)
    if args.json:
        print(as_json(list(map(_as_object, records))))
    else:
        print("\n\n".join("\n\n".join(section(record)) for record in records))
    gates = [gate for comparison in comparisons for gate in comparison.gates]
    if gates:
        return EXIT_STATUS[deciding(gates).verdict]
    return 0 if all(comparison.readable for comparison in comparisons) else EXIT_STATUS["invalid"]


def _as_object(record: ComparisonRecord) -> Row:
    """A comparison as --json prints it: the first row of the table `compare`, and then the whole record."""
    head = {"model": record.model, "data": record.data, **record.tables["compare"][0]}
    return head | {"questions_needed": record.gate and record.gate.questions_needed} | asdict(record)
