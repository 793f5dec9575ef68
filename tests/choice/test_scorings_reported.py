"""What the summary and the report say of cloze, the leaderboard, sampling and calibration."""

import json

import pytest
from choice_worlds import WORLDS, analysis_of
from test_scorings import HALVES, Model, audited, data_set, knows_half, question

from harness.choice.audit import Audit, Source
from harness.choice.leaderboard import TASKS
from harness.choice.live import LiveAudit
from harness.choice.options import ChoiceOptions
from harness.choice.records import Transcript
from harness.choice.report import scorings, sentences
from harness.data.requests import Reply
from harness.report.parts import parts_of
from harness.report.results import assemble


def parts(*audits):
    return parts_of(assemble([audit.result() for audit in audits], [], {}))


def in_world(world):
    responses = tuple(analysis_of(WORLDS[world], 0).responses)
    source = Source(transcript=Transcript(responses=responses, asked=None), identity={}, record={})
    return parts(Audit("m", "d", lambda: source, ChoiceOptions()))[0]


def said(part):
    return " ".join(one.text for one in scorings.takeaways(part))


@pytest.mark.parametrize(
    ("world", "true"),
    [
        ("cloze steady", "by letter and by cloze is the same to 5 points"),
        ("overconfident", "points off: on average it is"),
        ("calibrated and few", "do not settle whether its label probabilities"),
    ],
)
def test_the_sentences_are_true_of_the_world(world, true):
    assert true in said(in_world(world))


@pytest.mark.parametrize(
    "record",
    [
        {"no_verdict": [{"finding": "cloze", "scoring": "text", "why": "few: 3"}]},
        {"notes": ["No verdict on order by text: other.", "No verdict on position, cloze by text: few: 3."]},
    ],
)
def test_cloze_without_a_verdict_says_why_from_a_new_or_an_earlier_record(record):
    (part,) = parts(
        audited(lambda asked: Reply(logprobs=(-1.0,) * len(asked.continuations)), HALVES, audit=["cloze"])
    )
    part.record.update({"no_verdict": []} | record)

    assert "the same by letter as by cloze: few: 3." in said(part)


def test_the_reliability_figure_shows_overconfidence():
    (panel,) = scorings.reliability(in_world("overconfident")).panels
    assert [point.value < point.at for point in panel.series[0].points] == [True] * 6


def test_the_spread_and_the_sampling_are_stated():
    audit = audited(knows_half, HALVES, audit=["as-asked"], temperature=0.7, samples=3)
    (part,) = parts(audit)

    assert "Over 3 seeds, its as-asked accuracy runs from" in said(part)
    assert "sampled at temperature 0.7, 3 times for each prompt" in " ".join(sentences._asking(part.record))


def on_the_leaderboard(task, subsets):
    """It answers with the first label, which is right in every subset but the first."""
    rows = [
        question("x", "y", id=str(n), text=f"{n}؟", gold=int(not n), subset=str(n), extra={"subject": "Art"})
        for n in range(subsets)
    ]
    model = Model(lambda _: Reply(logprobs=(-1.0, -2.0)))
    data = data_set(rows, leaderboard=task)
    return LiveAudit("m", task, lambda: data, model, ChoiceOptions(audit=["leaderboard"]))


def test_only_whole_tasks_give_the_leaderboards_numbers():
    whole = parts(*(on_the_leaderboard(name, task.n_subsets) for name, task in TASKS.items()))
    mean = 100 * sum(1 - 1 / task.n_subsets for task in TASKS.values()) / 6

    assert "Scored as the leaderboard scores AlGhafa, it gets 87.50." in said(whole[0])
    assert " ".join(map(said, whole)).count(f"six multiple-choice tasks is {mean:.2f}") == 1
    (part,) = parts(on_the_leaderboard("alghafa", 4))
    assert "not the leaderboard's number: the data has 4 subsets and the task has 8" in said(part)
    assert "six" not in said(part)


def test_a_runs_responses_score_the_same_again(project):
    audits = ("--audit=as-asked", "--audit=cloze", "--audit=leaderboard", "--question-template=arabic_mmlu")
    run = project.audit(*audits)
    assert run.status == 0, run

    again = json.loads(project.miqyas("score", "results/responses.jsonl", "--json").output)

    live = project.table("choice")
    for name in ("accuracy_all", "accuracy_norm", "accuracy_macro"):
        assert [row.get(name) or 0 for row in again["tables"]["choice"]] == pytest.approx(
            list(live[name].fillna(0))
        )
    assert not again["invalid"]
