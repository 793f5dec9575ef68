"""The rounds of --until-decided, and the error rates that stopping leaves."""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pytest
import stopping_worlds as worlds
from stopping_worlds import choice

from harness.choice.analysis import Analysis
from harness.choice.tables import result_tables
from harness.compare.stopping import Contest, decided, of_audits, of_ranking
from harness.core.looks import looks_at


def test_looks_grow_by_whole_clusters_in_an_order_that_ignores_the_files():
    clusters = {f"q{i}": f"c{i // 3}" for i in range(3000)}
    looks = looks_at(clusters)

    assert [3000 - len(look.unasked) for look in looks] == [300, 450, 675, 1014, 1518, 3000]
    assert all(later.unasked < look.unasked for look, later in pairwise(looks))
    assert all(len({clusters[id] for id in look.unasked}) * 3 == len(look.unasked) for look in looks)
    assert sum(look.error_share for look in looks) == pytest.approx(1)
    assert looks_at(dict(reversed(clusters.items()))) == looks
    assert 0.3 < sum(f"q{i}" not in looks[0].unasked for i in range(1500)) / 300 < 0.7


def test_little_data_has_one_ordinary_look():
    (look,) = looks_at({str(i): str(i) for i in range(149)})

    assert (look.unasked, look.error_share) == (frozenset(), 1)


def test_no_look_comes_before_a_cluster_that_could_hide_a_drop():
    for name in range(5):
        clusters = {str(i): f"{name} {max(i, 100)}" for i in range(5000)}

        assert all("0" not in look.unasked for look in looks_at(clusters))


@pytest.mark.parametrize("world", ["10% differ", "2% differ; sorted by subject, and the drop is in the last"])
def test_a_model_worse_by_the_margin_seldom_passes(world):
    rates = worlds.gate_rates(world, worlds.MARGIN, 120, n=2000)

    assert rates.passed <= 0.025
    assert rates.covered >= 0.95


def test_uncorrected_looks_would_not_cover():
    assert worlds.gate_rates("10% differ", worlds.MARGIN, 120, n=2000, corrected=False).covered < 0.95


def test_every_interval_and_p_value_of_an_audit_allows_for_the_looks():
    audits = (*choice.AUDITS, "as-asked")
    world = replace(choice.WORLDS["anew"], questions=120, dialects=2, audits=audits)
    responses = choice.analysis_of(replace(world, choose=partial(choice.leaning, 0.1)), 0).responses
    plain, stopped = (
        result_tables(
            Analysis([replace(r, error_share=share) for r in responses], "unambiguous", 0.05, ["dialect"]),
            ["dialect"],
        )
        for share in (1, 0.05)
    )

    compared = set()
    for name in plain.keys() - {"choice_findings"}:
        for old, new in zip(plain[name], stopped[name], strict=True):
            for column in (column for column, cell in old.items() if isinstance(cell, float)):
                if column.endswith("_high") and old[column] < 1 and column != "noise_high":
                    assert new[column] > old[column], (name, column)
                    compared.add(name)
                elif re.fullmatch(r"(\w+_)?p(_holm)?", column):
                    assert new[column] == pytest.approx(min(1, 20 * old[column])), (name, column)
    assert {
        "choice",
        "choice_contrasts",
        "choice_slices",
        "choice_parallel",
        "choice_calibration",
    } <= compared


@pytest.mark.parametrize(
    ("choose", "position"),
    [(choice.always_a, "refuted"), (choice.slipping, "supported")],
    ids=["A", "steady"],
)
def test_a_clear_audit_stops_early_and_says_on_how_many_questions(choose, position):
    audit, fewer = worlds.stopped_audit(choose, 0, 2000, ("option-position",))

    assert audit.finding("position").verdict == position
    assert fewer > 3
    assert {row["n_questions"] for row in audit.rows["choice"]} == {
        audit.stop["used"],
        audit.record()["limit"],
    }
    assert f"Decided after {audit.stop['used']} of 2,000 questions" in audit.record()["notes"][0]


def test_a_real_difference_that_may_be_within_the_margin_is_not_settled():
    audit, fewer = worlds.stopped_audit(partial(choice.leaning, 0.05), 0, 1000, ("option-position",))

    assert audit.finding("position").verdict == "refuted"
    assert fewer == 1
    assert "still not settled: position by text" in audit.record()["notes"][0]


def test_no_stop_while_unreadable_answers_may_be_within_the_tolerance():
    def used(tolerance):
        model = worlds.Simulated(choice.always_a, 0, partial(choice.cut_off, 0.04))
        audit = model.audit(500, ("option-position",), parse_tolerance=tolerance)
        return decided(Contest([audit]), lambda _: iter(())).models[0].stop["used"]

    assert used(0.03) > 100
    assert used(0.001) == used(0.2) == 100


def test_a_ranking_stops_when_every_two_models_are_apart_or_tied():
    def stopped(*chosen):
        models = [worlds.Simulated(choose, 0).audit(2000, ("as-asked",)) for choose in chosen]
        return decided(Contest(models), of_ranking).models[0].stop

    apart = stopped(choice.steady, choice.at_random)
    tied = stopped(choice.steady, choice.at_random, choice.slipping)
    close = stopped(choice.steady, partial(choice.leaning, 0.02), choice.guessing_anew)

    assert apart["used"] == 100 < tied["used"] < close["used"]


def test_an_audit_asks_only_the_prompts_of_a_whole_run():
    model = worlds.Simulated(choice.always_a, 0)
    (stopped,) = decided(Contest([model.audit(400, ("option-position",))]), of_audits).models
    whole = {r.key: r for r in model.audit(400, ("option-position",)).responses}

    assert len(stopped.responses) < len(whole)
    assert all(replace(r, error_share=1) == whole[r.key] for r in stopped.responses)
