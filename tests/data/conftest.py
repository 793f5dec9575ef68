import csv
import json
import tomllib

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.data.options import DataEntry, DataOptions
from harness.data.sampling import limited
from harness.data.sources import kind_of, load_questions, load_words
from harness.paths import FIXTURES


@pytest.fixture(scope="session")
def load():
    def load(source, **options):
        entry = source if isinstance(source, DataEntry) else DataEntry(path=str(source))
        options = DataOptions(**options)
        read = {"words": load_words, "questions": load_questions}[kind_of(entry, options)]
        return limited(read(entry, options), options.limit)

    return load


@pytest.fixture(scope="session")
def registered():
    tables = tomllib.loads((FIXTURES / "data.toml").read_text("utf-8"))["data"]
    paths = {
        name: {"path": str(FIXTURES / table["path"])} for name, table in tables.items() if "path" in table
    }
    return {name: DataEntry(id=name, **table | paths.get(name, {})) for name, table in tables.items()}


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes, rows under a header, or a workbook's rows by sheet."""

    def save(name, content):
        path = tmp_path / name
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".xlsx":
            book = openpyxl.Workbook(write_only=True)
            for title, rows in (content if isinstance(content, dict) else {"Sheet1": content}).items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
        elif path.suffix in (".csv", ".tsv"):
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(content)
        else:
            records = [dict(zip(content[0], row, strict=True)) for row in content[1:]]
            if path.suffix == ".parquet":
                pq.write_table(pa.Table.from_pylist(records), path)
            else:
                documents = records if path.suffix == ".jsonl" else [records]
                path.write_text("\n".join(map(json.dumps, documents)))
        return path

    return save
