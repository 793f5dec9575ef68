"""Small, quick runs of a user's suite that a test can disturb."""

import copy
import os
import shutil
import signal
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import projects
from projects import Project, Run

from harness.paths import FIXTURES
from harness.report.folder import read_results

HERE = Path(__file__).parent
SMALL = ("--task=pos", "--prompt=free", "--audit=option-position", "--max-tokens=1", "--batch-tokens=400")
_PYTEST = ("-q", "--assert=plain", "-p", "fault_plugin")
_UNUSED = ("cacheprovider", "hypothesispytest", "anyio", "unraisableexception")


class Rig(Project):
    @classmethod
    def make(cls, folder, model):
        rig = cls(folder, model)
        for name, rows in {"words": 100, "questions": 4}.items():
            lines = (folder / f"{name}.csv").read_text("utf-8").splitlines(keepends=True)
            (folder / f"{name}.csv").write_text("".join(lines[: 1 + rows]), "utf-8")
        header, *pairs = (FIXTURES / "data/starter-pairs.csv").read_text("utf-8").splitlines(keepends=True)
        (folder / "pairs.csv").write_text("".join([header, *pairs[:48:3], *pairs[-24::5]]), "utf-8")
        return rig

    def copy(self, folder):
        other = copy.copy(self)
        other.folder, other.store = shutil.copytree(self.folder, folder), folder / "store"
        other.env = self.env | {"MIQYAS_STORE": str(other.store)}
        return other

    def own_model(self):
        """From now on use a copy of the model, which the test may edit or remove."""
        self.model = shutil.copytree(self.model, self.folder.parent / self.model.name)
        return self.model

    def gate(self, *data, **options):
        with self.start_gate(*data, **options) as started:
            return started.finish()

    def start_gate(self, *data, args=(), **options):
        files = [f"--data={name}.csv" for name in data]
        return self.start(f"--model={self.model}", *files, *SMALL, "-m", "invariant", *args, **options)

    def run(self, *args, **options):
        with self.start(*args, **options) as started:
            return started.finish()

    @contextmanager
    def start(self, *args, plant="", **env):
        """pytest, in a process group of its own. `plant` names functions that fault_plugin calls first."""
        args = [*_PYTEST, *(f"-pno:{name}" for name in _UNUSED), *map(str, args)]
        env = self.environment(PLANT=plant, PYTHONPATH=str(HERE), TMPDIR=str(self.folder.parent), **env)
        with tempfile.NamedTemporaryFile() as output:
            process = projects._FORKS.Process(
                target=_in_group,
                args=("pytest", args, self.folder, env, output.name, projects.bytecode().name),
            )
            process.start()
            try:
                yield Started(process, Path(output.name))
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


class Started:
    def __init__(self, process, output):
        self.process, self._output = process, output

    def output(self):
        return self._output.read_text("utf-8")

    def finish(self):
        self.process.join(200)
        run = Run(self.process.exitcode, self.output())
        assert run.status is not None, f"the run hangs: {run}"
        return run


def _in_group(*run):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    projects._in_fork(*run)


def tables(folder):
    return read_results(folder / "results").tables


def assert_undisturbed(rig, sound):
    from pandas.testing import assert_frame_equal

    found = tables(rig.folder)
    assert found.keys() == sound.tables.keys()
    for name, table in found.items():
        assert_frame_equal(table, sound.tables[name], atol=1e-4, obj=name)


def flip(path, where=0.5):
    content = bytearray(path.read_bytes())
    content[int(where * (len(content) - 1))] ^= 1
    path.write_bytes(content)
