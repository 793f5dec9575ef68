"""Whole runs and commands keep their inputs, the user's files and earlier results."""

import json

import pytest

from harness.report.folder import read_results


def answers(project, name, right):
    rows = [
        {"model": name, "id": n, "answer": "ABCD"[n % 4], "response": "ABCD"[(n + (n >= right)) % 4]}
        for n in range(60)
    ]
    (project.folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return f"--data={name}.jsonl"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def results(project):
    run = project.pytest(answers(project, "good", right=55))
    assert run.status == 0, run
    return project.folder / "results"


def test_a_gate_on_the_last_results_fails_a_worse_model_every_time(project, results):
    before, worse = contents(results), answers(project, "worse", right=15)
    for _ in range(2):
        run = project.pytest(worse, "--baseline=results/responses.jsonl", "--max-drop=0.02")
        assert run.status == 1, run
        assert "are in results/new" in run.output
    assert before.items() <= contents(results).items()
    assert not (results / "new/earlier").exists()


def test_responses_that_are_the_data_stay_as_they_are(project, results):
    before = contents(results)
    (project.folder / "link.jsonl").symlink_to(results / "responses.jsonl")
    assert project.pytest("--data=link.jsonl", "--limit=10").status == 0
    assert before.items() <= contents(results).items()
    assert len(read_results(results / "new").tables["responses"]) == 10


def test_another_run_says_where_the_earlier_one_went(project, results):
    earlier = (results / "responses.jsonl").read_bytes()
    runs = [project.pytest(answers(project, "other", right=30)) for _ in range(2)]
    (kept,) = (results / "earlier").iterdir()
    assert (kept / "responses.jsonl").read_bytes() == earlier
    assert f"results/earlier/{kept.name}" in runs[0].output
    assert kept.name in project.miqyas("results").output


def test_a_user_s_own_files_stop_a_run_before_its_work(project):
    (mine := project.folder / "mine").mkdir()
    for name in ("report.html", "responses.jsonl"):
        (mine / name).write_text("mine")

    run = project.audit("--results=mine")

    assert run.status == pytest.ExitCode.USAGE_ERROR, run
    assert "mine holds report.html, responses.jsonl" in run.output
    assert list(contents(mine).values()) == [b"mine"] * 2
    assert not project.store.exists()


def test_a_run_prints_its_tables_in_a_narrow_encoding(project):
    run = project.pytest(answers(project, "نموذج", right=30), fresh=True, env={"PYTHONIOENCODING": "ascii"})
    assert run.status == 0, run
    assert "\n" + "-" * 20 in run.output
    assert "\\n" not in run.output
