"""Fill the store with every state and reply that analysis will need, and stop."""

import argparse
from pathlib import Path

from harness.core.errors import InputError
from harness.core.kinds import kinds
from harness.core.looks import Stoppable, account
from harness.core.options import add_options, given
from harness.runtime.settings import Measurement, configure, with_kinds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="Show the prompts, downloads, memory and disk, and stop."
    )
    add_options(with_kinds(Measurement), parser.add_argument)


def run(args: argparse.Namespace) -> int:
    from harness.core.text import printable
    from harness.runtime.jobs import jobs, say_cost
    from harness.runtime.suite import Suite

    suite = Suite(*configure(given(with_kinds(Measurement), args), Path.cwd()))
    for sentence in (sentence for model in suite.models for sentence in suite.skipped(model)):
        print(printable(sentence))
    if not (work := jobs(suite)):
        raise InputError(
            "There is nothing to extract: give words to a local model, or questions to one that answers."
        )
    say_cost(work)
    if suite.settings.until_decided and not args.dry_run:
        from harness.compare.stopping import all_decided

        for one in all_decided([suite.evaluation(job.pair) for job in work], suite.settings):
            if isinstance(one, Stoppable) and one.stop:
                run = one.record().get("weights", {}).get("stored_as")
                stored = f" The replies are stored as --revision={run}." if run else ""
                print(
                    printable(
                        f"{one.model} on {one.data}: {account(one.stop, kinds()[one.kind].items)}{stored}"
                    )
                )
                work = [job for job in work if job.pair != one.pair]
    for job in work:
        print(printable(job.forecast() if args.dry_run else job.fill()), flush=True)
    if not args.dry_run:
        suite.finish(suite.pairs)
        print(
            f"The store is {suite.store.path}. Copy it anywhere, "
            "and analyse with --store=FOLDER --stored-only."
        )
    return 0
