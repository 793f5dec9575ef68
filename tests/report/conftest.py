"""Results of real runs of a tiny model, made once. Tests copy them before they change anything."""

import csv
import json
import shutil

import pytest
from projects import Project

from harness.report.folder import read_results

OWN_PROMPT = """
[prompts.mine]
template = "كلمة: {target} <b>"
interfaces = { own-mean = "target-mean" }
"""


@pytest.fixture(scope="session")
def hostile():
    return ["<script>document.title='ran'</script>", "=1+1", "<img src=x.png> | *a* \\input{x} & 5%\u202e"]


@pytest.fixture(scope="session")
def suite(tmp_path_factory, tiny_folder):
    return Project(tmp_path_factory.mktemp("report") / "suite", tiny_folder)


@pytest.fixture(scope="session")
def whole_folder(suite):
    """Words and questions, with every default task, split and interface; likelihoods only.

    The tiny model puts next to nothing on the labels of `official`, so that audit would be invalid.
    """
    run = suite.audit(
        "--data=words.csv",
        "--results=whole",
        "--audit=prompt-variants",
        "--audit=option-position",
        "--audit=arabic-labels",
        "--audit=options-only",
    )
    assert run.status == 0, run
    return suite.folder / "whole"


@pytest.fixture(scope="session")
def odd_folder(suite, hostile):
    """A sample of words with no lemma or root, one Arabic task and a prompt of one's own; recorded text."""
    with (suite.folder / "words.csv").open(encoding="utf-8") as file:
        words = [
            (row["surface"], hostile[row["pos"] == "NOUN"], row["pattern"]) for row in csv.DictReader(file)
        ]
    with (suite.folder / "odd.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("surface", "نوع", "pattern"), *words])
    texts = [*hostile, "A", "B", "B or C", "<think>ربما A", "هـ"]
    rows = [{"id": f"{text}{i}", "answer": "AB"[i % 2], "response": text} for i, text in enumerate(texts)]
    (suite.folder / "said.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with (suite.folder / "miqyas.toml").open("a", encoding="utf-8") as file:
        file.write(OWN_PROMPT)
    data = ["--data=odd.csv", "--data=said.jsonl", "--limit=120"]
    run = suite.pytest(f"--model={suite.model}", *data, "--task=نوع", "--prompt=mine", "--results=odd")
    assert run.status == 0, run
    return suite.folder / "odd"


@pytest.fixture
def whole(whole_folder):
    return read_results(whole_folder)


@pytest.fixture
def copy_of(tmp_path):
    return lambda folder, name: shutil.copytree(folder, tmp_path / name)
