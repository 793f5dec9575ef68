"""The shortcut for a run's own responses file reads what the general reader does, or leaves it to that."""

import json

import pytest

from harness.choice.options import ScoreOptions
from harness.choice.recorded import reading
from harness.choice.recorded.saved import saved_rows
from harness.core.errors import InputError
from harness.report.folder import table_files

QUICK = {
    "as written": {},
    "long reasoning": {"response": "Let me think. " * 60 + "The answer is B.", "note": "why " * 200},
    "refused": {"response": None, "logprobs": None, "error": "filtered"},
    "no error": {"error": "none"},
    "stopped": {"error_share": 0.25, "limit": 7},
    "untidy cells": {"cluster": " \u200f", "metadata": {"subject": " Law\u200f"}, "answer": "a"},
    "no likelihoods": {"logprobs": []},
}
GENERAL = {
    "another column": {"judge": "me"},
    "a heading": {"metadata": {"Grade Level": "3"}},
    "a column named as a field": {"metadata": {"note": "x"}},
    "an untidy id": {"id": " 0"},
    "no options": {"options": []},
    "samples from 0": {"sample": 1},
    "a number as text": {"cut_off": "yes"},
}
REFUSED = {"the order is": {"order": [0, 0, 1, 2]}, "its columns give": {"logprobs": [-1.0, -2.0]}}


@pytest.fixture
def saved(simulate, questions, tmp_path):
    audit = simulate(lambda k, gold, request, rng: rng.randrange(k), questions(3, sizes=(4,)), 0)
    table = audit.tables["responses"].assign(model="m", data="d", status="valid")
    table = table[["model", "data", *table.columns.drop(["model", "data"])]]
    first, *others = b"".join(table_files({"responses": table})["responses.jsonl"]).decode().splitlines()

    def saved(change):
        path = tmp_path / "responses.jsonl"
        path.write_text("\n".join([json.dumps(json.loads(first) | change), *others]), "utf-8")
        return path

    return saved


def read(path):
    return reading.read_transcripts(path, ScoreOptions(), excerpts=True)["m", "d"]


@pytest.mark.parametrize("case", QUICK | GENERAL)
def test_both_readers_agree(saved, case, monkeypatch):
    path = saved((QUICK | GENERAL)[case])
    assert bool(saved_rows(enumerate(path.read_bytes().splitlines()), str)) == (case in QUICK)
    quickly = read(path)
    monkeypatch.setattr(reading, "saved_rows", lambda *_: None)
    assert quickly == read(path)


@pytest.mark.parametrize("error", REFUSED)
def test_a_bad_line_is_refused_with_its_place(saved, error):
    with pytest.raises(InputError, match=f"row 1: {error}"):
        read(saved(REFUSED[error]))


def test_a_repeated_key_is_refused(saved):
    path = saved({})
    path.write_bytes(path.read_bytes().replace(b'"note":', b'"response": "C", "note":', 1))
    with pytest.raises(InputError, match=r"row 1.*appears twice"):
        read(path)
