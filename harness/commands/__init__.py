"""One module for each `miqyas` command, with `add_arguments(parser)` and `run(args) -> exit status`."""

import json
from collections.abc import Sequence
from pathlib import Path

from harness.core.records import Row


def user_path(text: str) -> Path:
    """A path as it was typed. A shell leaves the `~` of `--results=~/runs` as it is."""
    return Path(text).expanduser()


def as_json(runs: Sequence[Row]) -> str:
    """What --json prints: one run as an object, and several under `runs`."""
    return json.dumps(runs[0] if len(runs) == 1 else {"runs": runs}, indent=2, allow_nan=False)
