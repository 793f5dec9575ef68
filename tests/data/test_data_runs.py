"""A responses file that Miqyas wrote is read at any size. Other files keep their limits."""

import json

import pandas as pd
import pytest

from harness.choice.options import ScoreOptions
from harness.choice.recorded.reading import read_transcripts
from harness.choice.records import Response
from harness.core.errors import InputError
from harness.data import limits
from harness.data.formats.runs import runs_in
from harness.data.tables import read_table
from harness.report.folder import table_files

MODELS = ["a/b", 'نموذج "2"', "c"]


def written(models=MODELS, text="أ"):
    """As a run writes them."""
    rows = [
        {"model": model, "data": "exam"}
        | Response(audit="recorded", id=str(n), variant="", n_options=4, gold=0, text=text).row()
        for model in models
        for n in range(5)
    ]
    return b"".join(table_files({"responses": pd.DataFrame(rows)})["responses.jsonl"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "copy.jsonl"


@pytest.fixture
def low_limits(monkeypatch):
    for name in ("BYTES", "ROWS", "VALUES", "LINE"):
        monkeypatch.setattr(
            limits, name, limits.Limit(3, name) if name != "VALUES" else limits.Limit(50, name)
        )


@pytest.mark.usefixtures("low_limits")
@pytest.mark.parametrize(
    "saved",
    [
        lambda lines: b"".join(lines),
        lambda lines: b"\xef\xbb\xbf" + b"\r\n".join(lines),
        lambda lines: b"".join(lines[::2] + lines[1::2]),
        lambda lines: "\n".join(json.dumps(json.loads(line)) for line in lines).encode(),
    ],
    ids=["as written", "with a mark and blank lines", "interleaved", "rewritten"],
)
@pytest.mark.parametrize("options", [{}, {"encoding": "cp1256"}])
def test_its_own_file_is_read_whatever_its_size(path, saved, options):
    path.write_bytes(saved(written().splitlines(keepends=True)))
    transcripts = read_transcripts(path, ScoreOptions(**options))
    assert {model: [one.text for one in found.responses] for (model, _), found in transcripts.items()} == {
        model: ["أ"] * 5 for model in MODELS
    }


@pytest.mark.usefixtures("low_limits")
def test_another_file_is_still_refused(path):
    path.write_bytes(written() + b'{"id": 1, "answer": "A", "response": "A"}')
    with pytest.raises(InputError, match="over the limit of 3 BYTES"):
        read_transcripts(path, ScoreOptions())


def test_one_run_is_read_without_the_others_and_keeps_its_row_numbers(path):
    path.write_bytes(written().replace(b'"id":"4"', b'"id":', 1))
    first, second, _ = runs_in(path, options := ScoreOptions())
    assert [row.where for row in read_table(path, options, bool, run=second).rows] == [
        f"row {n}" for n in range(6, 11)
    ]
    with pytest.raises(InputError, match="row 5: not valid JSON"):
        read_table(path, options, bool, run=first)


def test_a_file_that_is_written_again_is_read_again(path):
    for models in (["a"], ["b", "c"]):
        path.write_bytes(written(models))
        assert [model for model, _ in runs_in(path, ScoreOptions())] == models


def test_only_a_response_may_make_a_line_long(path):
    long = "hm " * limits.LINE.most
    for content in (written(["a"], long), json.dumps({"answer": "A", "response": long}).encode()):
        path.write_bytes(content)
        assert read_table(path, ScoreOptions(), bool).rows[0].text("response") == long
    path.write_text(json.dumps({"surface": long}))
    with pytest.raises(InputError, match="line 1: over the limit of 1,048,576 characters"):
        read_table(path, ScoreOptions(), bool)
