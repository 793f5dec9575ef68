"""Seeing, pruning and merging stores, and the cache of analyses."""

import shutil

import numpy as np
import pytest
from fault_runs import assert_undisturbed, flip

from harness import cli
from harness.core.errors import InputError
from harness.store import documents
from harness.store.analyses import cached
from harness.store.models import Store


@pytest.fixture
def store_command(warm, capsys):
    def run(*args):
        status = cli.main(["store", *args, f"--store={warm.store}"])
        return status, "".join(capsys.readouterr())

    return run


def test_the_listing(warm, store_command):
    (stored,) = Store(warm.store).models()

    status, output = store_command()

    expected = [stored.path.name[:8], "tiny", stored.identity["revision"][:12], "float32", "cpu", "1"]
    assert status == 0
    assert output.splitlines()[-1].split()[:7] == [*expected, str(len(warm.tables["responses"]))]


def test_pruning_removes_only_analyses_and_damage(warm, store_command):
    broken = [min(warm.store.glob(f"models/*/{kind}/*")) for kind in ("states", "replies")]
    kept = set(warm.store.glob("models/**/*")) - set(broken)
    for path in broken:
        flip(path)

    status, output = store_command("prune")

    assert status == 0
    assert all(str(path) in output for path in broken)
    assert set(warm.store.glob("models/**/*")) == kept
    assert not list(warm.store.glob("analyses/*/*"))


def test_pruning_a_model_leaves_the_others(warm, store_command):
    other = Store(warm.store).model({"revision": "other"}, {})

    assert store_command("prune", "tiny", "misspelt")[0] == 2
    assert len(Store(warm.store).models()) == 2
    assert store_command("prune", "Tiny")[0] == 0
    assert Store(warm.store).folders() == [other.path]


def test_a_stored_model_whose_identity_is_damaged_is_listed_and_can_be_pruned(warm, store_command):
    (folder,) = Store(warm.store).folders()
    flip(folder / "model.json")

    assert "(damaged)" in store_command()[1]
    assert store_command("prune", folder.name[:8])[0] == 0
    assert not folder.exists()


def test_pruning_follows_no_link_out_of_the_store(warm, store_command, tmp_path):
    (folder,) = Store(warm.store).folders()
    outside = tmp_path / "outside"
    outside.mkdir()
    theirs = [outside / name for name in (f"{'0' * 64}.safetensors", "notes.json", ".their.unfinished")]
    for path in theirs:
        path.write_text("not the store's")
    for kind in ("states", "replies"):
        shutil.rmtree(folder / kind)
    for link in (
        folder / "states",
        folder / "replies",
        warm.store / "analyses/link",
        folder.with_name("a" * 24),
    ):
        link.symlink_to(outside)

    assert store_command("prune")[0] == 0
    assert store_command("prune", "tiny", "a" * 8)[0] == 0
    assert set(outside.iterdir()) == set(theirs)


def test_two_stores_merge_by_copying(cold, sound, tmp_path):
    """One has the states and the other the replies; together they need no weights."""
    for number, lacking in enumerate([("replies", "witnesses"), ("states", "bundles")]):
        part = shutil.copytree(sound.store, tmp_path / str(number), ignore=shutil.ignore_patterns(*lacking))
        shutil.copytree(part, cold.store, dirs_exist_ok=True)
    cold.model = "tiny"

    run = cold.gate("words", "questions", args=("--stored-only",))

    assert run.status == 0, run
    assert "is not at hand. The stored model" in run.output
    assert_undisturbed(cold, sound)


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(documents, "FORMAT", documents.FORMAT + 1)
        Store(tmp_path).model({"revision": "x"}, {})

    with pytest.raises(InputError, match="from a later Miqyas"):
        Store(tmp_path).models()


def test_a_cached_array_comes_back_as_it_was_whatever_its_strides(tmp_path):
    arrays = {"transposed": np.arange(6).reshape(2, 3).T, "stepped": np.arange(6)[::2]}
    cached(Store(tmp_path), "inputs", lambda: arrays)

    np.testing.assert_equal(dict(cached(Store(tmp_path), "inputs", dict)), arrays)
