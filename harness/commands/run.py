"""Run the shipped claims from any folder. Takes pytest's options; `miqyas run --help` lists them."""

import argparse
import os
from pathlib import Path

from harness.cli import BAD_INPUT
from harness.paths import EVALS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.prefix_chars = "\0"  # Every option is pytest's.
    parser.add_argument("options", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> int:
    import pytest

    # Whatever tests and pytest configuration this folder has, they are not the evaluation's.
    isolated = ["-c", os.devnull, f"--rootdir={Path.cwd()}", "--noconftest", "-p", "no:cacheprovider"]
    status = pytest.main(
        [*isolated, "-p", "harness.plugin", "--import-mode=importlib", str(EVALS), *args.options]
    )
    return BAD_INPUT if status == pytest.ExitCode.USAGE_ERROR else int(status)
