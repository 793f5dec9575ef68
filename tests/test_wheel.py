import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_wheel_is_one_package_that_runs_outside_the_checkout(project, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=Path(__file__).parents[1],
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {"harness"}
        wheel.extractall(tmp_path / "site")
    installed, suite = {"fresh": True, "env": {"PYTHONPATH": str(tmp_path / "site")}}, tmp_path / "own"

    assert project.miqyas("init", suite, **installed).status == 0
    run = project.miqyas(
        "run", "-v", "-rs", f"--model={project.model}", "--limit=80", "--likelihood-only", **installed
    )

    assert run.status == 0, run
    assert "site/harness/evals" in run.output
    assert (project.folder / "results/report.html").is_file()
    assert (suite / ".github/workflows/miqyas.yml").is_file()
    assert list(suite.glob("snapshots/smollm2-135m/starter-words/probing.*.csv"))
