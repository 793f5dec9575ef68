"""Probing intervals cover, are withheld where that is not shown, and lead to the right verdicts."""

from dataclasses import replace

import interval_coverage
import numpy as np
import planted
import probing_verdicts
import probing_worlds as worlds
import pytest

from harness.compare.gate import gate
from harness.probing import checks, fit_checks, metrics
from harness.probing.comparison import compare_probes
from harness.probing.recalibration import changed_counts
from harness.probing.report.sentences import headlines
from harness.probing.table_checks import miscounted
from harness.report.page import report_files
from harness.report.parts import parts_of
from harness.report.results import assemble
from harness.report.terminal import sections
from harness.stats.bootstrap import Bootstrap
from harness.stats.estimates import Estimate
from harness.stats.gains import corrected_gain


def results_of(probing):
    return assemble([probing.result()], [], {})


def constant(rng, forms, width):
    return np.ones((1 + planted.BLOCKS, len(forms), width))


def with_a_rare_class(n_rare):
    rows = [{"surface": f"s{n}", "lemma": f"l{n}", "root": f"r{n // 2}"} for n in range(150)]
    return planted.words_of([row | {"gender": "13"[n >= n_rare]} for n, row in enumerate(rows)])


def test_intervals_cover_where_resampling_test_rows_covers_half_the_time():
    cases = {name: worlds.TUNED_ON[name] for name in ("A weak feature", "A 10% class, strong")}

    found = interval_coverage.coverage(cases, seeds=25)

    # An interval that is right 95% of the time covers fewer than 21 of 25 about seven times in 1,000.
    assert min(share for columns in found.values() for share, _ in columns.values()) >= 21 / 25


def test_every_finding_can_be_supported_and_refuted_and_no_false_one_is_supported():
    counts = probing_verdicts.rates(runs=2)

    assert not [case for case, own in counts.items() if own["refuted" if case[2] else "supported"]]
    for finding, _ in probing_verdicts.CASES:
        seen = {verdict for case, own in counts.items() if case[0] == finding for verdict in +own}
        assert seen >= {"supported", "refuted"}, finding


def test_recalibration_equals_a_regression_fitted_again_on_each_resample():
    rng = np.random.default_rng(0)
    gold, fold = rng.choice(3, 300, p=[0.6, 0.3, 0.1]), np.arange(300) % 5
    targets = 2 * np.eye(3)[gold] - 1
    scores, bootstrap = (
        0.3 * targets + rng.normal(0, 0.4, (300, 3)),
        Bootstrap(np.arange(300) // 2, resamples=5),
    )
    first, second = np.argsort(-scores).T[:2]

    def line(weights):
        fits = (np.polyfit(x, y, 1, w=weights**0.5) for x, y in zip(scores.T, targets.T, strict=True))
        return np.stack([np.polyval(fit, x) for fit, x in zip(fits, scores.T, strict=True)], axis=1)

    changes = changed_counts(scores, gold, first, fold, bootstrap).sum(axis=1)

    assert changes.any()
    for weights, change in zip(bootstrap.weights_of(np.arange(300)).T.astype(int), changes, strict=True):
        moved, rows = scores + line(weights) - line(np.ones(300)), np.arange(300).repeat(weights)
        again = np.where(moved[range(300), second] > moved[range(300), first], second, first)
        before, after = (metrics.count(gold[rows], own[rows], 3) for own in (first, again))
        assert change.tolist() == (after - before).tolist()


def test_a_constant_predictor_gains_nothing_from_folds_that_lack_a_class(tmp_path):
    probing = planted.probing_of(tmp_path, constant, data=with_a_rare_class(3))
    tables = probing.tables

    assert tables["probing"].macro_f1.tolist() == pytest.approx([147 / 297] * 4)
    assert tables["probing_gaps"].transfer.tolist() == pytest.approx([0, 0])
    assert tables["probing_folds"].macro_f1.max() < 0.5
    assert not list(miscounted(probing.analysis, tables))
    (headline,) = headlines(parts_of(results_of(probing))[0])
    assert "gender is predicted no more accurately than by the majority class" in headline.sentence
    assert "The majority class scores 0.495" in headline.beside


def test_only_a_probe_shown_to_beat_the_majority_is_called_recoverable(tmp_path):
    for plant, recoverable in ((planted.feature, True), (planted.noise, False)):
        (headline,) = headlines(parts_of(results_of(planted.probing_of(tmp_path, plant)))[0])

        assert ("is recoverable" in headline.sentence) == recoverable


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (with_a_rare_class(4), "the class 1 occurs under 4 of the values of lemma"),
        (planted.lexicon(np.random.default_rng(0), 29), "the task has 29 values of lemma"),
    ],
)
def test_too_few_words_get_no_interval_no_verdict_and_no_pass(tmp_path, data, reason):
    base, new = (planted.probing_of(tmp_path, planted.feature, seed, data=data) for seed in (0, 1))
    finding, results = new.findings.over_spelling("state", "gender"), results_of(new)
    (headline,) = compare_probes(base.analysis, new.analysis, []).headlines

    assert (finding.verdict, reason in str(finding)) == ("inconclusive", True)
    assert new.tables["probing"].macro_f1_low.isna().all()
    assert gate(replace(headline, must_pass=True), 0.9, [], "words").verdict == "inconclusive"
    ((_, printed),) = sections(parts_of(results), 200)
    assert reason in printed
    assert not [
        name for name, content in report_files(results).items() if b"[nan" in content or b'"nan' in content
    ]
    assert "nan" not in printed


def gain(value, half=0.1):
    return Estimate(value=value, low=value - half, high=value + half, n_clusters=100)


@pytest.mark.parametrize(
    ("own", "others", "verdict"),
    [
        ([0.11], [], "supported"),
        ([0.11], [0] * 11, "inconclusive"),
        ([0.11], [0.5] * 11, "supported"),
        ([0.5, 0.05], [], "inconclusive"),
        ([-0.06], [], "refuted"),
        ([-0.06], [0] * 11, "inconclusive"),
        ([0.5, -0.2], [0] * 11, "refuted"),
    ],
)
def test_a_verdict_is_corrected_over_its_claims_cases(own, others, verdict):
    gains = {f"rival {number}": gain(value) for number, value in enumerate(own)}

    assert corrected_gain(gains, [{"rival": gain(value)} for value in others], "gain").verdict == verdict


def test_a_null_gain_is_refuted_once_it_is_shown_to_be_below_the_margin():
    assert corrected_gain({"rival": gain(0, half=0.04)}, [], "gain").verdict == "refuted"


def test_an_interface_has_rivals_that_read_every_field_that_it_sees():
    analysis = worlds.Simulated(probing_verdicts.Run(0).telling, {})
    full, free = (analysis.spelling_rivals(name)[0] for name in (worlds.FULL, worlds.FREE))
    scores = [analysis.score(name, worlds.TASK, "lemma-heldout").value for name in (full, free)]

    assert (full, free) == ("char-ngram+lemma+root+pattern", "char-ngram")
    assert scores[0] > scores[1] + 0.05


def test_a_task_that_lacks_some_cells_is_tabled_compared_and_reported(tmp_path):
    rows = [{"surface": f"s{n}", "lemma": f"l{n % 80}", "root": f"r{n % 10}"} for n in range(200)]
    data = planted.words_of([row | {"gender": "fm"[n % 7 < 3]} for n, row in enumerate(rows)])
    base, new = (
        planted.probing_of(tmp_path, planted.noise, seed, data=data, task=["root", "gender"])
        for seed in (0, 1)
    )
    results = results_of(new)

    assert new.tables["deltas"].delta_root.isna().tolist() == [True, False]
    assert not [
        *miscounted(new.analysis, new.tables),
        *fit_checks.rivals(new.analysis),
        *checks.intervals_resample_whole_groups(new, "root-heldout"),
    ]
    assert len(compare_probes(base.analysis, new.analysis, []).details) == 7
    assert [headline.subject for headline in headlines(parts_of(results)[0])] == ["root", "gender"]
    assert report_files(results)["report.html"]
    assert list(sections(parts_of(results), 100))


def test_words_that_one_model_cannot_read_leave_its_scores_and_both_sides_of_a_comparison(
    tmp_path, monkeypatch
):
    data = planted.lexicon(np.random.default_rng(0), 60)
    base, new = (planted.probing_of(tmp_path, planted.feature, seed, data=data) for seed in (0, 1))
    whole, lost = base.tables, data.rows[0].key("surface")
    left = sum(word.key("surface") != lost for word in data.rows)

    def encoding(*, pieces, real=planted.Encoding, **more):
        return replace(real(pieces=pieces, **more), pieces=("<unk>",) if pieces == (lost,) else pieces)

    monkeypatch.setattr(planted, "Encoding", encoding)

    assert len(new.tables["probing_predictions"]) == 4 * left
    assert new.tables["baselines"].equals(whole["baselines"])
    assert not list(miscounted(new.analysis, new.tables))
    assert compare_probes(base.analysis, new.analysis, []).headlines[0].n_items == left
