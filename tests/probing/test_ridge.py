"""The fast ridge, the protocol and the rivals against scikit-learn."""

from unittest.mock import Mock

import numpy as np
import planted
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.probing import controls, metrics, ridge_solver, rivals
from harness.probing.fits import SHUFFLED
from harness.probing.probes import choose_layer
from harness.probing.ridge import Problem
from harness.probing.ridge_solver import Ridge
from harness.probing.spelling_ridge import Spelling
from harness.probing.splits import Fold
from harness.probing.torch_ridge import TorchRidge
from harness.runtime.machine import Machine

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def pipeline(states, labels):
    return make_pipeline(StandardScaler(), RidgeClassifier(alpha=1.0)).fit(states, labels)


@pytest.mark.parametrize("device", [None, "cpu", pytest.param("cuda", marks=needs_gpu)])
@given(
    seed=st.integers(0, 10_000),
    n_states=st.integers(12, 90),
    width=st.integers(1, 60),
    quirk=st.sampled_from(["none", "constant", "constant in training", "outlier", "collinear"]),
)
def test_scores_are_scikit_learns(device, seed, n_states, width, quirk):
    rng = np.random.default_rng(seed)
    states = (
        rng.normal(size=(n_states, width)) * 10 ** rng.uniform(-3, 4, width) + rng.normal(size=width) * 50
    )
    of_row = np.append(np.arange(n_states), rng.integers(2, n_states, size=n_states))
    if quirk.startswith("constant"):
        states[(2 if quirk.endswith("training") else 0) :, 0] = 3.3
    states[0] *= 1e6 if quirk == "outlier" else 1
    states[:, -1] = states[:, 0] * 2 if quirk == "collinear" else states[:, -1]
    labels = rng.integers(3, size=len(of_row))
    ridge = TorchRidge(states, of_row, device=device) if device else Ridge(states, of_row)

    # Each fit starts from the Gram matrix of the one before.
    for dropped in (0, 1, 5):
        train, test = np.arange(2 + dropped, len(of_row) - 3), np.array([0, 1, len(of_row) - 1])
        labels[train[-3:]] = [0, 1, 2]
        problem = Problem(of_row, [labels], train, test)

        [[made]] = ridge.decisions([problem])

        expected = pipeline(states[of_row[train]], labels[train]).decision_function(states[of_row[test]])
        np.testing.assert_allclose(made.scores, expected, rtol=1e-5, atol=1e-5)


def wide_folds(quirk):
    """Ill-conditioned states that are wider than they are many, and folds with two nearly equal problems."""
    rng, n, width = np.random.default_rng(0), 360, 400
    states = rng.normal(size=(n, n)) * np.geomspace(1, 1e-3, n) @ rng.normal(size=(n, width))
    states[:, :3] *= 1e4
    states[10:20] = states[20:30]
    if quirk == "constant in training":
        states[1:, 5] = 3.3
    states[0, 100:] *= 40 if quirk == "outlier" else 1
    of_row = np.append(np.arange(n), rng.integers(n, size=100))
    labels, rows = rng.integers(3, size=len(of_row)), np.arange(len(of_row))
    label_sets = [labels, np.where(rows == 359, -1, labels % 2)]
    return states, of_row, [(own, rows[rows % 20 != k], rows[k::20]) for k in range(3) for own in label_sets]


@pytest.mark.parametrize("device", [None, "cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize(
    ("quirk", "steps", "alone"),
    [("none", 40, 0), ("outlier", 40, None), ("constant in training", 40, 2), ("none", 2, 6)],
)
def test_folds_that_share_a_kernel_score_as_scikit_learn_does(monkeypatch, device, quirk, steps, alone):
    """A fold whose scaling is too different, or that has not converged, is solved alone."""
    states, of_row, folds = wide_folds(quirk)
    ridge = TorchRidge(states, of_row, device=device) if device else Ridge(states, of_row)
    monkeypatch.setattr(ridge_solver, "_MOST_STEPS", steps)
    monkeypatch.setattr(ridge, "_alone", Mock(wraps=ridge._alone))

    found = ridge.decisions([Problem(of_row, [labels], train, test) for labels, train, test in folds])

    assert alone in (None, ridge._alone.call_count)
    for (labels, train, test), [made] in zip(folds, found, strict=True):
        train = train[labels[train] >= 0]
        expected = pipeline(states[of_row[train]], labels[train]).decision_function(states[of_row[test]])
        np.testing.assert_allclose(
            made.scores if expected.ndim > 1 else made.scores[:, 1], expected, atol=1e-8
        )


def test_a_class_absent_from_training_is_never_predicted():
    states, of_row = np.array([[0.0], [1], [2], [3], [9]]), np.arange(5)
    problem = Problem(of_row, [np.array([0, 0, 2, 2, 1]), np.array([1, 1, 1, 1, 0])], of_row[:4], of_row[4:])

    assert [own.predicted.tolist() for own in Ridge(states, of_row).decisions([problem])[0]] == [[2], [1]]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_metrics_are_scikit_learns(pairs):
    gold, predicted = np.array(pairs).T
    counts = metrics.count(gold, predicted, 5)

    assert metrics.macro_f1(counts) == pytest.approx(f1_score(gold, predicted, average="macro"))
    assert metrics.accuracy(counts) == pytest.approx(accuracy_score(gold, predicted))


def test_a_layer_is_chosen_by_accuracy_then_macro_f1_then_depth():
    assert choose_layer(np.array([[0.5, 0.9], [0.6, 0.1], [0.6, 0.2], [0.6, 0.2]])) == 3


@pytest.mark.parametrize("width", [8, 400])
@pytest.mark.parametrize("split", ["random", "root-heldout"])
def test_the_whole_protocol_equals_a_plain_one(tmp_path, split, width):
    rows = [dict(word.fields) for word in planted.lexicon(np.random.default_rng(3), 80).rows]
    for row in rows[::17]:
        row["gender"] = ""
    analysis = planted.probing_of(
        tmp_path, planted.feature, width=width, data=planted.words_of(rows)
    ).analysis
    states, real = analysis.states("state"), analysis.design.tasks["gender"].labels
    layers = {layer: states.at(layer)[states.of_row] for layer in range(1, planted.BLOCKS + 1)}

    def score(labels, layer, train, test):
        train, test = train[labels[train] >= 0], test[labels[test] >= 0]
        predicted = pipeline(layers[layer][train], labels[train]).predict(layers[layer][test])
        return accuracy_score(labels[test], predicted), f1_score(labels[test], predicted, average="macro")

    for label_set in ("real", SHUFFLED):
        scores = []
        for fold in analysis.design.splits[split]:
            labels = real if label_set == "real" else controls.shuffled(real, fold)
            best = max(layers, key=lambda layer: score(labels, layer, fold.train, fold.development))
            scores.append(score(labels, best, fold.fitted, fold.test))
        ours = [
            analysis.score("state", "gender", split, metric=metric, label_set=label_set).value
            for metric in ("accuracy", "macro_f1")
        ]
        assert ours == pytest.approx(np.mean(scores, axis=0))


def test_the_gpu_path_gives_the_same_tables(tmp_path, monkeypatch):
    """Where there is no GPU, torch's CPU stands in for one."""
    expected = planted.probing_of(tmp_path / "numpy", planted.feature).tables
    monkeypatch.setattr(Machine, "gpus", lambda _: ["cuda:0" if torch.cuda.is_available() else "cpu:0"])
    monkeypatch.setattr(Ridge, "_solve", None)

    found = planted.probing_of(tmp_path / "torch", planted.feature).tables

    assert found["probing_predictions"].equals(expected["probing_predictions"])


def test_the_spelling_baseline_is_ridge_on_training_n_grams(tmp_path):
    analysis = planted.probing_of(tmp_path, planted.noise).analysis
    surfaces, (gold, predicted) = (
        np.array(analysis.design.keys("surface")),
        analysis.outcome("char-ngram", "gender", "lemma-heldout"),
    )
    fold = analysis.design.splits["lemma-heldout"][0]

    grams = CountVectorizer(analyzer="char_wb", ngram_range=(1, 4), dtype=float).fit(surfaces[fold.fitted])
    probe = RidgeClassifier().fit(grams.transform(surfaces[fold.fitted]).toarray(), gold[fold.fitted])

    assert predicted[fold.test].tolist() == probe.predict(grams.transform(surfaces[fold.test])).tolist()


@pytest.mark.parametrize("few_rows", [0, 500])
@pytest.mark.parametrize("balanced", [False, True])
def test_the_rival_on_several_fields_is_ridge_on_their_n_grams(monkeypatch, balanced, few_rows):
    """One field has any number of words. The tasks label all rows, all but one, a few, and give one class."""
    monkeypatch.setattr("harness.probing.spelling_ridge._FEW_ROWS", few_rows)
    words = planted.lexicon(np.random.default_rng(0), 60).rows
    surfaces, rows = [word.key("surface") for word in words], np.arange(len(words))
    fields = [surfaces, ["  A\t".join(surfaces[row - row % 4 : row]) for row in rows]]
    label_sets = [rows % 3, np.where(rows == 70, -1, rows % 4), np.where(rows % 5, -1, rows % 3)]
    fold = Fold(train=rows[60:], development=rows[:0], test=rows[:60])
    grams = CountVectorizer(analyzer="char_wb", ngram_range=(1, 4), lowercase=False, dtype=float)
    x, spelling = np.hstack([grams.fit_transform(field).toarray() for field in fields]), Spelling(fields, 4)

    *found, constant = rivals.fit_ridge(spelling, [*label_sets, 0 * rows], fold, balanced)

    assert np.array_equal(spelling.counts[spelling.of_row].toarray(), x)
    assert constant.predicted.tolist() == [0] * 60
    for labels, made in zip(label_sets, found, strict=True):
        train, test = (part[labels[part] >= 0] for part in (fold.train, fold.test))
        plain = RidgeClassifier(class_weight="balanced" if balanced else None).fit(x[train], labels[train])
        assert made.scores == pytest.approx(plain.decision_function(x[test]), abs=1e-5)


def test_the_permutation_p_value_is_the_hypergeometric_tail():
    gold, predicted = np.repeat([0, 1], 5), np.repeat([0, 1], 5)

    assert controls.permutation_p(gold, predicted, 1e-4) == pytest.approx(1 / 252, rel=0.6)
    assert controls.permutation_p(gold, np.zeros(10, int), 1e-4) == 1
