"""Frozen tables, through syrupy: one file for each model, data set, table and identity.

The controller's folder is the only real one. A remote worker gets a copy, and sends back what it writes.
"""

import tempfile
from collections.abc import Callable, Generator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from harness.digests import digest
from harness.errors import InputError
from harness.evaluation import Evaluation
from harness.files import write_atomically
from harness.plugin import snapshot_format
from harness.plugin.cases import pair_of
from harness.plugin.outcomes import ATTACHED, PROGRESS, conclude
from harness.plugin.session import from_controller
from harness.text import slug

_FOLDER = pytest.StashKey[Path]()


def pytest_configure(config: pytest.Config) -> None:
    # Otherwise --snapshot-update deletes the files of models that this run left out.
    config.option.disable_unused_snapshots = True
    config.addinivalue_line("filterwarnings", r"ignore:\s*Can not relate snapshot name")
    config.stash[_FOLDER] = config.rootpath / "snapshots"
    if (copies := from_controller(config, "snapshots")) is not None:
        temporary = tempfile.TemporaryDirectory()
        config.add_cleanup(temporary.cleanup)
        config.stash[_FOLDER] = Path(temporary.name)
        for name, content in copies.items():
            write_atomically(config.stash[_FOLDER] / name, content)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_terminal_summary(config: pytest.Config) -> Generator[None, None, None]:
    """Syrupy's own summary would only advise against the setting above."""
    config._syrupy.report = SimpleNamespace(lines=[])  # type: ignore[attr-defined]
    return (yield)


def pytest_configure_node(node: Any) -> None:
    folder, spec = node.config.stash[_FOLDER], node.gateway.spec
    if not spec.popen or spec.chdir:
        node.workerinput["snapshots"] = {
            path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("*/*/*.csv")
        }


def keep_snapshot(config: pytest.Config, name: str, content: bytes) -> None:
    """On the controller: a file that a remote worker wrote."""
    write_atomically(
        config.stash[_FOLDER].joinpath(*(part for part in Path(name).parts[-3:] if part == slug(part))),
        content,
    )


@pytest.fixture
def freeze(request: pytest.FixtureRequest, snapshot: SnapshotAssertion) -> Callable[[Evaluation, str], None]:
    """Compare one of an evaluation's tables with its snapshot, or write that under --snapshot-update."""
    config, item = request.config, request.node

    def freeze(evaluation: Evaluation, table: str) -> None:
        frozen = evaluation.freezable(table)
        name = Path(
            slug(evaluation.model), slug(evaluation.data), f"{slug(table)}.{digest(frozen.identity)[:10]}.csv"
        )
        path, current = config.stash[_FOLDER] / name, snapshot_format.serialize(frozen)
        updating = config.option.update_snapshots or (
            config.option.update_new_snapshots_only and not path.exists()
        )
        if not updating and not path.exists():
            conclude(item, outcome="not frozen")
            pytest.fail(_never_frozen(path, table, current), pytrace=False)
        if updating and pair_of(item) in config.stash[PROGRESS].invalid:
            pytest.fail("An invariant failed, so these scores are invalid and are not frozen.", pytrace=False)
        changes = _moved(path, current) if path.exists() else ["new"]
        if current != snapshot.use_extension(_extension(path)):
            heading = (
                f"{len(changes)} cells of snapshots/{name.as_posix()} moved by more than {frozen.tolerance}:"
            )
            pytest.fail(
                "\n  ".join([heading, *changes, "If that is intended, run with --snapshot-update."]),
                pytrace=False,
            )
        if changes:
            conclude(item, outcome="frozen")
            if from_controller(config, "snapshots") is not None:
                item.stash.setdefault(ATTACHED, {})["snapshot"] = (name.as_posix(), path.read_bytes())

    return freeze


def _moved(path: Path, current: str) -> list[str]:
    try:
        return snapshot_format.moved(path.read_text("utf-8"), current)
    except ValueError as error:
        raise InputError(
            f"{path} is not a snapshot that Miqyas can read ({error}). Restore it, "
            "or delete it and freeze again."
        ) from None


def _never_frozen(path: Path, table: str, current: str) -> str:
    own = snapshot_format.header(current)
    others = [
        snapshot_format.header(other.read_text("utf-8")) for other in path.parent.glob(f"{slug(table)}.*.csv")
    ]
    differing = (
        [key for key in {**own, **other} if own.get(key) != other.get(key) and key != "tolerance"]
        for other in others
    )
    nearest = min(differing, key=len, default=[])
    return (
        f"{table} has no snapshot"
        + (f" with this {', '.join(nearest)}" if nearest else "")
        + "; --snapshot-update writes one."
    )


def _extension(path: Path) -> type[SingleFileSnapshotExtension]:
    class Table(SingleFileSnapshotExtension):
        _write_mode = WriteMode.TEXT
        file_extension = "csv"

        @classmethod
        def dirname(cls, **_: Any) -> str:
            return str(path.parent)

        @classmethod
        def get_snapshot_name(cls, **_: Any) -> str:
            return path.stem

        @classmethod
        def matches_test_location(cls, **_: Any) -> bool:
            return True

        def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
            return not snapshot_format.moved(snapshot_data, serialized_data)

    return Table
