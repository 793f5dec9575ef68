"""Hub data sets, from a hub on this machine and from folders. The real hub is never asked."""

import gzip
import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest

from harness.core.errors import InputError
from harness.data.options import DataEntry

COMMIT = "c" * 40


def card(splits):
    """A data set's README, from the files of each configuration's splits."""
    configs = [
        {"config_name": name, "data_files": [{"split": s, "path": p} for s, p in own.items()]}
        for name, own in splits.items()
    ]
    return f"---\n{json.dumps({'configs': configs})}\n---\n".encode()


def parquet(records):
    pd.DataFrame(records).to_parquet(content := BytesIO())
    return content.getvalue()


def questions(name, keys):
    return parquet([{"question": f"{name} {key}?", "choices": list("wxyz"), "answer": key} for key in keys])


QUIZ = {
    "README.md": card({n: {s: f"{n}/{s}-*" for s in ("test", "dev", "train")} for n in ("art", "law")}),
    **{f"{n}/test-00000-of-00001.parquet": questions(n, [0, 3]) for n in ("art", "law")},
    **{
        f"{n}/{s}-00000-of-00001.parquet": questions(f"{n} {s}", [1])
        for n in ("art", "law")
        for s in ("dev", "train")
    },
}


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files` as the data set org/quiz."""

    def do_HEAD(self):
        url, files = urlsplit(self.path), self.server.files
        path = unquote(url.path)
        self.server.asked.append(f"{self.command} {path}")
        body, missing = None, "EntryNotFound"
        if "/org/quiz" not in path:
            missing = "RepoNotFound"
        elif "/resolve/" in path:
            body = files.get(path.split("/", 6)[6])
        elif "/tree/" in path:
            body = self.tree([*path.split("/", 7), ""][7], "recursive=true" in url.query.lower())
        else:
            body = json.dumps({"id": "org/quiz", "sha": self.server.commit}).encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("ETag", f'"{hashlib.sha256(body or b"").hexdigest()}"')
        self.send_header("X-Repo-Commit", self.server.commit)
        if not body:
            self.send_header("X-Error-Code", missing)
        self.end_headers()
        return body or b""

    def tree(self, folder, recursive):
        files = {PurePosixPath(name): len(content) for name, content in self.server.files.items()}
        paths = {*files, *(parent for path in files for parent in path.parents[:-1])}
        inside = [
            p for p in sorted(paths) if PurePosixPath(folder) in (p.parents if recursive else [p.parent])
        ]
        listed = [
            {
                "type": "file" if p in files else "directory",
                "path": str(p),
                "size": files.get(p, 0),
                "oid": "0",
            }
            for p in inside
        ]
        return json.dumps(listed).encode() if listed else None

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def test_a_hub_data_set_is_fetched_once_and_then_needs_no_network(project, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked, server.commit = QUIZ, [], COMMIT
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        project.env |= {name: "" for name in os.environ if name.startswith("HF_") and "TOKEN" in name}
        project.env |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            **{name: str(tmp_path / name) for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME")},
            **{"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"},
        }
        check = ("data", "check", "hf:org/quiz:*", "--json")

        absent = project.miqyas(
            "extract", f"--model={project.model}", "--data=hf:org/quiz:*", "--stored-only", fresh=True
        )
        assert (absent.status, server.asked) == (2, [])
        assert "not on this machine" in absent.output
        first = project.miqyas(*check, fresh=True)
        server.shutdown()

    found = json.loads(first.output[first.output.index("{") :])
    assert (found["rows"], found["solved_examples"], found["revision"]) == (4, 2, COMMIT)
    assert found["columns"]["subject"]["values"] == {"art": 2, "law": 2}
    assert not [asked for asked in server.asked if "/resolve/" in asked and "train" in asked]
    assert json.loads(project.miqyas(*check, fresh=True).output) == found


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Writes a repository's files under MIQYAS_DATA."""
    import datasets

    monkeypatch.setenv("MIQYAS_DATA", str(tmp_path))
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr("harness.data.files.hub.cache_folder", lambda name: tmp_path / "cache" / name)

    def copy(files, repo="org/quiz"):
        for name, content in files.items():
            (tmp_path / repo / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / repo / name).write_bytes(content)
        return tmp_path / repo

    return copy


def test_a_configuration_and_a_split_can_be_named(copy, load):
    folder = copy(QUIZ)
    data = load(DataEntry(hf="org/quiz:law"))
    assert [(q.id, q.gold) for q in (*data.rows, *data.examples)] == [
        ("law:1", 0),
        ("law:2", 3),
        ("dev/law:1", 1),
    ]
    data = load(DataEntry(hf=f"{folder}:art:dev"), answers="from-0")
    assert [q.text for q in (*data.rows, *data.examples)] == ["art dev 1?", "art train 1?"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("org/quiz", r"configurations art, law, and none is the default.*hf:org/quiz:\*"),
        ("org/quiz:art,maths", "none is 'maths'"),
        ("org/quiz:art:exam", "its splits are test, dev, train"),
    ],
)
def test_a_name_that_settles_nothing_lists_the_choices(copy, load, name, message):
    copy(QUIZ)
    with pytest.raises(InputError, match=message):
        load(DataEntry(hf=name))


def test_a_data_sets_script_is_never_run(copy, load, tmp_path):
    copy({"quiz.py": f"open({str(tmp_path / 'ran')!r}, 'w')".encode()})
    with pytest.raises(InputError, match="script is never run"):
        load(DataEntry(hf="org/quiz"))
    assert not (tmp_path / "ran").exists()


def test_options_stay_text(copy, load):
    copy({"test.csv": b"question,A,B,C,answer\nq,None,007,1.50,A\n"})
    assert load(DataEntry(hf="org/quiz")).rows[0].options == ("None", "007", "1.50")


def test_a_format_that_only_datasets_reads(copy, load):
    copy({"test.jsonl.gz": gzip.compress(b'{"question": "q", "choices": ["x", "y"], "answer": "B"}')})
    assert load(DataEntry(hf="org/quiz")).rows[0].gold == 1


OPTIONS = {f"Option {n}": text for n, text in enumerate(["x", "y", "z", None, None], 1)}
REGISTERED = {
    "alghafa": {"query": "q", "sol1": "x", "sol2": "y", "sol3": "z", "label": "1"},
    "arabic-mmlu-ht": {"question": "q", "choices": list("xyz"), "answer": 1},
    "arabic-exams": {
        "id": "Biology-0",
        "question": "q",
        **dict(zip("ABCD", "xyzw", strict=True)),
        "answer": "B",
    },
    "madinahqa": {"Question": "q", "Context": None, "Answer Key": "B", **OPTIONS},
    "aratrust": {"Question": "q", "A": "أ) x", "B": " ب) y", "C": " ج) z", "Answer": "ب"},
    "belebele-arabic": {
        **{
            "link": "u",
            "question_number": 1,
            "flores_passage": "p",
            "question": "q",
            "correct_answer_num": "2",
        },
        **{f"mc_answer{n}": text for n, text in enumerate("xyzw", 1)},
    },
}


@pytest.mark.parametrize(("name", "subsets"), list(zip(REGISTERED, [9, 57, 1, 2, 8, 6], strict=True)))
def test_a_registered_set_reads_each_subset_in_its_loaders_columns(copy, load, registered, name, subsets):
    hub = registered[name].hf
    splits = {config: {hub.split: "rows.parquet"} for config in hub.configs}
    copy({"README.md": card(splits), "rows.parquet": parquet([REGISTERED[name]])}, hub.repo)

    data = load(registered[name], answers="text")

    assert [question.options[question.gold] for question in data.rows] == ["y"] * subsets
    assert [question.subset or "default" for question in data.rows] == list(hub.configs)
    assert bool(data.leaderboard) == (name != "belebele-arabic")
