"""The `miqyas` command."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from harness import __doc__ as description
from harness import commands
from harness.core.errors import InputError, NotApplicable
from harness.core.text import printable
from harness.runtime.allocator import keep_freed_memory
from harness.runtime.progress import allow_any_text

BAD_INPUT = 2
_IN_ORDER = ("data", "run")
"""argparse cannot mix options among the arguments of these: they have subcommands, or take the rest."""


def main(argv: Sequence[str] | None = None) -> int:
    allow_any_text()
    keep_freed_memory()
    args = _parsed(sys.argv[1:] if argv is None else argv)
    try:
        return args.command_module.run(args)
    except (InputError, NotApplicable, OSError) as error:
        print(f"miqyas: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT


def _parsed(argv: Sequence[str]) -> argparse.Namespace:
    """A command's arguments, among which its options may stand anywhere."""
    parser = argparse.ArgumentParser(prog="miqyas", description=description, allow_abbrev=False)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    names = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    asked = [name for name in argv[:1] if name in names]
    for name in asked or names:  # One alone is quicker to import.
        module = importlib.import_module(f"{commands.__name__}.{name}")
        command = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(command_module=module)
        module.add_arguments(command)
        if asked and name not in _IN_ORDER:
            return command.parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)
