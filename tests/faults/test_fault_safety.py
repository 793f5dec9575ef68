"""Users' files, names and secrets stay what they are, through whole runs."""

import csv
import json
import os
import pickle
import re
import shutil
from base64 import b64encode
from hashlib import sha256

import pytest
from fault_runs import HERE, assert_undisturbed

from harness import cli
from harness.core.errors import InputError
from harness.core.templates import Template
from harness.report.folder import read_results
from harness.report.keeping import withdraw
from harness.runtime.settings import configure
from harness.store.documents import read_document, write_document
from harness.store.models import Store

ESCAPE, FORMULA = "\x1b]0;title\x07\x1b[2J", "=1+1"


class Payload:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_pickles_in_a_store_are_not_loaded(warm, sound, tmp_path):
    content = pickle.dumps(Payload(tmp_path / "loaded"))
    for folder in [*warm.store.glob("analyses/*"), *warm.store.glob("models/*/states")]:
        min(folder.iterdir()).write_bytes(content)
        (folder / f"{sha256(content).hexdigest()}.safetensors").write_bytes(content)
    for kind in ("bundles", "replies", "witnesses"):
        min(warm.store.glob(f"models/*/{kind}/*")).write_bytes(content)

    run = warm.gate("words", "questions")

    assert run.status == 0, run
    assert_undisturbed(warm, sound)
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize("suffix", ["pkl", "npy", "csv", "json", "parquet", "xlsx"])
def test_a_pickle_is_refused_as_data(tmp_path, suffix):
    path = tmp_path / f"words.{suffix}"
    path.write_bytes(pickle.dumps(Payload(tmp_path / "loaded")))

    assert cli.main(["data", "check", str(path)]) == 2
    assert not (tmp_path / "loaded").exists()


def test_weights_that_hold_code_are_refused(cold, tmp_path):
    import torch

    model = cold.own_model()
    (model / "model.safetensors").unlink()
    torch.save({"lm_head.weight": Payload(tmp_path / "loaded")}, model / "pytorch_model.bin")

    run = cold.gate("questions")

    assert run.status == pytest.ExitCode.USAGE_ERROR, run
    assert "tiny cannot be loaded" in run.output
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize("field", ["target.__class__", "target[0]", "target!r", "target:{lemma}", "0", ""])
def test_a_template_takes_only_plain_names(field):
    with pytest.raises(InputError, match="must be a plain name"):
        Template(f"{{{field}}}")


def test_a_value_is_never_a_template():
    assert Template("{target}").render({"target": "{target.__class__}"}) == "{target.__class__}"


@pytest.mark.parametrize(
    "entry",
    ['[models."../x"]\nsource="m"', '[data."../x"]\npath="d"', '[prompts."../x"]\ntemplate="{target}"'],
)
def test_a_registered_id_cannot_be_a_path(tmp_path, entry):
    (tmp_path / "miqyas.toml").write_text(entry)

    with pytest.raises(InputError, match="must be lower-case ASCII"):
        configure({}, tmp_path)


def test_a_manifest_cannot_name_a_shard_outside_its_stored_model(warm, tmp_path):
    warm.model = "tiny"
    (manifest,) = warm.store.glob("models/*/bundles/*")
    content = read_document(manifest)
    moved = shutil.move(manifest.parents[1] / "states", tmp_path / "elsewhere")
    outside = {"shards": [str(moved / name) for name in content["shards"]]}
    write_document(
        manifest, content | outside | {"witness": f"../../../../../elsewhere/{content['witness']}"}
    )

    run = warm.gate("words", args=("--stored-only",))

    assert run.status == pytest.ExitCode.USAGE_ERROR, run
    assert "is damaged or gone" in run.output


def test_a_record_cannot_name_a_file_outside_its_folder(warm):
    results, theirs = warm.folder / "results", warm.folder / "words.csv"
    (results / "link").symlink_to(warm.folder)
    names = ["../words.csv", str(theirs), "link/words.csv", "..", ""]
    (results / "record.json").write_text(
        json.dumps(warm.record() | {"files": names, "tables": {"../words": []}})
    )

    with pytest.raises(InputError):
        read_results(results)
    withdraw(results)
    assert theirs.exists()


def rewrite(path, change):
    rows = [change(n, row) for n, row in enumerate(csv.DictReader(path.read_text("utf-8").splitlines()))]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def assert_stays_text(rig, *runs):
    assert not re.search("[\x1b\x07]", "".join(run.output for run in runs))
    cells = {
        cell
        for path in (*rig.folder.glob("results/**/*.csv"), *rig.folder.glob("snapshots/**/*.csv"))
        for row in csv.reader(path.read_text("utf-8").splitlines())
        for cell in row
    }
    assert any(FORMULA in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith("=")]


def assert_wrote_only_its_own_folders(rig, before):
    made = {
        path.relative_to(rig.folder.parent).parts[:2] for path in set(rig.folder.parent.rglob("*")) - before
    }
    assert made == {("suite", name) for name in ("results", "snapshots", "store")}


def test_words_and_their_names_stay_text(cold):
    task = "=../../task"
    rewrite(
        cold.folder / "words.csv",
        lambda n, row: row | {"id": f"{FORMULA}{ESCAPE}{n}", task: FORMULA + ESCAPE + row["pos"]},
    )
    prompt = (
        '[prompts.own]\ntemplate = "{target}"\ninterfaces = { "=1+1/../../x\\u001b[2J" = "target-final" }'
    )
    (cold.folder / "miqyas.toml").write_text(prompt)
    model = shutil.copytree(cold.model, cold.folder / f"..{ESCAPE}")
    data = (cold.folder / "words.csv").rename(cold.folder / f"..{FORMULA}{ESCAPE}.csv")
    args = (f"--model={model}", f"--data={data}", f"--task={task}", "--prompt=own", "-vv", "-ra")
    before = set(cold.folder.parent.rglob("*"))

    frozen = cold.run(*args, "--snapshot-update", plant="with_report")
    assert frozen.status == 0, frozen
    assert_wrote_only_its_own_folders(cold, before)
    failed = cold.run(*args, plant="layers_counted_from_the_embedding")
    assert failed.status == 1, failed
    assert f"row {FORMULA}\\x1b" in failed.output
    assert_stays_text(cold, frozen, failed)


def test_responses_and_their_names_stay_text(cold):
    common = {"model": "../../..", "answer": "A", "response": FORMULA + ESCAPE, "subject": FORMULA + ESCAPE}
    rows = [common | {"id": f"{n}{ESCAPE}", "variant": v + ESCAPE} for n in range(4) for v in (FORMULA, "b")]
    (cold.folder / "responses.jsonl").write_text("\n".join(map(json.dumps, rows)))

    runs = (
        cold.run("--data=responses.jsonl", "--snapshot-update", "--by=subject", "-vv", "-ra"),
        cold.miqyas("score", "responses.jsonl", "--by=subject"),
    )

    assert [run.status for run in runs] == [0, 0], runs
    assert {
        path.parent.relative_to(cold.folder).as_posix() for path in cold.folder.glob("snapshots/*/*/*")
    } == {"snapshots/unnamed/responses"}
    assert_stays_text(cold, *runs)


def test_a_local_run_opens_no_connection(cold):
    run = cold.gate("words", "questions", plant="no_network", HF_HUB_OFFLINE="0", HF_TOKEN=SECRETS["hub"])

    assert run.status == 0, run
    assert not (cold.folder / "network").exists()
    assert_no_secret(cold, run)


SECRETS = {name: f"made-up-{name}-4815162342" for name in ("hub", "key", "password", "query")}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.syspath_prepend(HERE.parent / "server")
    from fake_server import FakeServer

    with FakeServer() as server:
        yield server


def ask(rig, server, *args, login=False, **options):
    url = server.url
    if login:
        url = url.replace("//", f"//me:{SECRETS['password']}@") + f"?token={SECRETS['query']}"
    server.calls.clear()
    given = ("--model=../served", f"--base-url={url}", "--data=questions.csv", "--audit=option-position")
    keys = {"HF_TOKEN": SECRETS["hub"], "MIQYAS_API_KEY": "" if login else SECRETS["key"]}
    run = rig.run(*given, "--concurrency=1", *args, no_proxy="127.0.0.1", **keys, **options)
    return run, [call.prompt for call in server.calls if call.body]


def assert_no_secret(rig, *runs):
    login = b64encode(f"me:{SECRETS['password']}".encode())
    written = [path.read_bytes() + bytes(path) for path in rig.folder.rglob("*") if path.is_file()]
    for content in (*written, *(run.output.encode() for run in runs)):
        assert not [secret for secret in (*map(str.encode, SECRETS.values()), login) if secret in content]


def test_the_network_guard_sees_a_connection(cold, server):
    ask(cold, server, plant="no_network")

    assert "127.0.0.1" in (cold.folder / "network").read_text()
    assert not server.calls


@pytest.mark.parametrize("login", [False, True], ids=["key", "credentials in the URL"])
def test_no_secret_is_shown_or_kept_by_a_server_that_echoes_it(cold, server, login):
    from fake_server import chat, error

    def echo(call):
        return f"{call.path} {call.headers['Authorization']}"

    loud = ("--revision=v1", "-vv", "-rA", "--showlocals", "--log-level=DEBUG", "-ojunit_logging=all")
    server.script(*[chat("B")] * 3, lambda call: error(400, echo(call)))
    refused, _ = ask(cold, server, *loud, "--junitxml=refused.xml", login=login)
    server.script(lambda call: chat(echo(call)))
    echoed, _ = ask(cold, server, *loud, "--junitxml=echoed.xml", login=login)

    assert (refused.status, echoed.status) == (pytest.ExitCode.USAGE_ERROR, 1), (refused, echoed)
    assert SECRETS["query" if login else "key"] in echo(server.calls[-1])
    assert SECRETS["hub"] not in str(server.calls)
    assert "[hidden]" in (cold.folder / "results/responses.jsonl").read_text("utf-8")
    assert_no_secret(cold, refused, echoed)


def test_a_server_s_replies_are_reused_only_under_a_revision(cold, server):
    from fake_server import chat, error

    _, everything = ask(cold, server)
    assert ask(cold, server)[1] == everything
    assert len(Store(cold.store).models()) == 1

    server.script(*[chat()] * 5, error(400, "down"))
    assert ask(cold, server, "--revision=v1")[0].status == pytest.ExitCode.USAGE_ERROR
    server.script(chat())
    resumed, asked = ask(cold, server, "--revision=v1")
    assert (resumed.status, asked) == (0, everything[5:])
    reused, asked = ask(cold, server, "--revision=v1")
    assert (reused.status, asked) == (0, [])
    assert ask(cold, server, "--revision=v2")[1] == everything
    assert [stored.names for stored in Store(cold.store).models()] == [["served"]] * 3
