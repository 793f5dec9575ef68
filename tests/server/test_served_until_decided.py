"""--until-decided against a server, as whole commands."""

import json
import re
from collections import Counter

import providers
import pytest
from fake_server import Response, chat

N = 400


def answering(call):
    """`good` is right on four questions in five, and `poor` on one in three."""
    number = int(found[1]) if (found := re.search(r"Question (\d+)", call.prompt)) else 0
    right = number % 3 == 0 if call.body["model"] == "poor" else number % 5 > 0
    return Response(chat("ABCD"[(number + (not right)) % 4]).body | {"model": call.body["model"]})


def write_exam(project, n=N):
    rows = (f"Question {i},w{i},x{i},y{i},z{i},{'ABCD'[i % 4]}\n" for i in range(n))
    (project.folder / "exam.csv").write_text("question,A,B,C,D,answer\n" + "".join(rows))


@pytest.fixture
def given(fake, project):
    write_exam(project)
    fake.respond = answering
    return f"--base-url={fake.url}", "--data=exam.csv", "--audit=as-asked"


def paid(fake):
    """The questions that each model was sent."""
    counts = Counter(call.body["model"] for call in fake.calls if "Question" in call.prompt)
    fake.calls.clear()
    return counts


def test_a_gate_stops_early_and_its_saved_answers_keep_the_correction(fake, project, given):
    gate = "--model=poor", "--baseline=good", "--max-drop=0.02", "--until-decided", "-n", "2"
    run = project.pytest(*gate, *given)

    assert run.status == 1, run
    assert "Gate at --max-drop=0.02: worse, for poor against good on exam, a sample of 100" in run.output
    assert f"Decided after 100 of {N} questions" in run.output
    assert max(paid(fake).values()) <= 102
    assert not list(project.store.glob("models/*/unfinished/*"))
    (row,) = project.table("choice").to_dict("records")
    assert row["n_questions"] == row["limit"] == project.table("compare").n_items[0] == 100
    methods = (project.folder / "results/methods.md").read_text()
    assert "stopped after 100 of 400, at look 1 of 4" in methods
    assert "every score's had to lie above it" in methods
    assert project.table("choice_keys")["count"].sum() == 100
    assert "could not be put" not in methods
    assert "leaves out" not in run.output
    (project.folder / "results/responses.jsonl").rename(project.folder / "copy.jsonl")
    again = json.loads(project.miqyas("score", "copy.jsonl", "--json").output)
    assert again["accuracy_all_low"] == pytest.approx(row["accuracy_all_low"], abs=1e-4)
    twice = project.miqyas("score", "copy.jsonl", "--until-decided").output
    assert "a sample of 100" in twice.splitlines()[0]
    assert "from an earlier run that stopped" in twice


def test_exported_tables_and_a_limit_are_accounted_for(project, given):
    run = project.pytest("--model=poor", "--model=good", "--limit=300", "--until-decided", *given)

    assert "of 300 sampled" in (project.folder / "results/methods.md").read_text(), run
    for name in ("choice", "ranking"):
        assert "could stop the asking early" in (project.folder / f"results/tables/{name}.md").read_text()


def test_against_a_saved_run_that_stopped_only_its_questions_are_asked(fake, project, given):
    project.pytest("--model=poor", "--until-decided", *given, "--results=old")
    used = project.table("choice", "old").n_questions[0]
    run = project.pytest(
        "--model=good", "--baseline=old/responses.jsonl", "--max-drop=0.02", "--until-decided", *given
    )

    assert run.status == 0, run
    assert paid(fake)["good"] <= used + 2 < N
    assert f"against poor on exam, a sample of {used}" in run.output
    assert f"stopped after {used}. To allow" in (project.folder / "results/methods.md").read_text()


def test_one_early_refusal_does_not_decide_that_there_are_too_many(fake, project, given):
    project.miqyas("extract", "--model=poor", "--until-decided", *given)
    refused = re.search(r"Question \d+", fake.calls[5].prompt)[0]
    fake.respond = providers.refusing(
        lambda call: call.body["model"] == "good" and re.search(rf"{refused}\b", call.prompt),
        providers.AZURE_FILTER,
        answering,
    )
    gate = "--model=good", "--baseline=poor", "--max-drop=0.02", "--parse-tolerance=0.008"
    run = project.pytest(*gate, "--until-decided", *given)

    assert run.status == 0, run
    assert project.table("compare").n_items[0] == 150


def test_it_resumes_and_shares_the_store_with_a_whole_run(fake, project, given):
    models = "--model=good", "--model=poor", "--revision=1", *given
    fake.respond = providers.until(150, providers.QUOTAS["OpenAI"], answering)
    assert project.miqyas("extract", *models, "--until-decided").status == 2
    fake.respond = answering
    first = paid(fake)

    run = project.pytest(*models, "--until-decided")
    assert run.status == 0, run
    used, second = project.table("ranking").n_items[0], paid(fake)
    assert project.miqyas("extract", *models).status == 0

    assert used < N
    assert second["good"] <= used - 100 + 2
    assert (first + second + paid(fake))["good"] <= N + 4


def test_a_model_that_fails_does_not_stop_the_others(fake, project, given):
    short = providers.until(20, providers.QUOTAS["OpenAI"], answering)
    fake.respond = lambda call: (short if call.body["model"] == "poor" else answering)(call)
    run = project.pytest("--model=good", "--model=poor", "--until-decided", *given)

    assert run.status != 0
    assert "the same command resumes" in run.output, run
    assert set(project.table("choice").model) == {"good"}


def test_a_large_run_says_first_what_it_will_cost(fake, project, given):
    write_exam(project, 5000)
    fake.respond = lambda _: providers.QUOTAS["OpenAI"]
    output = project.pytest("-q", "--model=good", *given).output

    assert re.search(r"good on exam: 5,000 prompts.* characters .* 20,000 tokens", output.splitlines()[0])
    assert output.splitlines()[1].startswith("--until-decided")


def test_it_is_refused_where_no_question_is_asked(project):
    run = project.probe("--until-decided")

    assert run.status == 4
    assert "there are none here" in run.output
