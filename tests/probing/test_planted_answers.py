"""On states whose content is known, the analysis says what is there."""

import numpy as np
import planted
import pytest

from harness.probing import score_tables
from harness.probing.detail_tables import probing_leakage
from harness.probing.intervals import STRETCH
from harness.runtime.settings import configure
from harness.runtime.suite import Suite


def verdicts(probing):
    findings = probing.findings
    return [
        finding.verdict == "supported"
        for finding in (
            findings.optimism("state", "gender", "lemma-heldout"),
            findings.over_spelling("state", "gender"),
        )
    ]


@pytest.mark.parametrize("seed", range(3))
def test_word_identity_is_called_optimism_and_not_knowledge(tmp_path, seed):
    probing = planted.probing_of(tmp_path, planted.identity, seed, width=256)

    assert verdicts(probing) == [True, False]
    assert probing.tables["probing_selectivity"].control_accuracy[0] > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_feature_direction_is_found_in_its_layer(tmp_path, seed):
    probing = planted.probing_of(tmp_path, planted.feature, seed)

    assert verdicts(probing) == [False, True]
    # Repeated rows are memorized a little even here, so the gap is small, not absent.
    assert probing.findings.optimism("state", "gender", "lemma-heldout").estimate.high < 0.05
    assert probing.tables["probing_selectivity"].selectivity_low[0] > 0
    assert set(probing.tables["probing_folds"].layer) == {planted.PLANTED_LAYER}
    assert (
        probing.tables["probing_layers"].groupby("layer").development_accuracy.mean().idxmax()
        == planted.PLANTED_LAYER
    )


@pytest.mark.parametrize("seed", range(3))
def test_noise_shows_nothing(tmp_path, seed):
    assert verdicts(planted.probing_of(tmp_path, planted.noise, seed))[1] is False


def test_a_gap_made_of_repeated_words_is_called_that(tmp_path):
    gaps = planted.probing_of(tmp_path, planted.noise, width=512).tables["probing_gaps"].iloc[0]

    assert gaps.repeats_low > 0.2
    assert gaps.transfer_low < 0 < gaps.transfer_high
    assert gaps.repeats + gaps.transfer == pytest.approx(gaps.gap)


def test_a_gap_made_of_lemmas_is_called_lexical_transfer(tmp_path):
    assert (
        planted.probing_of(tmp_path, planted.identity, width=256).tables["probing_gaps"].transfer_low[0] > 0.1
    )


def test_an_interval_resamples_the_printed_statistic(tmp_path):
    from sklearn.metrics import f1_score

    analysis = planted.probing_of(tmp_path, planted.feature).analysis
    gold, predicted = analysis.outcome("state", "gender", "root-heldout")
    _, root = np.unique(analysis.design.keys("root"), return_inverse=True)
    rng, folds = np.random.default_rng(5), analysis.design.splits["root-heldout"]

    def resampled():
        weights = np.bincount(rng.integers(root.max() + 1, size=root.max() + 1), minlength=root.max() + 1)[
            root
        ]
        return np.mean(
            [
                f1_score(gold[f.test], predicted[f.test], average="macro", sample_weight=weights[f.test])
                for f in folds
            ]
        )

    estimate = analysis.score("state", "gender", "root-heldout")
    assert estimate.n_clusters == root.max() + 1
    assert estimate.high - estimate.low == pytest.approx(
        1.1 * STRETCH * 2 * 1.96 * np.std([resampled() for _ in range(120)]), rel=0.2
    )


def test_the_detail_tables_add_up(tmp_path):
    tables = planted.probing_of(tmp_path, planted.feature).tables
    own = {name: table[table.split == "lemma-heldout"] for name, table in tables.items() if "split" in table}
    predictions, confusions = own["probing_predictions"], own["probing_confusions"]
    right = predictions.gold == predictions.predicted

    assert own["probing"].accuracy.item() == pytest.approx(right.groupby(predictions.fold).mean().mean())
    assert own["probing"].macro_f1.item() == pytest.approx(own["probing_folds"].macro_f1.mean())
    assert confusions.rows[confusions.gold == confusions.predicted].sum() == right.sum()
    assert (own["probing_classes"].recall * own["probing_classes"].rows).sum() == pytest.approx(right.sum())
    assert own["probing_token_counts"].accuracy.item() == pytest.approx(right.mean())
    assert own["probing_errors"].rows.iloc[0] == predictions.surface[~right].value_counts().max()
    assert own["probing_leakage"][["surface_seen", "lemma_seen"]].values.tolist() == [[0, 0]]


def test_the_studys_data_has_its_known_baselines_and_leakage(public_data, tmp_path):
    suite = Suite(*configure({"data": ["padt-4701"], "store": tmp_path}, tmp_path))
    analysis = suite.evaluation(suite.pairs[0]).analysis

    spelling = [
        analysis.score("char-ngram", task, "lemma-heldout").value for task in ("pos", "gender", "number")
    ]

    assert spelling == pytest.approx([0.69, 0.92, 0.59], abs=0.04)
    assert analysis.score("pattern", "pos", "lemma-heldout").value == pytest.approx(0.72, abs=0.01)
    assert next(probing_leakage(analysis))["surface_seen"] == pytest.approx(0.65, abs=0.01)


def test_our_figures_stand_beside_the_published_ones(project):
    suite = Suite(
        *configure(
            {
                "model": [str(project.model)],
                "data": [str(project.folder / "words.csv")],
                "store": project.store,
            },
            project.folder,
        )
    )
    probing = suite.evaluation(suite.pairs[0])

    rows = list(score_tables.published(probing.analysis, "qwen3-0.6b"))

    assert len(rows) == 2 + 36
    assert (rows[0]["quantity"], rows[0]["published"]) == ("delta_lemma", 0.0977)
    assert rows[0]["ours"] == pytest.approx(probing.tables["deltas"].delta_lemma.mean())
    assert not list(score_tables.published(probing.analysis, "tiny"))
