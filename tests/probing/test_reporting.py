"""Headlines, tables and methods say what a probe's score rests on, and claim no more than it shows."""

from dataclasses import replace

import numpy as np
import planted
import pytest

from harness.compare.gate import gate
from harness.probing.comparison import compare_probes
from harness.probing.options import PromptEntry
from harness.probing.report import PRESENTATION
from harness.report.page import report_files
from harness.report.parts import parts_of
from harness.report.results import assemble


def part_of(probing):
    return parts_of(assemble([probing.result()], [], {}))[0]


def exported(part, name):
    return report_files(part.results)[name].decode()


def single_words(count, **columns):
    """One row for each lemma. A column is a function of the row's number."""
    rng = np.random.default_rng(0)
    return planted.words_of(
        [
            {"surface": "".join(rng.choice(list("abcdefghijklmnop"), 7)), "lemma": f"l{n}"}
            | {name: make(n) for name, make in columns.items()}
            for n in range(count)
        ]
    )


def test_noise_is_not_recoverable_where_balanced_classes_sink_the_majority(tmp_path):
    order = np.random.default_rng(1).permutation(800)
    data = single_words(800, gender=lambda n: f"c{order[n] % 20}")
    part = part_of(planted.probing_of(tmp_path, planted.noise, width=32, data=data))
    (row,) = part.rows("probing", split="lemma-heldout")
    (headline,) = PRESENTATION.headlines(part)

    assert row["accuracy_gain_low"] > 0, "it does beat the majority class of training"
    assert "recoverable" not in headline.sentence
    assert row["chance_accuracy"] == pytest.approx(1 / 20)
    for text in (PRESENTATION.terminal(part), PRESENTATION.notes(part)):
        assert "always guessing the commonest class gets 0.050" in "".join(text)


def test_rows_without_a_lemma_are_counted_beside_the_lemmas_seen(tmp_path):
    data = single_words(100, gender=lambda n: "fm"[n % 2], lemma=lambda n: f"l{n}" * (n >= 39))
    part = part_of(planted.probing_of(tmp_path, planted.noise, data=data))

    assert part.frame("probing_leakage").lemma_unknown.tolist() == pytest.approx([0.39] * 3)
    assert "| surface seen | lemma seen | lemma unknown |" in exported(part, "tables/probing_leakage.md")
    assert "| lemma-heldout | 0.000 | 0.000 | 0.390 |" in exported(part, "tables/probing_leakage.md")
    assert "39 rows had no lemma" in exported(part, "methods.md")


def test_a_task_is_counted_by_its_own_rows_and_lemmas(tmp_path):
    data = single_words(
        200,
        gender=lambda n: ("fem", "masc")[n % 2] * (n < 80),
        number=lambda n: "sp"[n % 2] * (60 < n <= 120),
    )
    base, new = (
        planted.probing_of(tmp_path, planted.noise, seed, data=data, task=["gender", "number"])
        for seed in (0, 1)
    )
    compared, part = compare_probes(base.analysis, new.analysis, ["gender"]), part_of(new)
    (headline,) = compared.headlines

    assert "over 80 clusters" in str(new.findings.over_spelling("state", "gender"))
    assert {one.estimate.n_clusters for one in compared.details} == {80, 60}
    assert (headline.n_items, headline.estimate.n_clusters) == (121, 121)
    assert all(row["n_clusters"] == row["n_items"] for row in compared.tables["compare_slices"])
    # With one word to a lemma, the words that the gate asks for are the lemmas that it needs.
    needed = gate(replace(headline, must_pass=True), 0.02, [], "words").needed
    assert needed == headline.clusters_needed(-0.02)
    assert "gender (80 rows: fem, masc); number (60 rows: p, s)" in exported(part, "methods.md")
    lines = exported(part, "tables/probing.md").splitlines()
    assert [line.split(" | ")[-1] for line in lines if "| state |" in line] == ["80 |", "60 |"]


@pytest.mark.parametrize("template", ["{pattern} {target}", "{target}"])
def test_a_headline_says_when_a_field_that_the_interface_sees_does_as_well(tmp_path, monkeypatch, template):
    entry = PromptEntry(template=template, interfaces={"state": "target-final"})
    monkeypatch.setitem(planted.REGISTRY, "bare", entry)
    data = single_words(200, gender=lambda n: ("fem", "masc")[n % 2], pattern=lambda n: "uvwxyz"[n % 6])
    part = part_of(planted.probing_of(tmp_path, planted.feature, data=data))
    (headline,) = PRESENTATION.headlines(part)
    sees, printed = "pattern" in template, "".join(PRESENTATION.terminal(part))
    spelling = part.frame("baselines").query("split == 'lemma-heldout' and baseline.str.startswith('char')")

    assert "gender is recoverable" in headline.sentence
    assert ("a lookup of the pattern does as well, at 1.000" in headline.sentence) == sees
    assert ("no model" in headline.sentence) == sees
    assert ("(pattern baseline)" in printed) == sees
    assert all(f"({name} baseline)" in printed for name in spelling.baseline)
    assert f"{spelling.baseline[spelling.macro_f1.idxmax()]}, scores {spelling.macro_f1.max():.3f}" in (
        headline.beside
    )


def test_the_methods_describe_no_intervals_for_a_run_that_has_none(tmp_path):
    data = single_words(20, gender=lambda n: "fm"[n % 2])
    part = part_of(planted.probing_of(tmp_path, planted.noise, data=data))
    part.record["weights"]["random_weights"] = True
    methods = exported(part, "methods.md")

    assert "the task has 20 values of lemma, and an interval needs 30" in methods
    assert "bootstrap" not in methods + PRESENTATION.comparison_methods(part.record)
    assert "95%" not in "".join([methods, *PRESENTATION.terminal(part)])
    assert "one seeded draw of untrained weights" in methods
