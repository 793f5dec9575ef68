"""List the runs that a results folder holds, or remove earlier ones."""

import argparse
import os
from contextlib import suppress
from pathlib import Path

from harness.commands import user_path
from harness.core.errors import InputError
from harness.core.text import printable, size
from harness.data.messages import some
from harness.report.keeping import writing
from harness.report.saved import EARLIER, RECORD, SavedRun, saved_run, saved_runs
from harness.runtime.settings import configure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "prune"), default="list")
    parser.add_argument(
        "runs",
        nargs="*",
        help="Earlier runs to prune, as listed. With none, those go that hold nothing paid for or edited.",
    )
    parser.add_argument("--results", type=user_path, help="The results folder (default results/).")


def run(args: argparse.Namespace) -> int:
    from harness.report.grids import grid

    folder = args.results or configure({}, Path.cwd())[0].results
    if args.action == "prune":
        earlier = [run for run in _runs(folder) if run.folder.parent.name == EARLIER and run.folder != folder]
        chosen = [_named(name, earlier, folder) for name in args.runs] or list(filter(_can_go, earlier))
        for one in {run.folder: run for run in chosen}.values():
            _remove(one)
    rows = [_row(run) for run in _runs(folder)]
    header = ["run", "created", "models", "data", "status", "server", "size"]
    print(printable(grid(f"{folder}:", header, rows) if rows else f"{folder} holds no results."))
    return 0


def _runs(folder: Path) -> list[SavedRun]:
    """Its own run and those in its subfolders, each followed by the runs that it replaced, latest first."""
    inner = sorted(path for path in folder.glob("[!.]*/") if path.name != EARLIER)
    return [
        run
        for place in (folder, *inner)
        for run in (saved_run(place), *saved_runs(place / EARLIER)[::-1])
        if run
    ]


def _row(run: SavedRun) -> list[object]:
    def distinct(key: str) -> str:
        return some(dict.fromkeys(str(one.get(key, "")) for one in run.record["evaluations"]), 3)

    return [
        run.folder,
        run.record.get("created", ""),
        *map(distinct, ("model", "data", "status")),
        "yes" * _has_server_answers(run),
        size(sum((run.folder / name).stat().st_size for name in (RECORD, *run.names))),
    ]


def _has_server_answers(run: SavedRun) -> bool:
    return any((one.get("weights") or {}).get("backend") == "server" for one in run.record["evaluations"])


def _named(name: str, earlier: list[SavedRun], folder: Path) -> SavedRun:
    found = [
        run for run in earlier if name == run.folder.name or Path(name).resolve() == run.folder.resolve()
    ]
    if len(found) != 1:
        raise InputError(
            f"{name} is not one earlier run in {folder}, so nothing was removed. "
            f"Name a folder under {EARLIER}/ as `miqyas results` lists it."
        )
    return found[0]


def _can_go(run: SavedRun) -> bool:
    """Whether a run may be pruned without being named. If not, the reason is printed."""
    if _has_server_answers(run):
        reason = "it holds a server's answers"
    elif not run.is_checkable:
        reason = "its record has no checksums, so it may hold your edits"
    elif run.edited:
        reason = f"you have edited {some(run.edited)}"
    else:
        return True
    print(printable(f"Kept {run.folder}: {reason}. Name it to remove it."))
    return False


def _remove(run: SavedRun) -> None:
    """The record goes last, so that pruning again finishes what an interruption left."""
    with writing(run.folder.parent.parent):
        own = [run.folder / name for name in run.names if name not in run.edited]
        if not run.is_checkable:  # The record was written last, so a later file has been edited.
            written = (run.folder / RECORD).stat().st_mtime
            own = [path for path in own if path.stat().st_mtime <= written]
        for path in (*own, run.folder / RECORD):
            path.unlink(missing_ok=True)
        for folder, _, _ in os.walk(run.folder, topdown=False):
            with suppress(OSError):
                Path(folder).rmdir()
    left = ", but for the files that you edited or added" if run.folder.exists() else ""
    print(printable(f"Removed {run.folder}{left}."))
