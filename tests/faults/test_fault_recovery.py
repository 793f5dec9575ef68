"""After any mishap, the next run gives an undisturbed run's tables and redoes only what was unfinished."""

import os
import random
import shutil
import signal
import time
from collections import Counter

import pytest
from fault_runs import assert_undisturbed, flip

from harness.store.documents import read_document
from harness.store.models import Store, damaged
from harness.store.shards import read_shard

BOTH = ("words", "questions")


def files(folder, pattern="**/*"):
    """A file that is written again, even with the same bytes, has another entry."""
    found = (path for path in folder.glob(pattern) if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in found}


def finished(rig):
    """The files that hold the model's work."""
    shards = files(rig.store, "models/*/states/*.safetensors")
    states = {path: stamp for path, stamp in shards.items() if not read_shard(path).reference}
    return states | files(rig.store, "models/*/replies/*.json")


def assert_whole(rig, sound, seen=None):
    """Nothing that has a name is half-written, and results with a record are complete, or as last `seen`."""
    assert not [path for stored in Store(rig.store).folders() for path in damaged(stored)]
    if (rig.folder / "results/record.json").exists() and files(rig.folder / "results", "*") != seen:
        assert_undisturbed(rig, sound)


def assert_done_once(rig, kept):
    now, done = finished(rig), Counter()
    for path in now:
        done.update(
            read_document(path)["replies"].keys()
            if path.suffix == ".json"
            else [example.target for example in read_shard(path).examples]
        )
    assert kept.items() <= now.items()
    assert set(done.values()) == {1}


def assert_recovers(rig, sound):
    assert_whole(rig, sound)
    kept = finished(rig)
    run = rig.gate(*BOTH)
    assert run.status == 0, run
    assert_undisturbed(rig, sound)
    assert_done_once(rig, kept)
    assert not list(rig.store.glob("models/*/*/*.unfinished"))


def wait_for(condition, started):
    deadline = time.monotonic() + 200
    while not condition():
        assert started.process.is_alive(), started.finish()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_twenty_kills_at_random_moments(cold, sound):
    """A moment is one of the run's file operations. Kills pile up on one store until a run gets through."""
    rng, moments, kills = random.Random(0), (sound.folder / "writes").stat().st_size, 0
    assert len(finished(sound)) >= 8
    while kills < 20:
        kept, results = finished(cold), files(cold.folder / "results", "*")
        run = cold.gate(*BOTH, plant="kill", MOMENT=str(rng.randint(1, moments)))
        assert run.status in (0, -signal.SIGKILL), run
        assert_whole(cold, sound, seen=results)
        assert kept.items() <= finished(cold).items()
        if run.status:
            kills += 1
        else:
            assert (cold.folder / "results/record.json").exists()
            assert_done_once(cold, kept)
            assert not list(cold.folder.glob("results/**/*.unfinished"))
            shutil.rmtree(cold.store)
    assert_recovers(cold, sound)


@pytest.mark.parametrize("workers", [0, 2])
def test_ctrl_c(warm, sound, workers):
    shutil.rmtree(warm.store)
    earlier = files(warm.folder / "results")
    with warm.start_gate(*BOTH[::-1], plant="pause", args=("-n", workers)) as started:
        wait_for((warm.folder / "paused").exists, started)
        os.killpg(started.process.pid, signal.SIGINT)
        run = started.finish()
        # Inside the block, so that a worker that outlived the run and kept its lock would hang the next.
        assert run.status == pytest.ExitCode.INTERRUPTED, run
        assert files(warm.folder / "results") == earlier
        assert len(list(warm.store.glob("models/*/states/*.safetensors"))) == 2
        assert_recovers(warm, sound)


def test_a_crashed_worker(cold, sound):
    run = cold.gate(*BOTH, plant="crash_once", args=("-n", 2))

    assert run.status == 1, run
    assert "crashed while running" in run.output
    assert_undisturbed(cold, sound)
    assert_recovers(cold, sound)


def test_a_disk_that_fills_during_extraction(cold, sound):
    run = cold.gate("words", plant="full_disk_in_extraction")

    assert run.status == pytest.ExitCode.USAGE_ERROR, run
    assert f"Cannot write {cold.store}" in run.output
    assert len(finished(cold)) == 3
    assert_recovers(cold, sound)


def test_a_disk_that_fills_during_the_results_leaves_the_earlier_ones(warm):
    earlier = files(warm.folder / "results")

    run = warm.gate(*BOTH, plant="full_disk_in_results")

    assert run.status == pytest.ExitCode.USAGE_ERROR, run
    assert "Cannot write results/" in run.output
    assert files(warm.folder / "results") == earlier


def test_two_runs_on_one_store(cold, sound, tmp_path):
    other = cold.copy(tmp_path / "other")
    other.store, other.env = cold.store, cold.env
    with cold.start_gate(*BOTH, plant="pause") as first:
        wait_for((cold.folder / "paused").exists, first)
        with other.start_gate(*BOTH) as second:
            wait_for(lambda: "Waiting for another run" in second.output(), second)
            kept = finished(cold)
            (cold.folder / "paused").unlink()
            runs = first.finish(), second.finish()

    assert [run.status for run in runs] == [0, 0], runs
    assert_undisturbed(cold, sound)
    assert_undisturbed(other, sound)
    assert_done_once(cold, kept)


def shard(store, *, reference=False):
    return next(p for p in sorted(store.glob("models/*/states/*")) if read_shard(p).reference == reference)


def first(pattern):
    return lambda store: min(store.glob(pattern))


DAMAGE = {
    "states": (shard, 0.9),
    "shard header": (shard, 0.001),
    "reference shard": (lambda store: shard(store, reference=True), 0.9),
    "manifest": (first("models/*/bundles/*"), 0.5),
    "replies": (first("models/*/replies/*"), 0.5),
    "identity": (first("models/*/model.json"), 0.5),
    "reference reply": (first("models/*/witnesses/*"), 0.5),
    "analysis": (first("analyses/*/*"), 0.9),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_flipped_byte(warm, sound, kind):
    find, where = DAMAGE[kind]
    kept, path = finished(warm), find(warm.store)
    flip(path, where)
    kept.pop(path, None)

    run = warm.gate(*BOTH)

    assert run.status == 0, run
    assert_undisturbed(warm, sound)
    assert_done_once(warm, kept)


@pytest.mark.parametrize("kind", ["states", "manifest", "replies", "identity"])
def test_a_flipped_byte_with_the_weights_gone_is_named(warm, kind):
    warm.model = "tiny"
    shutil.rmtree(warm.folder / "results")
    find, where = DAMAGE[kind]
    flip(path := find(warm.store), where)

    run = warm.gate("questions" if kind == "replies" else "words", args=("--stored-only",))

    assert run.status == pytest.ExitCode.USAGE_ERROR, run
    assert f"ERROR: {path} is damaged" in run.output
    assert not (warm.folder / "results").exists()


@pytest.fixture
def read_only(warm):
    shutil.rmtree(warm.store / "analyses")
    paths = [warm.store, *warm.store.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    yield warm
    for path in paths:
        path.chmod(0o755)


def test_a_read_only_store_is_analysed(read_only, sound):
    before = files(read_only.store)

    run = read_only.gate(*BOTH, plant="obey_permissions")

    assert run.status == 0, run
    assert_undisturbed(read_only, sound)
    assert files(read_only.store) == before


def test_a_read_only_store_that_lacks_the_work_says_so(read_only):
    run = read_only.gate("words", plant="obey_permissions", args=["--prompt=full"])

    assert run.status == pytest.ExitCode.USAGE_ERROR, run
    assert f"Cannot write {read_only.store}" in run.output
    assert "choose another folder with --store" in run.output
