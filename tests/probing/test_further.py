"""Roots and patterns, code length, vowel marks and robustness, where the answer is planted."""

from functools import partial
from types import SimpleNamespace

import further_worlds as simulated
import numpy as np
import probing_worlds as worlds
import pytest
from further_worlds import FATHA, STATE, TASK, WORLDS, analysis_of
from planted import feature, lexicon, noise, probing_of, words_of
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.core.errors import NotApplicable
from harness.probing.design import Design
from harness.probing.further import code_length, vowel_marks
from harness.probing.further.code_length import FREQUENCIES, CodeLength
from harness.probing.further.reruns import VARIANTS, Rerun
from harness.probing.further.robustness import Robustness
from harness.probing.further.roots import Roots
from harness.probing.options import LEMMA, ROOT, ProbingOptions, PromptEntry, axes
from harness.probing.report.further import robustness
from harness.probing.ridge_solver import Ridge
from harness.report.parts import parts_of
from harness.report.results import assemble


@pytest.mark.parametrize("world", WORLDS, ids=lambda world: f"{world[0]}: {world[1]}")
def test_one_seed_of_each_world_gives_no_wrong_verdict(world):
    coverage, _, verdicts = simulated.simulate(WORLDS[world], 1)

    assert ("supported" in verdicts) == world[2]
    assert not (world[2] and "refuted" in verdicts)
    assert coverage >= 0.8


def coded(plant, seed=0):
    rng = np.random.default_rng(seed)
    return CodeLength(analysis_of(worlds.lexicon(rng, 150, zipf=True), partial(plant, rng), LEMMA))


def test_remembering_words_is_no_compression():
    own = coded(partial(worlds.identity, width=256))

    assert np.nansum(own.bits(STATE, TASK)) > 0.95 * np.nansum(own.bits(FREQUENCIES, TASK))


def test_it_would_be_if_blocks_cut_through_words(monkeypatch):
    monkeypatch.setattr(code_length, "joined", lambda groupings: np.arange(len(groupings[0])))
    own = coded(partial(worlds.identity, width=256))

    assert np.nansum(own.bits(STATE, TASK)) < 0.8 * np.nansum(own.bits(FREQUENCIES, TASK))


def test_a_word_of_two_lemmas_keeps_both_in_one_block():
    groups = code_length.joined([["a", "a", "b", "b", "c"], ["x", "y", "y", "z", "w"]])

    assert groups.tolist() == [0, 0, 0, 0, 1]


def test_the_code_is_proper_starts_uniform_and_never_reads_the_labels_that_it_is_coding():
    rng = np.random.default_rng(0)
    labels, rows = rng.integers(3, size=300), np.arange(300)
    fit = Ridge(rng.normal(size=(300, 5)) + labels[:, None], rows)
    blocks = list(code_length.online(labels, rows // 2, fit))
    later = np.concatenate([block for block, _ in blocks[-2:]])
    false = np.where(np.isin(rows, later), (labels + 1) % 3, labels)

    again = list(code_length.online(false, rows // 2, fit))

    assert sorted(np.concatenate([block for block, _ in blocks])) == rows.tolist()
    assert np.allclose(blocks[0][1], 1 / 3)
    assert all(np.allclose(own.sum(axis=1), 1) and (own > 0).all() for _, own in blocks)
    assert np.allclose(again[-2][1], blocks[-2][1], rtol=1e-9)
    assert not np.allclose(again[-1][1], blocks[-1][1])


@pytest.mark.parametrize(
    ("apart", "faults", "verdict"), [(0, [], "supported"), (3, [], None), (0, ["bad"], "inconclusive")]
)
def test_a_code_is_set_against_untrained_weights_that_passed_their_checks(apart, faults, verdict):
    control = SimpleNamespace(further=SimpleNamespace(code_length=coded(simulated.apart(apart))))
    comparison = SimpleNamespace(base=control, faults=[SimpleNamespace(why=why) for why in faults])

    found = coded(simulated.apart(3)).over_untrained(STATE, TASK, comparison).verdict

    assert found == verdict if verdict else found != "supported"


def derived(n_roots=40):
    return simulated.derived(np.random.default_rng(0), n_roots)


def test_forms_of_one_lemma_or_one_pattern_are_not_counted_as_a_roots_relatives():
    rows = [
        row | {"surface": row["surface"] + end, "pattern": row["pattern"] + end}
        for row in derived()
        for end in "ny"
    ]
    rng = np.random.default_rng(0)

    own = Roots(
        analysis_of(
            words_of(rows), partial(simulated.directions, rng, column="lemma", size=5), LEMMA, "pattern"
        )
    )

    (row,) = own.tables()["probing_roots"]
    assert row["same_root"] < 0.1
    assert row["chance"] == pytest.approx(4 / 214, abs=0.002)
    assert row["rival_same_root"] > 0.5


def test_neither_a_prompt_nor_a_rival_is_given_the_pattern_or_the_root():
    prompts = {
        "shown": PromptEntry(template="{root} {pattern} {target}", interfaces={"shown": "target-final"}),
        "bare": PromptEntry(template="{target}", interfaces={STATE: "target-final"}),
    }
    asked = axes(ProbingOptions(prompt=list(prompts), task=["root"], analysis=["root-and-pattern"]), prompts)
    rng = np.random.default_rng(0)

    analysis = simulated.InMemory(words_of(derived()), partial(worlds.feature, rng, apart=0), asked)

    assert {case.interface for case in analysis.design.cases()} == {STATE}
    rivals = {case.interface for case in analysis.rival_cases() if case[1:] == ("pattern", ROOT)}
    assert rivals == {"majority", "lookup", "char-ngram", "char-count", "char-position"}
    assert "char-position" not in analysis.spelling_rivals(STATE, "root")


def test_the_pattern_is_supported_where_states_have_it_and_letters_do_not():
    rng = np.random.default_rng(0)
    rows = [row | {"pattern": str(rng.integers(3))} for row in derived(60)]
    analysis = analysis_of(
        words_of(rows), partial(simulated.directions, rng, column="pattern", size=1), ROOT, "pattern"
    )

    assert simulated.Findings(analysis).pattern_of_unseen_roots(STATE).verdict == "supported"


def test_both_versions_of_a_word_are_held_out_with_every_vowelling_of_it():
    rows = [
        {"surface": word.key("surface") + mark, "gender": word.key("gender"), "before": f"w{FATHA} "}
        for word in lexicon(np.random.default_rng(0), 30).rows
        for mark in (FATHA, simulated.KASRA)
    ]
    asked = axes(ProbingOptions(prompt=["bare"], task=["gender"]), simulated.REGISTRY)

    _, marked, bare = vowel_marks.versions(Design(words_of(rows), asked))

    (split,) = bare.splits
    folds = Design(marked, bare.axes).fold_of(split)
    assert np.array_equal(folds, bare.fold_of(split))
    assert np.array_equal(folds[::2], folds[1::2])
    assert not any(FATHA in "".join(word.fields.values()) for word in bare.words)


def test_words_without_marks_leave_that_analysis_out_with_the_reason(tmp_path):
    probing = probing_of(
        tmp_path, noise, data=lexicon(np.random.default_rng(0), 30), analysis=["vowel-marks"]
    )

    with pytest.raises(NotApplicable, match="only 0 of"):
        _ = probing.further.vowel_marks
    assert "vowel marks is left out" in probing.further.added_to({})["further_left_out"][0]


@pytest.mark.parametrize(
    ("variant", "estimator"),
    [
        ("penalty-1000", RidgeClassifier(1000)),
        ("balanced", RidgeClassifier(class_weight="balanced")),
        ("logistic", LogisticRegression(tol=1e-8)),
        ("seed-1", RidgeClassifier()),
    ],
)
def test_a_rerun_predicts_what_scikit_learn_does(variant, estimator):
    rng = np.random.default_rng(0)
    base = analysis_of(worlds.lexicon(rng, 100, (0.7, 0.3)), partial(worlds.feature, rng, apart=1.5), LEMMA)
    rerun, labels = Rerun(base, VARIANTS[variant]), base.design.tasks[TASK].labels
    fit, fold, states = rerun.fit(STATE, TASK, LEMMA), rerun.design.splits[LEMMA][0], base.states(STATE)
    x = states.at(fit.layers[0])[states.of_row]

    plain = make_pipeline(StandardScaler(), estimator).fit(x[fold.fitted], labels[fold.fitted])

    assert np.array_equal(fit.predicted[fold.test], plain.predict(x[fold.test]))
    assert np.array_equal(fold.test, base.design.splits[LEMMA][0].test) == (variant != "seed-1")


@pytest.mark.parametrize(("shares", "verdict"), [((0.5, 0.5), "supported"), ((0.85, 0.15), "refuted")])
def test_robustness_names_the_verdicts_that_change(shares, verdict):
    """A heavy penalty leaves a ridge predicting the commoner class, if there is one."""
    rng = np.random.default_rng(0)
    data = worlds.lexicon(rng, 200, shares)

    finding = Robustness(analysis_of(data, partial(worlds.feature, rng, apart=6), LEMMA)).finding()

    assert finding.verdict == verdict
    assert ("is supported, but inconclusive under penalty-1000" in finding.note) == (verdict == "refuted")


def test_further_analyses_come_from_the_store_the_second_time(tmp_path, monkeypatch):
    def tables():
        data = lexicon(np.random.default_rng(0), 40)
        asked = {"analysis": ["code-length", "root-and-pattern"], "robustness": True}
        return probing_of(tmp_path, feature, data=data, **asked).further.tables()

    first = tables()
    for name in ("code_length.code_lengths", "reruns.as_arrays", "reruns._logistic", "roots.normalize"):
        monkeypatch.setattr(f"harness.probing.further.{name}", None)

    assert repr(tables()) == repr(first)
    assert first.keys() == {"probing_code_length", "probing_roots", "probing_robustness"}


def test_undecided_verdicts_do_not_sound_robust(tmp_path):
    probing = probing_of(tmp_path, noise, data=lexicon(np.random.default_rng(0), 20), robustness=True)

    (said,) = robustness(parts_of(assemble([probing.result()], [], {}))[0])

    assert probing.further.robustness.finding().verdict == "inconclusive"
    assert said.text.startswith("Robustness is not shown: every verdict is inconclusive")
