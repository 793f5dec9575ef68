"""The summary says what is true of each simulated model, and what failed before anything else."""

import re
from dataclasses import replace

import pytest
from recordings import ROTATIONS, first, recording, save

from harness.api import evaluate
from harness.core.claims import Claim
from harness.core.text import natural, percent, points
from harness.report.contents import Contents
from harness.report.summary import Grid
from harness.report.summary_text import summary_lines, summary_markdown


def text_of(results):
    return "\n".join(line for line, _ in summary_lines(Contents(results).summary, 10_000))


@pytest.fixture
def summary_of(tmp_path):
    """The summary of recorded rows, without a run of pytest."""

    def summary_of(rows):
        save(path := tmp_path / "rows.jsonl", rows)
        return text_of(evaluate(data=path, store=tmp_path))

    return summary_of


def with_claims(results, change):
    return replace(results, claims=[change(claim) for claim in results.claims])


def test_the_terminal_the_page_and_the_file_say_the_same(project):
    save(project.folder / "always-a.jsonl", recording(60, variants=ROTATIONS, response="A"))

    run = project.pytest("--data=always-a.jsonl")

    assert run.status == 0, run
    page, file = ((project.folder / "results" / name).read_text() for name in ("report.html", "summary.md"))
    for text in (run.output, page, file):
        assert "It answers A 100% of the time, so its 25% accuracy is chance." in text
    assert all(f'id="{anchor}"' in page for anchor in re.findall(r'class="evidence" href="#(.*?)"', page))
    assert "accuracy_parseable" not in run.output
    assert "accuracy_parseable" in project.pytest("--data=always-a.jsonl", "-v").output


def test_models_stand_side_by_side_in_natural_order(project):
    rows = [
        row
        for step in (1000, 20, 500, 100)
        for row in recording(200, first(150 - step // 10), model=f"step-{step}", level=lambda i: "ab"[i < 50])
    ]
    save(project.folder / "steps.jsonl", rows)

    plain, sliced = project.pytest("--data=steps.jsonl"), project.pytest("--data=steps.jsonl", "--by=level")

    scores = re.findall(r"(?m)^step-(\d+) +(\d\.\d+) \[", plain.output)
    assert scores[:4] == [("20", "0.260"), ("100", "0.300"), ("500", "0.500"), ("1000", "0.750")], plain
    assert re.search(r"\(chance\) +0.250", plain.output)
    assert "level: b" not in plain.output
    assert re.search(r"level: b +50 +0.000", sliced.output), sliced


def test_a_constant_answer_is_the_rival_on_uneven_keys(summary_of):
    rows = recording(400, answer=lambda i: "BBBACD"[i % 6], response="B")

    assert "no better than guessing; compare chance (25%) and always answering B (50%)." in summary_of(rows)


def test_beating_chance_is_not_beating_a_constant_answer(summary_of):
    keys = "AAAAAAABCD"
    guessed = lambda i: keys[i % 10] if i % 30 < 10 else "ABCD"[i // 10 % 4]  # noqa: E731
    rows = recording(1200, answer=lambda i: keys[i % 10], response=guessed)

    assert "beats chance (25%), but is no higher than always answering A (70%)." in summary_of(rows)


def test_a_score_below_chance_points_at_the_keys(summary_of):
    assert "Its 0% accuracy is below chance (25%)" in summary_of(recording(200, first(200)))


def test_a_slice_that_collapsed_is_said_though_the_gate_passes(project):
    columns = {"dialect": lambda i: "gulf" if i >= 1000 else "msa", "data": "exam"}
    save(project.folder / "old.jsonl", recording(1200, first(300), **columns))
    save(project.folder / "new.jsonl", recording(1200, lambda i, _: i >= 1100, **columns))

    run = project.pytest("--data=new.jsonl", "--baseline=old.jsonl", "--max-drop=0.02", "--by=dialect")

    assert run.status == 0, run
    assert re.search(r"gulf\) is lower than that of old: 0.500 against 1.000", run.output), run


def test_a_failed_test_that_is_no_claim_comes_first(project):
    save(project.folder / "good.jsonl", recording(40))
    (project.folder / "evals/test_plain.py").write_text("def test_plain():\n    assert 1 > 2\n")

    assert project.pytest("--data=good.jsonl").status == 1

    opening = (project.folder / "results/summary.md").read_text().split("\n\n")[1]
    assert opening == "**FAILED.** The test evals/test_plain.py::test_plain failed."


def test_a_gate_that_is_not_passed_comes_first(project):
    save(project.folder / "old.jsonl", recording(400, first(40)))
    save(project.folder / "new.jsonl", recording(400, first(140)))

    run = project.pytest("--data=new.jsonl", "--baseline=old.jsonl", "--max-drop=0.02")

    assert run.status == 1, run
    _, opening, *rest = (project.folder / "results/summary.md").read_text().split("\n\n")
    assert opening.startswith("**FAILED.** Gate at --max-drop=0.02: worse")
    assert "is lower than that of old: 0.650 against 0.900" in "".join(rest)


def test_a_failed_check_comes_first_and_its_scores_find_nothing(whole):
    assert "than spelling does" in text_of(whole)
    name = "test_every_row_is_tested_exactly_once"
    results = with_claims(
        whole, lambda c: replace(c, outcome="failed", detail="row 7") if c.name == name else c
    )
    for record in results.record["evaluations"]:
        record["status"] = "invalid" if record["kind"] == "probing" else record["status"]

    text = text_of(results)

    assert text.startswith("FAILED. A check failed for tiny on words (random and 3 more): “The ")
    assert "row 7" in text
    assert "than spelling does" not in text


@pytest.mark.parametrize(
    ("verdict", "said"),
    [
        ("supported", "tell part of speech, gender and number better than"),
        ("refuted", "no better than"),
        ("inconclusive", "are not shown to tell part of speech, gender or number better than"),
    ],
)
def test_a_probing_sentence_follows_its_verdict(whole, verdict, said):
    results = with_claims(whole, lambda c: replace(c, outcome=verdict) if c.kind == "finding" else c)
    results.tables["probing"][["accuracy", "accuracy_gain_low", "accuracy_over_chance_low"]] = 1.0

    (sentence,) = (line for line in text_of(results).splitlines() if "than spelling does" in line)

    assert said in sentence
    assert ("flatter it in 24 of 24" in text_of(results)) == (verdict == "supported")


def test_the_first_releases_probing_verdicts_are_not_repeated(whole):
    for record in whole.record["evaluations"]:
        del record["findings"]

    assert "its probing intervals are too narrow" in text_of(whole)
    assert "than spelling does" not in text_of(whole)


def test_a_suites_own_finding_is_quoted(whole):
    own = Claim(kind="finding", name="test_mine", statement="It is mine.", shipped=False, outcome="refuted")
    results = replace(whole, claims=[*whole.claims, replace(own, model="tiny", data="words", of="probing")])

    assert "Refuted: “It is mine.”" in text_of(results)


def test_users_text_stays_text_in_markdown(hostile):
    text = summary_markdown([Grid(hostile[0], hostile, [hostile])])

    assert not re.search(r"<|(?<!\\)\*|\u202e", text)
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line.startswith("|")} == {4}


def test_numbers_in_words():
    names = ["m-0.5b", "m-1.7b", "m-8b", "m-14b", "m-base", "step-9", "Step-10"]

    assert sorted(set(names), key=natural) == names
    assert [percent(share) for share in (0, 0.001, 0.27, 0.999, 1)] == [
        "0%",
        "under 1%",
        "27%",
        "over 99%",
        "100%",
    ]
    assert [points(gap) for gap in (0.005, 0.01, 0.312, 0.999)] == [
        "0.5 points",
        "1 point",
        "31 points",
        "100 points",
    ]
