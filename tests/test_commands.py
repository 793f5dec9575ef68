"""The `miqyas` command prints anywhere, and loses nothing that it was not told to remove."""

import io
import json
import sys
from pathlib import Path

import pytest

from harness.cli import main
from harness.data.requests import Reply
from harness.store.models import Source, Store
from harness.store.replies import write_replies

TREEBANK = "1\tكتاب\tكتاب\tNOUN\t_\t_\t0\troot\t_\t_\n2\tجديد\tجديد\tADJ\t_\t_\t1\tamod\t_\t_\n\n"
BUILD = ["data", "build", "t.conllu", "-o", "words.jsonl"]
SERVER = {"backend": "server", "url": "http://127.0.0.1/v1", "source": "final", "revision": "v1"}


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MIQYAS_STORE", "store")
    Path("t.conllu").write_text(TREEBANK, "utf-8")
    return Store(Path("store"))


def put(store, source=None, **identity):
    stored = store.model(identity, {})
    stored.name("final")
    if source:
        stored.add_source(Source.of(source))
    return stored


@pytest.mark.parametrize(
    ("one", "other", "shown"),
    [
        ({"source": "runA/final", "revision": "a"}, {"source": "runB/final", "revision": "b"}, "runB/final"),
        ({"revision": "a"}, {"revision": "b"}, "revision b"),
        ({"revision": "a"}, SERVER | {"source": None}, SERVER["url"]),
        (SERVER | {"source": None}, SERVER | {"source": None, "revision": "v2"}, "revision v2"),
    ],
    ids=["two folders", "stored with no source", "a folder and a server", "two revisions of a server"],
)
def test_pruning_a_name_that_two_models_have_asks_which(store, capsys, one, other, shown):
    kept, removed = put(store, **one), put(store, **other)

    assert main(["store", "prune", "final"]) == 2
    asked = capsys.readouterr().err
    assert all(part in asked for part in (kept.path.name[:8], removed.path.name[:8], shown))
    assert len(store.folders()) == 2

    assert main(["store", "prune", removed.path.name[:8]]) == 0
    assert store.folders() == [kept.path]


@pytest.mark.parametrize(
    "other", [{"revision": "a", "dtype": "bfloat16"}, {"source": "final", "revision": "b"}]
)
def test_pruning_a_name_removes_every_dtype_and_revision_of_one_model(store, other):
    put(store, "final", revision="a"), put(store, **other)
    assert main(["store", "prune", "final"]) == 0
    assert not store.folders()


@pytest.mark.parametrize("damaged", ["replies/*.json", "**/*.json"])
def test_tidying_keeps_a_server_s_replies_even_if_damaged(store, damaged):
    stored = store.model(SERVER, {})
    write_replies(stored, {"key": Reply(text="A", logprobs=None)})
    for path in stored.path.glob(damaged):
        path.write_bytes(path.read_bytes()[:-1])
    for _ in range(2):
        assert main(["store", "prune"]) == 0
    assert len(list(stored.path.glob("replies/*.json"))) == 1


def test_building_words_keeps_an_earlier_build_once():
    assert [main(BUILD), main(BUILD)] == [0, 0]
    whole = Path("words.jsonl").read_bytes()
    assert not list(Path().glob("*.earlier-*"))

    assert [main(command) for command in ([*BUILD, "--first=1"], BUILD) * 2] == [0] * 4

    kept = [path.read_bytes() for path in Path().glob("words.jsonl.earlier-*")]
    assert sorted(kept) == [whole.splitlines(keepends=True)[0], whole]


def test_building_words_replaces_no_edited_file(capsys):
    assert main(BUILD) == 0
    edited = Path("words.jsonl").read_bytes().replace(b"ADJ", b"NOUN")
    Path("words.jsonl").write_bytes(edited)

    assert main(BUILD) == 2
    assert "you have edited it" in capsys.readouterr().err
    assert Path("words.jsonl").read_bytes() == edited


def test_building_without_camel_tools_says_what_to_do(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "camel_tools", None)
    assert main([*BUILD, "--analyzer=camel"]) == 2
    assert "`pip install camel-tools`" in capsys.readouterr().err


def test_init_replaces_no_file_and_no_link():
    Path("miqyas.toml").write_text("# mine")
    Path("pytest.ini").symlink_to("not-mounted/pytest.ini")

    assert main(["init", "."]) == 0
    assert Path("miqyas.toml").read_text() == "# mine"
    assert Path("pytest.ini").is_symlink()
    assert Path("conftest.py").is_file()


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_output_in_a_narrow_encoding_prints(monkeypatch, encoding):
    rows = [{"model": "نموذج", "id": n, "answer": "A", "response": "AB"[n % 2]} for n in range(8)]
    Path("said.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), encoding, write_through=True))

    assert main(["score", "said.jsonl"]) == main(["store"]) == 0
    printed = output.getvalue().decode(encoding)
    assert "\\u0646\\u0645" in printed
    assert "-" * 20 in printed
