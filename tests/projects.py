"""A user's suite in a scratch folder, and runs of pytest and `miqyas` in it."""

import gc
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness import SHIPPED_KINDS, cli
from harness.paths import FIXTURES

# Importing these takes longer than a tiny run, so runs are forked from a process that has them.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "transformers.models.llama.modeling_llama",
        "transformers.models.auto.tokenization_auto",
        "accelerate",
        "sklearn.linear_model",
        "scipy.stats",
        "pandas",
        "pydantic.main",
        "pydantic.fields",
        "pytest",
        "harness.runtime.suite",
        *(place.partition(":")[0] for place in SHIPPED_KINDS),
    ]
)


@dataclass(frozen=True)
class Run:
    status: int
    output: str

    def __repr__(self):
        return f"exit status {self.status}:\n{self.output[-6000:]}"


class Project:
    """Has its own store, `words.csv` and `questions.csv` (the starter sets' first rows), and no snapshots."""

    def __init__(self, folder, model):
        self.folder, self.model, self.store = folder, model, folder / "store"
        self.env = {"MIQYAS_STORE": str(self.store), "COLUMNS": "160", "OMP_NUM_THREADS": "1"}
        assert self.miqyas("init", folder, cwd=folder.parent).status == 0
        for path in folder.glob("snapshots/*/*/*"):
            path.unlink()
        for name, rows in {"words": 160, "questions": 8}.items():
            lines = (FIXTURES / f"data/starter-{name}.csv").read_text("utf-8").splitlines(keepends=True)
            (folder / f"{name}.csv").write_text("".join(lines[: 1 + rows]), "utf-8")

    def probe(self, *args, **options):
        return self.pytest(f"--model={self.model}", "--data=words.csv", *args, **options)

    def audit(self, *args, **options):
        """By likelihood: random weights write no labels."""
        return self.pytest(
            f"--model={self.model}", "--data=questions.csv", "--likelihood-only", *args, **options
        )

    def pytest(self, *args, **options):
        return self._run(
            "pytest",
            [
                "-p",
                "no:cacheprovider",
                "-p",
                "no:hypothesispytest",
                "-W",
                "ignore::pytest.PytestAssertRewriteWarning",
                *args,
            ],
            **options,
        )

    def miqyas(self, *args, **options):
        return self._run("miqyas", args, **options)

    def table(self, name, results="results"):
        import pandas

        return pandas.read_csv(self.folder / results / f"{name}.csv")

    def record(self, results="results"):
        return json.loads((self.folder / results / "record.json").read_bytes())

    def environment(self, **extra):
        return (
            {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
            | self.env
            | extra
        )

    def _run(self, program, args, *, fresh=False, cwd=None, env=None):
        """`fresh` starts a new interpreter, for tests of what is imported or read at import."""
        args, cwd, env = list(map(str, args)), cwd or self.folder, self.environment(**env or {})
        if fresh:
            command = [str(Path(sys.executable).with_name(program)), *args]
            done = subprocess.run(
                command,
                cwd=cwd,
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                timeout=300,
            )
            return Run(done.returncode, done.stdout)
        with tempfile.NamedTemporaryFile() as output:
            process = _FORKS.Process(
                target=_in_fork, args=(program, args, cwd, env, output.name, bytecode().name)
            )
            process.start()
            process.join(300)
            process.kill()
            return Run(process.exitcode, output.read().decode())


def undrawn(chart, subject, identifier):
    """Stands in for matplotlib, which takes longer than a tiny run. The `real_figures` fixture draws."""
    return f'<svg xmlns="http://www.w3.org/2000/svg" id="{identifier}"/>'.encode(), identifier.encode()


@cache
def bytecode():
    """The folder in which forked runs share compiled modules, where Python is told to write none."""
    return tempfile.TemporaryDirectory()


def _in_fork(program, args, cwd, env, output, compiled):
    # Compiling the harness, and collecting the libraries' garbage, would take longer than the run.
    if sys.dont_write_bytecode:
        sys.pycache_prefix, sys.dont_write_bytecode = compiled, False
    gc.freeze()
    import pytest

    from harness.report import figures

    gc.freeze()  # pytest ends by collecting garbage, which would search and copy all that is preloaded.
    figures._draw = undrawn
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.exit(int(pytest.main(args) if program == "pytest" else cli.main(args)))
