"""Each finding on minimal pairs is supported in a world where it is true, and not where it is false."""

from dataclasses import replace

import constructed
import numpy as np
import pytest
from pair_worlds import supported, world

from harness.core.errors import NotApplicable
from harness.data.minimal_pairs import MinimalPair
from harness.pairs.analysis import Analysis
from harness.pairs.design import design
from harness.pairs.erasure import use_of
from harness.pairs.findings import Findings
from harness.stats.means import clustered_mean


@pytest.mark.parametrize(
    ("name", "finding", "is_true"),
    [
        ("agrees", "over_rivals", True),
        ("agrees", "in_each_direction", True),
        ("agrees", "past_a_distractor", True),
        ("guesses", "over_rivals", False),
        ("reads another cue", "over_rivals", False),
        ("likes the shorter form", "over_rivals", False),
        ("likes the shorter form", "in_each_direction", False),
        ("follows the nearest noun", "over_rivals", True),
        ("follows the nearest noun", "past_a_distractor", False),
    ],
)
def test_a_finding_follows_its_world(name, finding, is_true):
    share = supported(name, finding, 10)

    assert share >= 0.5 if is_true else share <= 0.1


def test_liking_the_shorter_form_scores_well_but_is_chance_as_a_mean_over_directions():
    analysis = world("likes the shorter form", 0)
    rows = analysis.features["all"]

    assert analysis.accuracy(rows).value > 0.65
    assert analysis.accuracy(rows, balanced=True).value == pytest.approx(0.5, abs=0.05)
    assert analysis.rival_accuracy("shorter_form", rows) == pytest.approx(0.5)
    assert Findings(analysis, ()).in_each_direction("all").verdict == "refuted"


def test_a_rare_direction_without_an_error_keeps_the_balanced_interval_wide():
    pairs = [
        MinimalPair(id=str(row), good=f"{row} a", bad=f"{row} b", value_good=str(row < 12), value_bad="other")
        for row in range(348)
    ]
    analysis = Analysis(pairs, np.tile([-1.0, -2.0], (348, 1)), np.full((348, 2), np.nan))
    rows = analysis.features["all"]

    assert analysis.accuracy(rows, balanced=True).low < 0.93 < 0.98 < analysis.accuracy(rows).low


def test_a_tie_is_not_right_and_one_direction_alone_earns_no_verdict_on_both():
    pairs = [pair for pair in world("agrees", 0).pairs if pair.value_good == "m"]
    analysis = Analysis(pairs, np.full((len(pairs), 2), -3.0), np.full((len(pairs), 2), np.nan))

    assert not analysis.right.any()
    with pytest.raises(NotApplicable, match="two directions"):
        Findings(analysis, ()).in_each_direction("all")


def test_a_model_that_uses_gender_is_called_so_and_the_layer_where_it_leaves_the_noun_shows():
    effect = constructed.effect("uses", later_layers=[1])
    margins = {layer: own.mean() for layer, (_, own) in effect.by_layer().items()}
    plain = effect.plain_margins(effect.by_layer()[1][0]).mean()

    assert use_of("gender", {"gender": effect}).verdict == "supported"
    assert effect.margins["control"].mean() == pytest.approx(effect.margins["plain"].mean(), rel=0.1)
    assert margins[0] < 0.25 * plain
    assert margins[1] == pytest.approx(plain, abs=1e-4)


def test_a_model_that_holds_gender_readable_and_unused_is_not_called_so_nor_said_not_to_use_it():
    for seed in range(10):
        effect = constructed.effect("unused", seed, masculine=0.7, n_nouns=40)
        finding = use_of("gender", {"gender": effect})

        assert effect.result(effect.design.erased[0]).probe_before == 1
        assert finding.verdict == "inconclusive"
        assert "does not show it to be unused" in finding.note


def test_a_lemmas_spellings_stay_in_one_fold_and_too_few_lemmas_are_refused():
    pairs = constructed.pairs("uses", n_nouns=20)
    spelt = [replace(pair, lemma=pair.lemma + "كِ"[: 1 + row % 2]) for row, pair in enumerate(pairs)]

    for fold in design(spelt, ()).erased:
        assert not {pair.good.split()[0] for pair in fold.fitted_on} & {
            p.good.split()[0] for p in fold.tested
        }
    with pytest.raises(NotApplicable, match="needs 10 lemmas"):
        design(pairs[:8], ())


NOUNS = {
    "English": "man,men|Woman,the women|foot,these feet|child,children|person,people|ox,oxen|goose,geese|"
    "louse,lice|a tooth,teeth|dog,dogs|eye,eyes|Apfel,Äpfel|l'homme,hommes",
    "Arabic": "كِتَاب,الكتب,بكتاب|قلم,أقلام,بالأقلام|ولد,الأولاد|لون,ألوان|امرأة,النساء|رجل,للرجال|أخ,وإخوة|"
    "سيارة,بسيارة,سيارات|طفل,أطفال|عين,أعين|شهر,أشهر|يد,أيدي|صورة,صور|حرف,أحرف|وجه,أوجه|غرفة,غرف",
}


def without_lemmas(nouns):
    """A pair for each form of each noun. Its id starts with the noun's number."""
    return [
        MinimalPair(
            id=f"{noun} {form}",
            good=f"{form} a",
            bad=f"{form} b",
            controller=(0, len(form)),
            controller_value=str(bool(place)),
        )
        for noun, forms in enumerate(nouns.split("|"))
        for place, form in enumerate(forms.split(","))
    ]


@pytest.mark.parametrize("stated", [0, 1, 2], ids=["no lemmas", "some lemmas", "others"])
@pytest.mark.parametrize("language", NOUNS)
def test_without_lemmas_a_nouns_irregular_forms_still_share_a_fold(language, stated):
    def noun(pair):
        return pair.id.split()[0]

    pairs = without_lemmas(NOUNS[language])
    pairs = [replace(p, lemma=noun(p)) if stated and row % 3 == stated else p for row, p in enumerate(pairs)]

    planned = design(pairs, ())

    assert len({(noun(pair), group) for pair, group in planned.group_of.items()}) == len({*map(noun, pairs)})
    for fold in planned.erased:
        assert not {*map(noun, fold.fitted_on)} & {*map(noun, fold.tested)}


def test_nouns_that_cannot_be_told_apart_are_not_erased():
    with pytest.raises(NotApplicable, match="have 1 that are sure to differ; give every pair a `lemma`"):
        design(without_lemmas("|".join(f"n{n}x,n{n}xs" for n in range(20))), ())


def test_a_finding_names_the_rival_that_decides_it_and_its_interval_fits_its_verdict():
    sure = world("agrees", 0, n=800)
    few = np.where(np.arange(len(sure.pairs))[:, None] < 3, [-2.0, -1.0], np.nan)
    undecided = Findings(replace(sure, without_controller=few), ()).over_rivals("all")
    shorter = np.array([[len(pair.bad), len(pair.good)] for pair in sure.pairs], float)
    refuted = Findings(Analysis(sure.pairs, shorter, shorter * np.nan), ()).over_rivals("all")

    assert (undecided.verdict, undecided.rests_on) == ("inconclusive", "without_controller")
    assert (refuted.verdict, refuted.rests_on) == ("refuted", "shorter_form")
    assert refuted.estimate.high < 0.05


def test_the_interval_of_a_mean_is_students_when_each_row_is_a_cluster():
    from scipy.stats import ttest_1samp

    values = np.random.default_rng(0).normal(size=12)

    estimate = clustered_mean(values, list("abcdefghijkl"))

    assert (estimate.low, estimate.high) == pytest.approx(tuple(ttest_1samp(values, 0).confidence_interval()))
    assert clustered_mean(np.repeat(values, 3), np.repeat(list("abcdefghijkl"), 3)).low == pytest.approx(
        estimate.low
    )
