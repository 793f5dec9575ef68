"""Whole commands against a server: none pays twice, and none mixes two models' answers."""

import re
from collections import Counter

import providers
import pytest
from providers import capable, named, until

PROMPTS = 30
QUOTA = providers.QUOTAS["OpenAI"]


@pytest.fixture
def given(fake):
    return f"--base-url={fake.url}", "--data=questions.csv", "--audit=option-position", "--concurrency=1"


def paid(fake):
    counts = Counter(call.body["model"] for call in fake.calls)
    fake.calls.clear()
    return counts


def run_out_of_credit(fake):
    short = until(20, QUOTA)
    fake.respond = lambda call: (short if call.body["model"] == "two" else capable)(call)


@pytest.mark.parametrize(
    "command",
    [("run", "--baseline=two"), ("run", "--model=two", "-n", "2"), ("extract", "--model=two")],
    ids=["baseline", "workers", "extract"],
)
def test_every_model_of_a_failed_command_resumes_and_a_finished_one_does_not(fake, project, given, command):
    args = command[0], "--model=one", *command[1:], *given
    run_out_of_credit(fake)
    run = project.miqyas(*args)
    assert "the same command resumes" in run.output, run
    fake.respond = capable
    paid(fake)
    run = project.miqyas(*args)
    assert run.status == 0, run
    counts = paid(fake)
    assert counts["one"] <= 9
    assert counts["two"] <= 20
    assert not list(project.store.glob("models/*/unfinished/*"))


def test_a_baseline_is_resumed_by_the_name_that_the_error_gives(fake, project, given):
    run_out_of_credit(fake)
    [tag] = set(
        re.findall(
            r"@run-\w+(?= after the model.s name, in)",
            project.pytest("--model=one", "--baseline=two", *given).output,
        )
    )
    fake.respond = capable
    paid(fake)
    mistyped = project.pytest("--model=one", f"--baseline=two{tag}0", *given)
    assert (mistyped.status, tag[1:] + "." in mistyped.output) == (pytest.ExitCode.USAGE_ERROR, True), (
        mistyped
    )
    assert not paid(fake)["two"]
    assert project.pytest("--model=one", f"--baseline=two{tag}", *given).status == 0
    assert paid(fake)["two"] == PROMPTS - 20


def test_a_fallback_to_another_model_is_invalid_until_its_prompts_are_answered_again(fake, project, given):
    args = "--model=new", "--revision=v1", "--baseline=old", "--max-drop=0.9", *given
    falling_back = until(20, named("old"), named("new"))
    fake.respond = lambda call: (falling_back if call.body["model"] == "new" else named("old"))(call)
    run = project.pytest(*args)
    assert run.status == pytest.ExitCode.TESTS_FAILED, run
    assert "20 replies from 'new', 10 from 'old'" in run.output, run
    assert set(project.table("choice").query("model == 'new'").status) == {"invalid"}

    fake.respond = lambda call: named(call.body["model"])(call)
    paid(fake)
    project.pytest(*args)
    assert set(project.table("choice").status) == {"valid"}
    assert paid(fake)["new"] == 10
