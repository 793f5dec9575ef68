"""A run is green, and a table is frozen, only on evidence. Bad input is named before any claim."""

import pytest
from recordings import changed, first, likeliest, recording, save

USAGE = pytest.ExitCode.USAGE_ERROR


def test_an_audit_that_leaves_every_question_out_is_refused(project):
    (project.folder / "bare.csv").write_text("question,A,B,answer\nكم؟,واحد,اثنان,A\n", "utf-8")

    run = project.pytest(f"--model={project.model}", "--data=bare.csv", "--audit=official")

    assert (run.status, "names a subject" in run.output) == (USAGE, True), run


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model=./no/such/model", "--data=questions.csv"], "no/such/model"),
        (["--data=words.csv", "--task=colour"], "colour"),
        (["--data=saved.jsonl", "--by=colour"], "colour"),
        (["--data=saved.jsonl", "--audit=official"], "nothing to measure"),
        (["--data=saved.jsonl", "--baseline=saved.jsonl", "--max-drop=0.1"], "the very model"),
    ],
)
def test_bad_input_comes_before_any_claim(project, options, message):
    save(project.folder / "saved.jsonl", recording(8))

    run = project.pytest(*options)

    assert (run.status, message in run.output) == (USAGE, True), run
    assert "test_" not in run.output


@pytest.mark.parametrize(
    ("selection", "reason"),
    [(["-k", "plain_forward"], "also run alone"), (["-m", "frozen"], "has no snapshot")],
)
def test_a_run_that_checked_nothing_fails_and_says_why(project, selection, reason):
    save(project.folder / "saved.jsonl", recording(8))

    run = project.pytest("--data=saved.jsonl", *selection)

    assert run.status == 1, run
    assert reason in run.output.partition("ERROR: No claim was checked: ")[2]


def test_likelihoods_with_no_mass_are_invalid_and_fail_only_a_run_that_has_nothing_else(project):
    faint = recording(40, logprobs=lambda i: likeliest(i % 4, top=-12))
    save(project.folder / "both.jsonl", faint)
    save(project.folder / "alone.jsonl", [{k: v for k, v in row.items() if k != "response"} for row in faint])

    assert project.pytest("--data=both.jsonl").status == 0
    assert project.table("choice").set_index("scoring").status.to_dict() == {
        "text": "valid",
        "likelihood": "invalid",
    }
    run = project.pytest("--data=alone.jsonl")
    assert (run.status, "Nothing was measured" in run.output) == (1, True), run


@pytest.mark.parametrize("options", [(), ("-m", "frozen"), ("-n", "2", "--dist=worksteal")])
def test_invalid_scores_are_never_frozen(project, options):
    sound = recording(40, strict=True, model="sound")
    unsound = [row | {"model": "unsound"} for row in changed(sound, first(1), response="?")]
    save(project.folder / "saved.jsonl", sound + unsound)

    run = project.pytest("--data=saved.jsonl", "--snapshot-update", *options)

    assert (run.status, "are invalid, so they are not frozen" in run.output) == (1, True), run
    assert {path.parts[-3] for path in project.folder.glob("snapshots/*/*/*")} == {"sound"}
    frozen = [c for c in project.record()["claims"] if c["name"] == "test_choice_metrics_are_unchanged"]
    assert {c["model"]: c["outcome"] for c in frozen} == {"sound": "frozen", "unsound": "not frozen"}
