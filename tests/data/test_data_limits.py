"""Small files that would unpack to gigabytes. They are read in a process capped at 2 GiB."""

import os
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.core.errors import InputError
from harness.data import limits

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from harness.cli import main
print([main(["data", "check", name]) for name in sys.argv[1:]])
"""


def workbook(save, name, rows=b"", more=()):
    path = save(name, [["surface"], ["a"]])
    with zipfile.ZipFile(path) as archive:
        parts = {part: archive.read(part) for part in archive.namelist()} | dict(more)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for part, xml in parts.items():
            archive.writestr(part, xml.replace(b"</sheetData>", rows + b"</sheetData>"))
    return path


def zip_bomb(save):
    path = workbook(save, "bomb.xlsx")
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("x", "w") as part,
    ):
        for _ in range(257):
            part.write(bytes(2**20))
    return path


def parquet(path, nested):
    repeated = pa.DictionaryArray.from_arrays(pa.array([0] * 20_000), pa.array(["x" * 500_000]))
    column = pa.ListArray.from_arrays([0, 20_000], repeated) if nested else repeated
    pq.write_table(pa.table({"surface": column}), path, store_schema=False, write_statistics=False)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is enforced on Linux")
def test_bombs_are_refused_under_a_cap(save, tmp_path):
    uses = b"".join(b'<row r="%d"><c r="A%d" t="s"><v>0</v></c></row>' % (n, n) for n in range(3, 5000))
    shared = {"xl/sharedStrings.xml": b"<sst><si><t>" + b"x" * 10**6 + b"</t></si></sst>"}
    files = [
        zip_bomb(save),
        workbook(save, "far.xlsx", b'<row r="400000"><c r="GZ400000"><v>1</v></c></row>'),
        workbook(save, "unplaced.xlsx", b'<row r="400000">' + b"<c><v>1</v></c>" * 200 + b"</row>"),
        workbook(save, "shared.xlsx", uses, shared),
        parquet(tmp_path / "flat.parquet", nested=False),
        parquet(tmp_path / "nested.parquet", nested=True),
        save("line.csv", "surface\n" + "a" * 2**21),
        save("wide.csv", "surface" + ",a" * 100_000),
        save("lists.json", "[" + "[]," * 6_000_000 + "[]]"),
    ]
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", CAPPED, *files], env=env, capture_output=True, text=True)
    assert done.stdout.strip() == str([2] * len(files)), done.stderr
    assert done.stderr.count("over the limit of") == len(files), done.stderr


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet", "xlsx"])
def test_the_row_limit_is_exact(save, load, monkeypatch, suffix):
    monkeypatch.setattr(limits, "ROWS", limits.Limit(3, "rows"))
    assert len(load(save(f"w.{suffix}", [["surface"], ["a"], ["b"], ["c"]])).rows) == 3
    with pytest.raises(InputError, match="over the limit of 3 rows"):
        load(save(f"w.{suffix}", [["surface"], ["a"], ["b"], ["c"], ["d"]]))
