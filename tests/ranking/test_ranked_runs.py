"""Runs with several models are ranked: in one process, under -n, merged, and from folders or the store."""

import json

import pytest
import tiny
from plugin.test_kinds import toys  # noqa: F401
from recordings import ASKED, first, recording, save

CLAIM = "test_the_order_of_the_models_survives"
VARIANTS = (ASKED, "english-instruction")


def outcomes(project, results="results"):
    return {c["case"]: c["outcome"] for c in project.record(results)["claims"] if c["name"] == CLAIM}


def recorded(model, wrong):
    return recording(120, wrong, VARIANTS, model=model)


@pytest.mark.parametrize("options", [(), ("-n2", "-k", "survives")])
def test_a_run_ranks_its_models_and_decides_whether_the_order_survives(project, options):
    save(project.folder / "saved.jsonl", recorded("a", first(10)) + recorded("b", first(60)))

    run = project.pytest("--data=saved.jsonl", *options)

    assert run.status == 0, run
    assert project.table("ranking")[["model", "rank_low", "rank_high", "status"]].values.tolist() == [
        ["a", 1, 1, "valid"],
        ["b", 2, 2, "valid"],
    ]
    assert outcomes(project) == {
        "wording": "supported",
        "scoring": "not applicable",
        "option order": "not applicable",
    }
    assert "On 120 questions, a is ahead of b." in run.output


def test_the_data_sets_of_one_file_are_ranked_apart(project):
    wrong = {("a", "law"): 10, ("b", "law"): 60, ("a", "maths"): 60, ("b", "maths"): 10}
    rows = [
        row | {"data": data, "question": f"{data} {row['id']}"}
        for (model, data), count in wrong.items()
        for row in recording(120, first(count), (ASKED,), model=model)
    ]
    save(project.folder / "saved.jsonl", rows)

    run = project.pytest("--data=saved.jsonl")

    assert run.status == 0, run
    assert "not ranked" not in run.output
    ranking = project.table("ranking")
    assert ranking[ranking.rank_high == 1][["data", "model"]].values.tolist() == [
        ["saved+law", "a+law"],
        ["saved+maths", "b+maths"],
    ]


def test_an_order_that_does_not_survive_fails_only_a_strict_run(project):
    swapped = recorded("a", first(110, VARIANTS[1])) + recorded("b", first(60))
    save(project.folder / "saved.jsonl", swapped)

    runs = [
        project.pytest("--data=saved.jsonl", "-k", "survives", *more) for more in ([], ["--strict-findings"])
    ]

    assert [run.status for run in runs] == [0, 1]
    assert outcomes(project)["wording"] == "refuted"
    project.pytest("--data=saved.jsonl", "-m", "finding")
    assert set(project.table("ranking").status) == {"unchecked"}


def test_probes_that_ran_apart_rank_as_if_they_had_run_together(project, tmp_path):
    other = tiny.save(tmp_path / "other", tiny.tiny_model(seed=1))
    options = ("--data=words.csv", "--task=pos", "--prompt=free")
    for name, model in {"a": project.model, "b": other}.items():
        assert (
            project.pytest(f"--model={model}", *options, f"--results={name}", "-m", "invariant").status == 0
        )
    assert not list(project.folder.glob("a/ranking*"))

    merge = project.miqyas("report", "a", "b", "-o", "both")
    found = [
        json.loads(project.miqyas("rank", *names, "--json").output)
        for names in (("a", "b"), (project.model, other, *options))
    ]

    assert merge.status == 0, merge
    merged, scores = project.table("ranking", "both").set_index("model"), project.table("probing", "both")
    means = scores[scores.split == "lemma-heldout"].groupby("model").macro_f1.mean()
    assert merged.macro_f1.to_dict() == pytest.approx(means.to_dict())
    for one in found:
        assert {row["model"]: row["macro_f1_low"] for row in one["ranking"]} == pytest.approx(
            merged.macro_f1_low.to_dict(), abs=1e-5
        )
        assert set(one["survives"]) == {"split", "interface"}
    deltas = project.table("deltas", "both").groupby("model").delta_lemma.mean()
    across = project.table("ranking_deltas", "both").set_index("model").delta_lemma
    assert across.to_dict() == pytest.approx(deltas.to_dict())

    project.pytest(f"--model={other}", *options, "--limit=120", "--results=fewer", "-m", "invariant")
    apart = project.miqyas("rank", "a", "fewer")
    assert (apart.status, "are not those of" in " ".join(apart.output.split())) == (2, True), apart


def test_merging_ranks_again_and_a_folder_without_item_scores_is_read_from_its_responses(project):
    save(project.folder / "saved.jsonl", recorded("a", first(10)) + recorded("b", first(60)))
    project.pytest("--data=saved.jsonl", "--results=two")
    save(project.folder / "saved.jsonl", recorded("c", first(0)))
    project.pytest("--data=saved.jsonl", "--results=one")

    assert project.miqyas("report", "two", "one", "-o", "all").status == 0
    assert project.table("ranking", "all").model.tolist() == ["c", "a", "b"]
    assert outcomes(project, "all") == {}

    record = project.record("one")
    del record["tables"]["item_scores"]
    (project.folder / "one/record.json").write_text(json.dumps(record))
    found = json.loads(project.miqyas("rank", "two", "one", "--json").output)
    assert [row["model"] for row in found["ranking"]] == ["c", "a", "b"]


def test_a_kind_in_one_file_gets_a_ranking(toys, tmp_path):  # noqa: F811
    other = tiny.save(tmp_path / "other", tiny.tiny_model(seed=1))

    run = toys.pytest(f"--model={toys.model}", f"--model={other}", "--data=toys.csv", "-m", "invariant")

    assert run.status == 0, run
    ranking, shares = toys.table("ranking"), toys.table("toy").sort_values("share", ascending=False)
    assert ranking.model.tolist() == shares.model.tolist()
    assert ranking.accuracy.tolist() == pytest.approx(shares.share.tolist())
    assert set(ranking.status) == {"valid"}
