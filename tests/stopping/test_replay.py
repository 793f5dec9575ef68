"""--until-decided on files."""

import json

import pytest
from recordings import VARIANTS, changed, recording, save

from harness import cli
from harness.core.looks import looks_at

N = 3000
LOOKS = looks_at({f"q{i}": f"question q{i}" for i in range(N)})
LATER = LOOKS[-2].unasked


def wrong(every, *variants):
    return lambda i, variant: i % 3 == 0 or (i % every == 1 and (variant in variants or not variants))


@pytest.fixture
def miqyas(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, *files, options=("--until-decided",)):
        for number, rows in enumerate(files):
            save(f"m{number}.jsonl", rows)
        gate = ["--max-drop=0.02"] * (command == "compare")
        status = cli.main([command, *(f"m{n}.jsonl" for n in range(len(files))), *gate, *options, "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


BASE = recording(N, lambda i, _: i % 3 == 0)


@pytest.mark.parametrize(("every", "status"), [(4, 1), (N, 0)], ids=["worse", "equal"])
def test_the_gate_gives_the_whole_files_verdict_from_fewer_questions(miqyas, every, status):
    early, whole = (
        miqyas("compare", BASE, recording(N, wrong(every)), options=o) for o in (["--until-decided"], [])
    )

    assert early[0] == whole[0] == status
    assert whole[1]["gate"]["questions_used"] == N
    assert early[1]["gate"]["questions_used"] == early[1]["n_items"] == early[1]["limit"] < N / 5
    assert early[1]["difference_low"] < whole[1]["difference"] < early[1]["difference_high"]


def test_no_early_pass_while_one_variant_may_be_worse(miqyas):
    base = recording(N, lambda i, _: i % 3 == 0, VARIANTS)
    status, found = miqyas("compare", base, recording(N, wrong(20, "arabic-labels"), VARIANTS))

    assert status == 1
    assert "arabic-labels" in found["gate"]["reason"]


def test_no_early_pass_before_a_rare_variant_is_seen(miqyas):
    rare = sorted(LATER)[:25]
    base, new = (
        [r for r in recording(N, wrong, ["msa", "dialect"]) if r["variant"] == "msa" or r["id"] in rare]
        for wrong in (
            lambda i, variant: variant == "msa" and i % 3 == 0,
            lambda i, variant: variant == "dialect" or i % 6 == 0,
        )
    )
    status, found = miqyas("compare", base, new)

    assert status == 1
    assert "dialect" in found["gate"]["reason"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda rows: [row for row in rows if row["id"] not in LATER],
        lambda rows: changed(rows, lambda i, _: f"q{i}" == min(LATER), response=None, error="refused"),
        lambda rows: changed(rows, lambda i, _: f"q{i}" == min(LATER), response="?", strict=True),
    ],
    ids=["missing", "unanswered", "unreadable"],
)
def test_a_fault_among_the_questions_not_used_still_counts(miqyas, damage):
    status, found = miqyas("compare", BASE, damage(recording(N, wrong(N))))

    assert (status, found["gate"]["verdict"]) == (2, "invalid")


def test_a_stopped_run_mixed_with_other_rows_is_refused(tmp_path, capsys):
    """Else a baseline with gaps would pass for a seeded sample."""
    save(mixed := tmp_path / "mixed.jsonl", changed(BASE, lambda i, _: i < 100, error_share=0.1))

    assert cli.main(["score", str(mixed)]) == 2
    assert "only some rows have an `error_share`" in capsys.readouterr().err


def test_score_and_rank_say_how_many_questions_they_used(miqyas):
    files = BASE, recording(N, wrong(2))
    _, scored = miqyas("score", BASE)
    _, ranked = miqyas("rank", *files)
    first = ([row for row in rows if row["id"] not in LOOKS[0].unasked] for rows in files)
    _, fixed = miqyas("rank", *first, options=())

    assert scored["n_questions"] == scored["until_decided"]["used"] == ranked["n_items"] == 100
    assert "Decided after 100 of 3,000" in ranked["notes"][0]
    assert ranked["limit"] == ranked["ranking"][0]["limit"] == 100
    assert ranked["pairs"][0]["p"] == pytest.approx(fixed["pairs"][0]["p"] / LOOKS[0].error_share)
    assert ranked["ranking"][0]["accuracy_low"] < fixed["ranking"][0]["accuracy_low"]
