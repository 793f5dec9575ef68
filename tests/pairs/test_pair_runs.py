"""Whole runs on minimal pairs: tables, sentences, the store, snapshots, ranking and the gate."""

import json
import re
import shutil

import constructed
import pytest
import tiny


@pytest.fixture
def agreeing(project, tmp_path):
    """A project with the constructed model that uses gender, and its pairs."""
    project.model = tiny.save(tmp_path / "uses", constructed.model("uses"), constructed.tokenizer())
    rows = [
        {"sentence_good": pair.good, "sentence_bad": pair.bad, "controller": pair.lemma, "feature": "gender"}
        | {"value_good": pair.value_good, "value_bad": pair.value_bad, "lemma": pair.lemma}
        for pair in constructed.pairs("uses")
    ]
    (project.folder / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return project


def test_erasure_is_stored_apart_frozen_and_analysed_again_without_weights(agreeing):
    given = f"--model={agreeing.model}", "--data=mine.jsonl"
    assert "the erasures of gender are stored" in agreeing.miqyas("extract", *given, "--erase").output
    shutil.rmtree(agreeing.model)

    run = agreeing.pytest(*given, "--erase", "--stored-only", "--snapshot-update")

    assert run.status == 0, run
    table, (accuracy,) = agreeing.table("erasure").set_index("condition"), agreeing.table("pairs").accuracy
    assert list(table.index) == ["plain", "erased", "control"]
    assert set(table.status) == {"valid"}
    assert table.accuracy["plain"] == accuracy > 0.9
    assert table.margin["erased"] < table.margin["control"] / 4
    assert list(agreeing.table("erasure_layers").from_layer) == [0, 1]
    assert "the model needs the feature for that" in " ".join(run.output.split())
    assert "LEACE" in (agreeing.folder / "results/methods.md").read_text("utf-8")
    assert len(list(agreeing.folder.glob("snapshots/uses/mine/*.csv"))) == 3
    assert all(
        list(agreeing.store.glob(f"models/*/erasures/{n}")) for n in agreeing.table("erasure_scores").erasers
    )

    for path in agreeing.store.glob("models/*/erasures/*.json"):
        path.unlink()
    lacking = agreeing.pytest(*given, "--erase", "--stored-only")
    assert (lacking.status, "does not hold results of these" in lacking.output) == (4, True), lacking


def test_a_model_that_lost_agreement_fails_the_gate_and_ranks_last(agreeing, tmp_path):
    worse = tiny.save(tmp_path / "worse", constructed.model("unused"), constructed.tokenizer())
    models = f"--model={worse}", f"--model={agreeing.model}", f"--baseline={agreeing.model}"

    run = agreeing.pytest(*models, "--data=mine.jsonl", "--max-drop=0.05")

    assert run.status == 1, run
    assert agreeing.table("compare").gate[0] == "worse"
    assert list(agreeing.table("ranking").model) == ["uses", "worse"]
    assert (
        agreeing.miqyas("compare", worse, agreeing.model, "--data=mine.jsonl", "--max-drop=0.05").status == 0
    )


def test_an_encoder_counts_out_what_it_cannot_compare_and_erases_on_either_side(project, tmp_path):
    model = tiny.save(tmp_path / "bert", tiny.tiny_encoder(), tiny.wordpiece_tokenizer())
    rows = [
        {"sentence_good": f"{good} n{n}", "sentence_bad": f"{bad} n{n}", "controller": f"n{n}"}
        | {"feature": "number", "value_good": good, "value_bad": bad, "lemma": f"n{n}"}
        for n, (good, bad) in enumerate([("sg", "pl"), ("pl", "sg")] * 8 + [("sg", "dual")])
    ]
    (project.folder / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))

    run = project.pytest(f"--model={model}", "--data=mine.jsonl", "--erase", "--erase-every=0")

    assert run.status == 0, run
    assert project.table("pairs")[["n_pairs", "n_left_out", "status"]].values.tolist() == [[16, 1, "valid"]]
    assert list(project.table("erasure").n_pairs) == [16] * 3
    assert "Its scores are on 16 of 17 pairs" in run.output


@pytest.mark.parametrize("is_encoder", [False, True])
def test_a_sentence_longer_than_the_context_is_counted_out(project, tmp_path, is_encoder):
    short = {"max_position_embeddings": 32}
    parts = (
        (tiny.tiny_encoder(**short), tiny.wordpiece_tokenizer()) if is_encoder else [tiny.tiny_model(**short)]
    )
    rows = [{"sentence_good": f"{'n ' * n}sg", "sentence_bad": f"{'n ' * n}pl"} for n in (40, 1, 2)]
    (project.folder / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))

    run = project.pytest(f"--model={tiny.save(tmp_path / 'short', *parts)}", "--data=mine.jsonl")

    assert run.status == 0, run
    assert project.table("pairs")[["n_pairs", "n_left_out", "status"]].values.tolist() == [[2, 1, "valid"]]
    assert list(project.table("pairs_scores").margin.isna()) == [True, False, False]
    assert "on 2 of 3 pairs: its context is too short for 1." in run.output


def test_one_run_says_whether_a_feature_is_readable_agreed_with_and_needed(project):
    probing = "--task=gender", "--prompt=free"

    run = project.probe("--data=starter-pairs", *probing, "--erase", "--erase-every=0", "--feature=gender")

    assert run.status == 0, run
    assert re.search(
        r"Gender: it [^;]*read better than from spelling[^;]*; agreement [^;]*; the model is not shown to "
        r"need the feature: .*? does not show it to be unused",
        " ".join(run.output.split()),
    ), run
