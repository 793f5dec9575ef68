"""A results folder never loses an input, a file of the user's or an earlier run."""

import errno
import json
import os
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from harness.cli import main
from harness.core.errors import InputError
from harness.report import publishing
from harness.report.contents import Contents
from harness.report.folder import read_results
from harness.report.keeping import destination, withdraw
from harness.report.publishing import revise
from harness.report.results import Results
from harness.runtime.settings import configure

_SECONDS = count(10_000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The report is cut down to a page that, like the real one, shows the run's date."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        publishing,
        "files_of",
        lambda told, _: {
            "report.html": told.results.record["created"].encode(),
            "tables/choice.md": b"table",
        },
    )
    return Path("results")


def publish(results, folder):
    return publishing.publish(Contents(results), folder)


def run_of(model, backend="transformers"):
    evaluation = {"model": model, "data": "exam", "kind": "choice", "status": "valid"}
    return Results(
        tables={
            "responses": pd.DataFrame({"model": [model], "response": ["A"]}),
            f"of_{model}": pd.DataFrame({"accuracy": [0.5]}),
        },
        record={
            "format": 1,
            "created": f"2027-01-04T1{next(_SECONDS)}+00:00",
            "evaluations": [evaluation | {"weights": {"backend": backend}}],
        },
        claims=[],
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def models_in(folder):
    """Of every whole run, the latest first."""
    runs = [*folder.glob("record.json"), *sorted(folder.glob("earlier/[!.]*/record.json"))]
    return [read_results(record.parent).tables["responses"].model[0] for record in runs]


def as_version_0_1(folder):
    record = json.loads((folder / "record.json").read_bytes())
    del record["checksums"]
    (folder / "record.json").write_text(json.dumps(record))


def test_an_earlier_run_is_kept_whole_and_named(folder):
    assert publish(run_of("paid"), folder).notes == ()
    before = {path.relative_to(folder): content for path, content in contents(folder).items()}

    (note,) = publish(run_of("other"), folder).notes

    (kept,) = (folder / "earlier").iterdir()
    assert str(kept) in note
    assert {path.relative_to(kept): content for path, content in contents(kept).items()} == before
    assert models_in(folder) == ["other", "paid"]
    assert not (folder / "of_paid.csv").exists()


def test_reruns_with_the_same_results_do_not_pile_up(folder):
    for _ in range(3):
        assert publish(run_of("a"), folder).notes == ()
    assert not (folder / "earlier").exists()
    for model in "bababa":
        (note,) = publish(run_of(model), folder).notes
        assert Path(note.split()[6].rstrip(".")).is_dir()
    assert models_in(folder) == ["a", "a", "b"]


def test_other_answers_under_the_same_record_are_another_run(folder):
    publish(first := run_of("a"), folder)
    answers = first.tables["responses"].assign(response="B")
    publish(replace(first, tables=first.tables | {"responses": answers}), folder)
    assert models_in(folder) == ["a", "a"]


def test_a_kept_run_that_was_damaged_does_not_stand_for_a_sound_one(folder):
    for model in "aba":
        publish(run_of(model), folder)
    min(folder.glob("earlier/*/responses.jsonl")).write_text('{"model": "cut"}')
    publish(run_of("c"), folder)
    assert sorted(models_in(folder)) == ["a", "b", "c", "cut"]


@pytest.mark.parametrize("write", [lambda folder: publish(run_of("a"), folder), revise, withdraw])
def test_a_run_without_checksums_is_kept_since_it_may_have_been_edited(folder, write):
    publish(run_of("a"), folder)
    as_version_0_1(folder)
    (folder / "report.html").write_text("my edit")
    write(folder)
    assert [path.read_text() for path in folder.glob("earlier/*/report.html")] == ["my edit"]


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("name", ["responses.jsonl", "of_base.csv"])
def test_results_that_are_an_input_stay_where_they_are(folder, name, link):
    publish(run_of("base"), folder)
    before, given = contents(folder), folder / name
    if link:
        link(given := Path("link"), (folder / name).absolute())
    for _ in range(2):
        where = destination(folder, [None, "a-model-name", str(given)])
        assert publish(run_of("new"), where.folder).folder == folder / "new"
    assert before.items() <= contents(folder).items()
    assert models_in(folder / "new") == ["new"]
    assert str(folder / "new") in where.notes[-1]
    assert destination(folder, [given, folder / "new/responses.jsonl"]).folder == folder / "new-2"


def test_an_input_with_a_result_s_name_is_no_reason_to_refuse(folder):
    Path("responses.jsonl").write_text("mine")
    assert destination(Path(), ["responses.jsonl"]).folder == Path("new")


@pytest.mark.parametrize("name", ["report.html", "responses.jsonl", "record.json"])
def test_a_file_of_the_user_s_is_refused_before_the_work(folder, name):
    folder.mkdir()
    (folder / name).write_text('{"files": ["notes.txt"]}')
    with pytest.raises(InputError, match=f"results holds {name}, which Miqyas did not write"):
        destination(folder, [])
    assert [path.name for path in folder.iterdir()] == [name]


@pytest.mark.parametrize("name", ["report.html", "tables/choice.md", "of_a.csv"])
def test_an_edited_file_is_never_replaced_or_removed(folder, name):
    publish(run_of("a"), folder)
    (folder / name).write_text("my edit")
    with pytest.raises(InputError, match=f"{name}, which .* you have edited"):
        destination(folder, [])

    written = publish(run_of("b"), folder)  # As when the edit is made during the run.
    withdraw(folder)

    assert models_in(written.folder) == ["b"]
    assert name in written.notes[0]
    assert (folder / name).read_text() == "my edit"


def test_other_files_are_left_alone(folder):
    publish(run_of("a"), folder)
    mine = [folder / name for name in ("junit.xml", "tables/mine.tex", "new", "of_c.csv")]
    for path in mine:
        path.write_text("mine")
    assert publish(run_of("b"), destination(folder, []).folder).folder == folder
    assert publish(run_of("c"), folder).folder == folder / "new-2"
    assert {path.read_text() for path in mine} == {"mine"}


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(folder):
    folder.write_text("a file")
    with pytest.raises(InputError, match="results is not a folder"):
        destination(folder / "deeper", [])


def test_withdrawn_results_are_kept_once_and_not_taken_for_new_ones(folder):
    assert withdraw(folder) == ()
    assert not folder.exists()
    for _ in range(2):
        publish(run_of("a"), folder)
        (note,) = withdraw(folder)
    (kept,) = (folder / "earlier").iterdir()
    assert str(kept) in note
    assert contents(folder) == contents(kept)


def with_comparison(verdict):
    def change(results):
        others = [one for one in results.record["evaluations"] if one["kind"] != "compare"]
        record = results.record | {
            "evaluations": [*others, {"kind": "compare", "of": "choice", "gate": verdict}]
        }
        return replace(
            results, record=record, tables=results.tables | {"compare": pd.DataFrame({"v": [verdict]})}
        )

    return change


def test_a_revision_touches_no_other_table_and_keeps_what_it_replaces(folder):
    publish(run_of("a"), folder)
    before = (folder / "responses.jsonl").stat()
    for _ in range(2):
        assert revise(folder, with_comparison("worse")).notes == ()
    assert models_in(folder) == ["a"]

    assert revise(folder, with_comparison("not worse")).notes

    (kept,) = (folder / "earlier").iterdir()
    assert [read_results(run).tables["compare"].v[0] for run in (folder, kept)] == ["not worse", "worse"]
    assert os.path.samestat((folder / "responses.jsonl").stat(), before)
    assert not (kept / "responses.jsonl").samefile(folder / "responses.jsonl")


def test_rebuilding_refuses_an_edited_report_and_remembers_an_edited_table(folder):
    publish(run_of("a"), folder)
    (folder / "of_a.csv").write_text("accuracy\n1\n")
    revise(folder)
    with pytest.raises(InputError, match=r"holds of_a\.csv,"):
        destination(folder, [])
    (folder / "report.html").write_text("my edit")
    with pytest.raises(InputError, match=r"holds report\.html,"):
        revise(folder)
    assert (folder / "report.html").read_text() == "my edit"


def test_an_option_may_stand_between_prune_and_its_run_and_name_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    wanted = configure({"results": "~/runs"}, tmp_path)[0].results
    for model in ("old", "new"):
        publish(run_of(model), wanted)
    (kept,) = (tmp_path / "home/runs/earlier").iterdir()

    assert main(["results", "prune", "--results=~/runs", kept.name]) == 0

    assert not kept.exists()


def test_runs_are_listed_and_only_what_can_be_made_again_is_pruned_unnamed(folder, capsys):
    publish(run_of("old"), folder)
    as_version_0_1(folder)
    for run in (run_of("paid", "server"), run_of("edited"), run_of("local"), run_of("latest")):
        publish(run, folder)
    for model in ("gone", "beside"):
        publish(run_of(model), folder / "new")
    kept = {models_in(path)[0]: path for path in (folder / "earlier").iterdir()}
    (kept["edited"] / "report.html").write_text("my edit")

    assert main(["results"]) == 0
    listed = capsys.readouterr().out.splitlines()[3:]
    assert [line.split()[2] for line in listed] == [
        "latest",
        "local",
        "edited",
        "paid",
        "old",
        "beside",
        "gone",
    ]
    assert listed[3].split()[0] == str(kept["paid"])

    assert main(["results", "prune"]) == 0
    assert models_in(folder) + models_in(folder / "new") == ["latest", "old", "paid", "edited", "beside"]
    assert f"Kept {kept['paid']}: it holds a server's answers" in capsys.readouterr().out

    for wrong in ("results", "results/new", "misspelt"):
        assert main(["results", "prune", str(kept["paid"]), wrong]) == 2
    assert main(["results", "prune", str(kept["paid"]), kept["old"].name, str(kept["edited"])]) == 0
    assert models_in(folder) == ["latest"]
    assert contents(folder / "earlier") == {kept["edited"] / "report.html": b"my edit"}


def fail_at(moment, patch, error, *, for_good):
    """That file operation raises `error`. If `for_good`, so do all later ones, as when a process dies."""
    calls = count(1)

    def guard(real):
        def guarded(*args, **options):
            if (call := next(calls)) == moment or (for_good and call > moment):
                raise error
            return real(*args, **options)

        return guarded

    for name in ("fsync", "link", "replace", "rename", "unlink", "rmdir"):
        patch.setattr(os, name, guard(getattr(os, name)))


def no_hard_links(*_, **__):
    raise OSError(errno.EPERM, "Operation not permitted")


WRITERS = {
    "publish": lambda folder: publish(run_of("b"), folder),
    "revise": lambda folder: revise(folder, with_comparison("worse")),
    "withdraw": withdraw,
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("mishap", ["killed", "full disk without hard links"])
def test_a_mishap_at_any_moment_loses_nothing(monkeypatch, writer, mishap):
    killed = mishap == "killed"
    monkeypatch.setattr(os, "fsync", lambda _: None)
    if not killed:
        monkeypatch.setattr(os, "link", no_hard_links)
        monkeypatch.setattr("harness.report.keeping.exclusive", lambda _: open(os.devnull))  # noqa: PTH123, SIM115
    error, stopped = KeyboardInterrupt() if killed else OSError(errno.ENOSPC, "No space left"), 0
    for moment in range(1, 100):
        publish(run_of("paid"), folder := Path(f"results{moment}"))
        with monkeypatch.context() as patch:
            fail_at(moment, patch, error, for_good=killed)
            try:
                WRITERS[writer](folder)
            except (KeyboardInterrupt, InputError):
                stopped += 1
            else:
                if killed or moment > stopped + 20:
                    break
        assert "paid" in models_in(folder)
        if writer == "revise":
            WRITERS[writer](folder)
            assert read_results(folder).tables.keys() == {"responses", "of_paid", "compare"}
        assert publish(run_of("next"), destination(folder, []).folder).folder == folder
        assert "paid" in models_in(folder)
        assert [path.name for path in folder.glob("of_*")] == ["of_next.csv"]
        assert not list(folder.rglob("*.unfinished"))
    assert 10 < stopped < 90
