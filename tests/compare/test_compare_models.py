"""Tiny models, through the command line and pytest."""

import json
import shlex
import shutil

import pytest
import tiny

QUESTIONS = ("--data=questions.csv", "--likelihood-only", "--audit=option-position")


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """Other weights and another chat template, in a folder that is also called `tiny`."""
    tokenizer = tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT.replace("[assistant]", "[bot]")
    return tiny.save(tmp_path_factory.mktemp("other") / "tiny", tiny.tiny_model(seed=1), tokenizer)


def test_a_missing_model_is_made_by_the_command_that_is_named(project, other):
    command = ("compare", other, project.model, *QUESTIONS, "--max-drop=0.02", "--json")
    for _ in range(2):
        refused = project.miqyas(*command)
        assert refused.status == 2, refused
        assert project.miqyas(*shlex.split(refused.output.partition("with: miqyas ")[2])).status == 0
    run = project.miqyas(*command)
    result = json.loads(run.output)

    assert run.status == 3, run
    assert (result["model"], result["baseline"], result["scoring"]) == ("tiny", "tiny-baseline", "likelihood")
    assert [mismatch.partition(":")[0] for mismatch in result["mismatches"]] == ["The chat templates differ"]


def test_a_mistyped_folder_is_not_taken_for_its_namesake(project):
    assert project.miqyas("extract", f"--model={project.model}", *QUESTIONS).status == 0
    run = project.miqyas("compare", "no/such/tiny", project.model, *QUESTIONS, "--max-drop=0.9")

    assert run.status == 2, run
    assert "does not hold no/such/tiny" in run.output


def test_the_gate_is_a_claim_only_with_a_baseline_and_a_margin(project, other):
    def collected(*options):
        return project.audit("--collect-only", "-q", *options).output

    assert "baseline" not in collected()
    ungated = collected(f"--baseline={other}")
    assert "baseline_is_real" in ungated
    assert "no_worse" not in ungated
    assert "needs a --baseline" in collected("--max-drop=0.02")


def test_pytest_measures_the_baseline_and_fails_unless_it_is_not_worse(project, other):
    options = (*QUESTIONS, f"--model={project.model}", f"--baseline={other}")
    inconclusive = project.pytest(*options, "--max-drop=0.02")

    assert inconclusive.status == 1, inconclusive
    assert "would settle it" in inconclusive.output
    assert {*project.table("compare").gate} == {"inconclusive"}
    assert {*project.table("choice").status} == {"valid"}
    assert project.table("compare").new[0] == project.table("choice").accuracy_all[0]
    passed = project.pytest(*options, "--max-drop=0.9", "-n", "1")
    assert passed.status == 0, passed
    assert {*project.table("compare").gate} == {"not worse"}


def test_a_released_responses_file_is_a_baseline_and_worse_fails(project):
    assert project.pytest(*QUESTIONS, f"--model={project.model}").status == 0
    results = project.folder / "results"
    before = {path: path.read_bytes() for path in results.glob("*") if path.suffix in (".csv", ".jsonl")}
    perfect = [
        row | {"logprobs": [-0.1 if "ABCDE"[i] == row["answer"] else -5 for i in range(row["n_options"])]}
        for row in map(json.loads, (results / "responses.jsonl").read_bytes().splitlines())
    ]
    (project.folder / "last.jsonl").write_text("\n".join(map(json.dumps, perfect)))
    added = project.miqyas("compare", "last.jsonl", "results/responses.jsonl", "--results=results")

    assert added.status == 0, added
    assert {path: path.read_bytes() for path in before} == before
    assert [one["kind"] for one in project.record()["evaluations"]] == ["choice", "compare"]
    worse = project.pytest(
        *QUESTIONS, f"--model={project.model}", "--baseline=last.jsonl", "--max-drop=0.02", "-m=gate"
    )
    assert worse.status == 1, worse
    assert {*project.table("compare").gate} == {"worse"}


def test_probes_are_compared_on_the_scores_that_each_run_prints(project, other):
    options = ("--prompt=free", "--task=pos", "--by=gender")
    run = project.probe(*options, f"--baseline={other}", "--max-drop=0.9")
    cells = project.table("compare").merge(project.table("probing"), on=["interface", "task", "split"])
    headline = project.table("compare").iloc[0]

    assert run.status == 0, run
    assert len(cells) == 12
    assert cells.new.tolist() == pytest.approx(cells.macro_f1.tolist(), abs=1e-6)
    assert headline.difference == pytest.approx(cells[cells.split == "lemma-heldout"].difference.mean())
    assert headline.difference != 0
    assert set(project.table("compare_slices").column) == {"gender"}

    run = project.miqyas("compare", other, other, "--data=words.csv", *options, "--max-drop=0.9", "--json")
    result = json.loads(run.output)
    assert (run.status, result["difference"]) == (2, 0)
    assert "same weights" in result["gate"]["reason"]


def test_a_fault_in_the_probes_keeps_them_from_passing(project, other):
    (project.folder / "conftest.py").write_text(
        (project.folder / "conftest.py").read_text()
        + "from harness.probing import rivals\n"
        + "rivals.majority = lambda labels, fold: labels.max()\n"
    )
    run = project.probe("--prompt=free", "--task=pos", f"--baseline={other}", "--max-drop=0.9", "-m=gate")
    headline = project.table("compare").iloc[0]

    assert run.status == 1, run
    assert (headline.gate, headline.status) == ("invalid", "invalid")
    assert "training_labels_only fails for the baseline" in run.output


def test_a_gate_that_is_deselected_is_refused(project, other):
    run = project.audit(f"--baseline={other}", "--max-drop=0.02", "-m", "invariant")

    assert run.status == pytest.ExitCode.USAGE_ERROR
    assert "would test nothing" in run.output


def test_the_same_weights_under_another_name_do_not_pass(project):
    shutil.copytree(project.model, project.folder / "renamed")

    run = project.pytest(*QUESTIONS, f"--model={project.model}", "--baseline=./renamed", "--max-drop=0.9")

    assert (run.status, "same weights" in run.output) == (1, True), run


def test_training_is_compared_with_untrained_weights(project):
    options = ("--data=words.csv", "--prompt=free", "--task=pos")
    run = project.pytest(f"--model={project.model}", *options, "--random-weights", "-k", "training_helps")
    (claim,) = [claim for claim in project.record()["claims"] if claim["name"] == "test_training_helps"]

    assert run.status == 0, run
    assert claim["outcome"] in ("inconclusive", "refuted"), "this model was never trained"
    for control in (f"{project.model}-untrained", "tiny-untrained"):
        compared = project.miqyas("compare", control, project.model, *options, "--json")
        assert compared.status == 0, compared
        result = json.loads(compared.output[compared.output.index("{") :])
        assert (result["baseline"], result["difference"]) == ("tiny-untrained", pytest.approx(claim["value"]))
