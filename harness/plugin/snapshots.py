"""Frozen tables, under syrupy's options: one file for each model, data set, table and identity.

Only the controller writes them, once it knows that the scores are valid. A remote worker reads a copy.
"""

import tempfile
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from harness.core.digests import digest
from harness.core.errors import InputError
from harness.core.evaluation import Evaluation
from harness.core.text import slug
from harness.plugin import snapshot_format
from harness.plugin.outcomes import conclude
from harness.plugin.session import from_controller
from harness.plugin.transfer import attachment
from harness.runtime.files import write_atomically

_FOLDER = pytest.StashKey[Path]()


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_FOLDER] = config.rootpath / "snapshots"
    if (copies := from_controller(config, "snapshots")) is not None:
        temporary = tempfile.TemporaryDirectory()
        config.add_cleanup(temporary.cleanup)
        config.stash[_FOLDER] = Path(temporary.name)
        for name, content in copies.items():
            write_atomically(config.stash[_FOLDER] / name, content)


def pytest_configure_node(node: Any) -> None:
    folder, spec = node.config.stash[_FOLDER], node.gateway.spec
    if not spec.popen or spec.chdir:
        node.workerinput["snapshots"] = {
            path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("*/*/*.csv")
        }


def write_snapshot(config: pytest.Config, name: str, content: str) -> None:
    parts = [part for part in Path(name).parts[-3:] if part not in ("/", "..")]
    write_atomically(config.stash[_FOLDER].joinpath(*parts), content.encode())


def unused(config: pytest.Config, used: Collection[str]) -> list[str]:
    """Snapshots beside those that the run `used`: of their tables under other settings, or of no claim's."""
    folder, option = config.stash[_FOLDER], config.option
    whole = not (option.keyword or option.deselect) and option.markexpr in ("", "frozen")
    whole &= not any(Path(arg.partition("::")[0]).is_file() for arg in config.args)
    tables = {name.rsplit(".", 2)[0]: (folder / name).exists() for name in used}
    beside = {path for name in used for path in (folder / name).parent.glob("*.csv")}
    names = sorted({path.relative_to(folder).as_posix() for path in beside} - set(used))
    return [name for name in names if tables.get(name.rsplit(".", 2)[0], whole)]


@pytest.fixture
def freeze(request: pytest.FixtureRequest) -> Callable[[Evaluation, str], None]:
    """Compare one of an evaluation's tables with its snapshot, or write that under --snapshot-update."""
    config, item = request.config, request.node

    def freeze(evaluation: Evaluation, table: str) -> None:
        __tracebackhide__ = True
        frozen = evaluation.freezable(table)
        name = Path(
            slug(evaluation.model), slug(evaluation.data), f"{slug(table)}.{digest(frozen.identity)[:10]}.csv"
        )
        path, current = config.stash[_FOLDER] / name, snapshot_format.serialize(frozen)
        attached = attachment(item)
        attached["pair"] = asdict(evaluation.pair)
        attached.setdefault("snapshots", {})[name.as_posix()] = None
        changes = _moved(path, current) if path.exists() else ["new"]
        if not changes:
            return
        if config.option.update_snapshots or (config.option.update_new_snapshots_only and not path.exists()):
            conclude(item, outcome="frozen")
            attached["snapshots"][name.as_posix()] = current
        elif path.exists():
            heading = (
                f"{len(changes)} cells of snapshots/{name.as_posix()} moved by more than {frozen.tolerance}:"
            )
            pytest.fail(
                "\n  ".join([heading, *changes, "If that is intended, run with --snapshot-update."]),
                pytrace=False,
            )
        else:
            conclude(item, outcome="not frozen")
            pytest.fail(_never_frozen(path, table, current), pytrace=False)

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
