import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.core.errors import InputError
from harness.core.options import parse
from harness.data.files import downloads
from harness.data.options import DataEntry
from harness.data.sources import load_questions
from harness.runtime.settings import Settings

WORDS = b"surface,pos\na,NOUN\nb,VERB\n"
REVISION = "7aa530e2893ac420352b3f5c1a1310c010e9758b"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()
        return body

    def do_GET(self):
        self.server.fetched.append(self.path)
        self.wfile.write(self.do_HEAD()[: self.server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("MIQYAS_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "cache_folder", lambda name: tmp_path / "cache" / name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.fetched, server.cut_at = {"/w.csv": WORDS}, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def pinned(server):
    return DataEntry(
        id="mine", kind="words", url=server.url, files={"w.csv": hashlib.sha256(WORDS).hexdigest()}
    )


def test_a_file_is_downloaded_once_and_again_if_damaged(server, pinned, load):
    assert load(pinned).rows == load(pinned).rows
    assert server.fetched == ["/w.csv"]
    downloads.locate(pinned)[0].write_bytes(WORDS.replace(b"a,", b"x,"))
    assert [word.key("surface") for word in load(pinned).rows] == ["a", "b"]


@pytest.mark.parametrize("fault", [{"cut_at": 19}, {"files": {}}, {"files": {"/w.csv": WORDS + b"c,ADJ\n"}}])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(
    server, pinned, load, tmp_path, monkeypatch, fault
):
    with monkeypatch.context() as patch:
        for name, value in fault.items():
            patch.setattr(server, name, value)
        with pytest.raises(InputError, match=r"could not download.*FOLDER/mine/w\.csv.*MIQYAS_DATA"):
            load(pinned)
    assert not list(tmp_path.rglob("w.csv"))
    assert len(load(pinned).rows) == 2


def test_a_local_copy_comes_first_and_is_verified(server, pinned, load, save, tmp_path, monkeypatch):
    monkeypatch.setenv("MIQYAS_DATA", str(tmp_path))
    (tmp_path / "mine").mkdir()
    save("mine/w.csv", WORDS)
    assert len(load(pinned).rows) == 2
    save("mine/w.csv", WORDS[:19])
    with pytest.raises(InputError, match="SHA-256"):
        load(pinned)
    assert server.fetched == []


@pytest.mark.parametrize("entry", [{"url": "u", "files": {"../x.csv": "0" * 64}}, {"url": "u"}, {}])
def test_unpinned_or_escaping_entries_are_refused(entry):
    with pytest.raises(InputError, match=r"miqyas\.toml"):
        parse(DataEntry, entry, "miqyas.toml")


def official_file(rows):
    header = "ID,Subject,Question,Context,Answer Key,Option 1,Option 2,Option 3,Option 4,Option 5\n"
    return (
        header + "".join(f"{i},s{i % 5},q{i},,{'C' if i == 7 else 'B'},x,y,,,\n" for i in range(rows))
    ).encode()


def test_arabicmmlu_comes_from_the_pinned_hub_revision(server, registered, tmp_path):
    """In a process of its own, as the hub's client reads its address on import."""
    script = (
        "import sys; from harness.data.sources import *; from harness.data.options import *\n"
        "from harness.data.sampling import limited\n"
        "data = limited(load_questions(DataEntry.model_validate_json(sys.argv[1]), DataOptions()), 10)\n"
        "print(sorted(question.extra['subject'] for question in data.rows), data.warnings)"
    )
    command = [sys.executable, "-c", script, registered["arabicmmlu"].model_dump_json()]
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "first"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    failed = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "FOLDER/arabicmmlu/All/test.csv and set MIQYAS_DATA" in failed.stderr

    server.files[f"/datasets/MBZUAI/ArabicMMLU/resolve/{REVISION}/All/test.csv"] = official_file(14_455)
    said = subprocess.check_output(command, env=env | {"HF_HOME": str(tmp_path / "second")}, text=True)
    assert said.startswith(str(sorted([f"s{i}" for i in range(5)] * 2)))
    assert "Left out row 9: the answer 'C' points at option 3" in said


def test_a_cut_copy_of_arabicmmlu_is_refused(registered, load, save, tmp_path, monkeypatch):
    monkeypatch.setenv("MIQYAS_DATA", str(tmp_path))
    (tmp_path / "arabicmmlu" / "All").mkdir(parents=True)
    save("arabicmmlu/All/test.csv", official_file(100))
    with pytest.raises(InputError, match="100 rows, but arabicmmlu has 14,455"):
        load(registered["arabicmmlu"])


def test_stored_only_does_not_fetch_a_dev_split(registered, save, tmp_path, monkeypatch):
    monkeypatch.setenv("MIQYAS_DATA", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", pytest.fail)
    (tmp_path / "arabicmmlu" / "All").mkdir(parents=True)
    save("arabicmmlu/All/test.csv", official_file(5))
    entry, settings = registered["arabicmmlu"].model_copy(update={"rows": 5}), Settings(stored_only=True)

    with pytest.raises(InputError, match=r"--stored-only downloads nothing.*All/dev\.csv"):
        _ = load_questions(entry, settings).examples
    save("arabicmmlu/All/dev.csv", official_file(3))
    assert len(load_questions(entry, settings).examples) == 3
