"""--transfer and a file's own splits; tasks with many classes; what a task covers."""

import numpy as np
import pytest
from planted import PLANTED_LAYER, feature, lexicon, noise, probing_of, words_of
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.core.errors import InputError
from harness.probing.notes import design_notes

SPLIT = "train-to-test"


def parted(parts=("train", "train", "train", "dev", "test"), n_lemmas=240):
    """Whole roots in each part."""
    rows = [word.fields for word in lexicon(np.random.default_rng(0), n_lemmas).rows]
    return [row | {"split": parts[int(row["root"][1:]) % len(parts)]} for row in rows]


def transfer(folder, rows, plant=feature, **options):
    return probing_of(folder, plant, data=words_of(rows), **{"transfer": ["split:train:test"]} | options)


def test_a_files_own_splits_give_what_scikit_learn_does_on_its_train_rows_alone(tmp_path):
    rows = parted()
    probing = transfer(tmp_path, rows)
    states, part = probing.analysis.states("state"), np.array([row["split"] for row in rows])
    x, y = states.at(PLANTED_LAYER)[states.of_row], np.array([row["gender"] for row in rows])

    plain = make_pipeline(StandardScaler(), RidgeClassifier()).fit(x[part == "train"], y[part == "train"])

    (row,) = probing.tables["probing_transfer"].to_dict("records")
    assert row["macro_f1"] == pytest.approx(
        f1_score(y[part == "test"], plain.predict(x[part == "test"]), average="macro")
    )
    assert [row[f"{name}_rows"] for name in ("train", "development", "test")] == [
        (part == name).sum() for name in ("train", "dev", "test")
    ]
    assert (row["verdict"], row["root_seen"]) == ("supported", 0)
    probing.check("no_group_key_is_shared_across_folds", SPLIT)
    probing.check("every_row_is_tested_exactly_once", SPLIT)
    probing.check("majority_baseline_uses_training_labels_only", "gender", SPLIT)
    probing.check("rival_baselines_learn_from_training_rows_only")
    probing.check("fast_ridge_predicts_what_scikit_learn_does", "state")


def test_neither_the_states_nor_the_labels_of_test_rows_choose_the_layer(tmp_path):
    rows = parted(("train", "train", "test"))

    def only_in_test(rng, forms, width):
        """The third block is perfect on test rows, and the second is fair on the others."""
        states = feature(rng, forms, width)
        tested = np.array([word.key("split") == "test" for word in forms])
        states[3, tested] = np.array([[9.0 * (word.key("gender") == "fem")] for word in forms])[tested]
        states[PLANTED_LAYER, tested] = 0
        return states

    probing = transfer(tmp_path, rows, only_in_test)

    assert probing.analysis.fit("state", "gender", SPLIT).layers.tolist() == [PLANTED_LAYER]
    assert probing.further.transfers.over_spelling("state", "gender", SPLIT).verdict != "supported"


def test_it_counts_the_test_rows_that_training_has_seen_under_any_spelling(tmp_path):
    rows = parted(("train", "train", "test"))
    known = next(row for row in rows if row["split"] == "train")
    rows += [known | {"split": "test", "surface": known["surface"] + "\u064e"}]
    rows += [known | {"split": "test", "surface": "other", "lemma": "other"}]

    (row,) = transfer(tmp_path, rows, noise).further.transfers.tables()["probing_transfer"]

    assert (row["surface_seen"], row["lemma_seen"], row["root_seen"]) == (1, 1, 2)


def test_macro_f1_is_over_the_test_rows_classes_and_leaves_other_splits_alone(tmp_path):
    rows = [
        row | {"gender": "neut"} if row["split"] == "train" and int(row["lemma"][1:]) % 4 == 0 else row
        for row in parted()
    ]
    probing, without = transfer(tmp_path, rows), transfer(tmp_path, rows, transfer=[])
    gold, predicted = probing.analysis.outcome("state", "gender", SPLIT)

    expected = f1_score(gold[gold >= 0], predicted[gold >= 0], labels=[0, 1], average="macro")

    assert 2 in predicted
    assert probing.analysis.score("state", "gender", SPLIT).value == pytest.approx(expected)
    assert probing.findings.over_spelling("state", "gender") == without.findings.over_spelling(
        "state", "gender"
    )
    assert "--transfer=split:train:test" in " ".join(design_notes(without.analysis.design))
    probing.check("scores_follow_from_the_saved_predictions")


def test_a_test_part_of_few_roots_gets_no_interval_and_no_verdict(tmp_path):
    probing = transfer(tmp_path, parted(("train",) * 9 + ("test",)))

    finding = probing.further.transfers.over_spelling("state", "gender", SPLIT)

    assert finding.verdict == "inconclusive"
    assert "12 values of root" in finding.estimate.withheld


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("variety:train:test", "no column 'variety'"),
        ("split:train:tset", "no row has the split 'tset'"),
        ("split:train:Train", "both values name the same rows"),
        ("root:r1:r2", "too few values of root"),
        ("gender:fem:masc", "has no task: .* all have one class"),
    ],
)
def test_a_transfer_that_cannot_be_made_is_refused(tmp_path, asked, message):
    with pytest.raises(InputError, match=message):
        transfer(tmp_path, parted(n_lemmas=60), transfer=[asked]).load()


def test_a_task_of_many_classes_keeps_its_commonest_and_says_what_it_covers(tmp_path):
    rows = parted()
    for number, row in enumerate(rows):
        lemma = int(row["lemma"][1:])
        row["shape"] = f"common{lemma % 4}" if lemma < 160 else f"rare{number}"
    rows += [rows[0] | {"lemma": "one", "root": "one", "surface": "one", "shape": "of one lemma"}] * 200

    probing = transfer(tmp_path, rows, noise, task=["shape"], transfer=[])

    design, kept = probing.analysis.design, sum(row["shape"].startswith("common") for row in rows)
    assert design.tasks["shape"].classes == tuple(f"common{n}" for n in range(4))
    assert f"which cover {kept:,} of its {len(rows):,} rows" in " ".join(design_notes(design))
    probing.check("scores_follow_from_the_saved_predictions")


def test_coverage_says_which_parts_of_speech_a_task_labels(tmp_path):
    rows = [
        row | ({"pos": "VERB", "gender": ""} if n % 4 == 0 else {"pos": "NOUN"})
        for n, row in enumerate(parted())
    ]

    table = transfer(tmp_path, rows, noise, transfer=[]).tables["probing_coverage"]

    assert dict(zip(table.pos, table.covered.round(2), strict=True)) == {"all": 0.75, "NOUN": 1, "VERB": 0}
