"""The gate and the summary on minimal pairs, where an overall score hides a failure."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from harness.compare.differences import corrected
from harness.compare.gate import gate
from harness.compare.ranking.entrants import Entrant
from harness.compare.ranking.ranking import Ranking
from harness.core.claims import Claim
from harness.data.minimal_pairs import MinimalPair
from harness.pairs import tables
from harness.pairs.analysis import Analysis
from harness.pairs.comparison import compare_pairs, scores_of
from harness.pairs.findings import Findings
from harness.pairs.report import takeaways
from harness.report.parts import Part
from harness.report.results import Results


def pair(row, good, bad, **more):
    values = {"feature": "number", "value_good": good, "value_bad": bad}
    return MinimalPair(id=str(row), good=f"{row} {good}", bad=f"{row} {bad}", **values | more)


def scored(pairs, right, without=np.nan):
    logprobs = np.array([[-1.0, -2.0] if one else [-2.0, -1.0] for one in right])
    analysis = Analysis(pairs, logprobs, np.full(logprobs.shape, without))
    return SimpleNamespace(
        analysis=analysis, is_masked=False, data="mine", rows=lambda: SimpleNamespace(rows=pairs)
    )


def worse(pairs, right, max_drop=0.07):
    compared = compare_pairs(scored(pairs, [True] * len(pairs)), scored(pairs, right), ())
    differences = [*corrected(compared.headlines), *corrected(compared.details)]
    return [str(one) for one in differences if gate(one, max_drop, (), "pairs").verdict == "worse"]


def test_losing_a_rare_direction_fails_the_gate():
    pairs = [pair(row, *(("pl", "sg") if row < 12 else ("sg", "pl"))) for row in range(348)]

    assert worse(pairs, [row >= 12 for row in range(348)]) == [
        "balanced_accuracy",
        "balanced_accuracy (pl-to-sg)",
    ]
    assert not worse(pairs, [True] * 348)


def test_losing_one_direction_of_a_small_paradigm_fails_the_gate():
    pairs = [
        pair(row, *(("pl", "sg") if row % 2 else ("sg", "pl")), paradigm="small" if row < 24 else "large")
        for row in range(1000)
    ]

    assert worse(pairs, [row >= 24 or row % 2 for row in range(1000)]) == [
        "balanced_accuracy (small)",
        "balanced_accuracy (small, sg-to-pl)",
    ]


def test_pairs_without_directions_are_compared_by_accuracy():
    pairs = [pair(row, "a", "b", value_good="") for row in range(40)]

    assert worse(pairs, [False] * 40) == ["accuracy"]


def test_models_are_ranked_by_balanced_accuracy_on_their_shared_pairs():
    pairs = [pair(row, *(("pl", "sg") if row < 40 else ("sg", "pl"))) for row in range(400)]
    singular = scored(pairs, [row >= 40 for row in range(400)])
    encoder = scored(pairs[20:], [row % 5 > 0 for row in range(20, 400)])
    encoder.is_masked = True
    entrants = [Entrant(name, scores_of(one), {}, []) for name, one in (("sg", singular), ("bert", encoder))]

    record = Ranking("mine", "pairs", entrants).record()

    first, second = record.tables["ranking"]
    assert (first["model"], first["balanced_accuracy"]) == ("bert", pytest.approx(0.8))
    assert (second["balanced_accuracy"], second["own_score"]) == pytest.approx((0.5, 0.5))
    assert record.tables["ranking_pairs"][0]["difference"] == pytest.approx(0.3)
    assert [one.advice for one in record.takeaways if one.advice] == [
        "No option makes the scoring methods alike: rank the models of each method apart."
    ]


def said(found):
    """The sentences, which a claim that was saved with the rival only in its text must give too."""
    findings = Findings(found.analysis, ["number", "gender"])
    results = Results(
        tables={"pairs_features": pd.DataFrame(tables.pairs_features(found)).assign(model="m")},
        record={},
        claims=[],
    )
    claims = {takeaways.RIVALS: findings.over_rivals, takeaways.DISTRACTOR: findings.past_a_distractor}
    decided = [
        (Claim(kind="finding", name=name, case=case, outcome=finding.verdict), finding)
        for name, claim in claims.items()
        for case in found.analysis.features
        for finding in [claim(case)]
    ]
    now, earlier = (
        " ".join(one.text for one in takeaways.agreement(Part(results, {"model": "m"}, own)))
        for own in (
            [replace(claim, rests_on=finding.rests_on) for claim, finding in decided],
            [replace(claim, detail=str(finding)) for claim, finding in decided],
        )
    )
    assert now == earlier
    return now


def both_ways(n, **columns):
    return [
        pair(row, *(("pl", "sg") if row % 2 else ("sg", "pl")), **{k: own(row) for k, own in columns.items()})
        for row in range(n)
    ]


def test_the_summary_names_the_rival_that_leaves_a_claim_open():
    without = np.where(np.arange(48)[:, None] < 3, [-2.0, -1.0], np.nan)

    text = said(scored(both_ways(48, distractor=lambda row: row < 20), [True] * 48, without))

    assert "not shown to beat its own score without the controller (0%, on the 3 that have such" in text


@pytest.mark.parametrize(
    ("n", "opening"), [(14, "With a distracting noun"), (48, "Number: with a distracting noun")]
)
def test_the_summary_gives_a_refuted_distractor_finding_whatever_the_others_are(n, opening):
    pairs = both_ways(
        48, distractor=lambda row: row < n, feature=lambda row: "gender" if 14 <= row < n else "number"
    )

    text = said(scored(pairs, [row >= 14 for row in range(48)]))

    assert f"{opening} in between, it gets 0% of 14 pairs right, which is no better than chance" in text
