"""The registered and public data sets hold what docs/data.md says, and `miqyas data check` shows it."""

import json
from collections import Counter, defaultdict

import pytest

from harness.cli import main
from harness.data.options import DataEntry, DataOptions
from harness.data.sources import kind_of, locate


def distinct(data, *columns):
    return [len({word.key(column) for word in data.rows}) for column in columns]


def test_starter_sets(load, registered):
    words, questions = load(registered["starter-words"]), load(registered["starter-questions"])
    assert [len(words.rows), *distinct(words, "surface", "lemma", "root")] == [1367, 1063, 495, 188]
    assert (len(questions.rows), {len(q.options) for q in questions.rows}) == (84, {2, 3, 4, 5})
    for data in (words, questions):
        (note,) = data.warnings
        assert "model-labelled" in note


def test_padt_4701(public_data, load, registered):
    data = load(registered["padt-4701"])
    assert distinct(data, "surface", "lemma", "root") == [2331, 1519, 707]
    assert Counter(word.key("number") for word in data.rows) == {"sg": 3954, "pl": 700, "du": 45, "": 2}
    assert sum(word.key("root") == "NTWS" for word in data.rows) == 254
    assert {name for word in data.rows for name in word.fields} == set(registered["padt-4701"].keep)
    lines = locate(registered["padt-4701"])[0].read_text("utf-8").splitlines()
    assert [w.fields["pattern"] for w in data.rows] == [
        json.loads(line)["abstract_pattern"] for line in lines
    ]


def test_starter_words_agree_with_padt(public_data, load, registered):
    agreement = {}
    sets = [load(registered[name]) for name in ("starter-words", "padt-4701")]
    for column in ("pos", "gender", "number"):
        ours, theirs = defaultdict(set), defaultdict(set)
        for labels, data in zip((ours, theirs), sets, strict=True):
            for word in data.rows:
                labels[word.key("surface")].add(word.key(column))
        shared = ours.keys() & theirs.keys()
        agreement[column] = (sum(ours[surface] == theirs[surface] for surface in shared), len(shared))
    assert agreement == {"pos": (204, 210), "gender": (209, 210), "number": (210, 210)}


def test_recorded_responses_are_found_and_recognised(public_data, registered):
    assert len(locate(registered["arabicmmlu-pilots"])) == 8
    samples = (public_data / "lm-eval-samples").glob("*.jsonl")
    assert [kind_of(DataEntry(path=str(path)), DataOptions()) for path in samples] == ["responses"] * 2


@pytest.mark.parametrize(
    ("name", "options", "problems"),
    [
        (
            "arabicmmlu-egypt/ArabicMMLUs.csv",
            {"2": 529, "3": 251, "4": 1706, "5": 1},
            {
                "refers-to-others": 384,
                "stem-assigns-labels": 21,
                "split-letters": 194,
                "repeated-options": 7,
                "duplicate": 6,
            },
        ),
        (
            "exams-arabic/exam_test.jsonl",
            {"4": 537},
            {"conflicting-keys": 2, "repeated-options": 2, "duplicate": 1, "split-letters": 68},
        ),
    ],
)
def test_check_on_public_exams(public_data, capsys, name, options, problems):
    assert main(["data", "check", str(public_data / name), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["kind"], found["rows"], found["options"]) == ("questions", sum(options.values()), options)
    assert Counter(problem["kind"] for problem in found["problems"]) == problems


def test_check_shows_text_as_text(save, capsys):
    assert main(["data", "check", str(save("w.csv", "surface,pos\n\x1b[2Ja,noun\nb,NOUN"))]) == 0
    said = capsys.readouterr().out
    assert said.startswith("2 words")
    assert "\\x1b[2Ja" in said
    assert "`pos` has only one value" in said


@pytest.mark.parametrize(("name", "remedy"), [("r.csv", "miqyas score"), ("absent.csv", "no such file")])
def test_check_exits_2_on_bad_input(save, tmp_path, capsys, name, remedy):
    save("r.csv", "id,answer,response\n1,A,A")
    assert main(["data", "check", str(tmp_path / name)]) == 2
    assert remedy in capsys.readouterr().err
