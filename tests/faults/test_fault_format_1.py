"""Every release opens a store and snapshots of format version 1, with no model present."""

import shutil

import pytest
from fault_runs import HERE


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_format_1_still_gives_its_snapshots(cold, dtype):
    shutil.copytree(HERE / "format_1", cold.folder, dirs_exist_ok=True)

    run = cold.run("--model=tiny", "--stored-only", f"--dtype={dtype}", plant="no_network")

    assert run.status == 0, run
    record = cold.record()
    assert [evaluation["status"] for evaluation in record["evaluations"]] == ["valid", "valid"]
    assert [claim["outcome"] for claim in record["claims"]].count("unchanged") == 7
    assert all("earlier version" in evaluation["weights"]["older"] for evaluation in record["evaluations"])
    assert not (cold.folder / "network").exists()
