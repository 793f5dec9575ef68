"""The result tables of minimal pairs. Each function is named after its file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from harness.core.grouping import by_key
from harness.core.records import Row
from harness.data.cells import column_name
from harness.pairs.analysis import NO_CONTROLLER, RIVALS, Analysis, Rows
from harness.pairs.erasure import CONTROL, ERASED, PLAIN
from harness.stats.estimates import cells

if TYPE_CHECKING:
    from harness.pairs.evaluation import MinimalPairs


def pairs(found: "MinimalPairs") -> Iterator[Row]:
    """A row for each paradigm, also for one of which no pair could be scored."""
    scored = found.analysis.by("paradigm")
    for paradigm, own in by_key((pair.paradigm, pair) for pair in found.rows().rows).items():
        rows = scored.get(paradigm, np.array([], np.intp))
        scores = _scores(found.analysis, rows) if len(rows) else {"accuracy": None, "n_pairs": 0}
        yield {"paradigm": paradigm, **scores, "n_left_out": len(own) - len(rows)}


def pairs_features(found: "MinimalPairs") -> Iterator[Row]:
    """All pairs, and each feature's; then the same, of those with a distractor."""
    analysis = found.analysis
    for feature, rows in analysis.features.items():
        yield {"feature": feature, "subset": "all", **_scores(analysis, rows)}
    for feature, rows in analysis.features.items():
        if len(own := analysis.with_distractor(rows)):
            yield {"feature": feature, "subset": "distractor", **_scores(analysis, own)}


def pairs_directions(found: "MinimalPairs") -> Iterator[Row]:
    for paradigm, rows in found.analysis.by("paradigm").items():
        for direction, own in found.analysis.by("direction", rows).items():
            accuracy = cells("accuracy", found.analysis.accuracy(own))
            yield {"paradigm": paradigm, "direction": direction, **accuracy, "n_pairs": len(own)}


def pairs_slices(found: "MinimalPairs") -> Iterator[Row]:
    for column in map(column_name, found.options.by):
        values = by_key((pair.extra.get(column, ""), row) for row, pair in enumerate(found.analysis.pairs))
        for value in sorted(filter(None, values)):
            yield {"column": column, "value": value, **_scores(found.analysis, np.array(values[value]))}


def pairs_scores(found: "MinimalPairs") -> Iterator[Row]:
    """Every pair, with its log-probabilities or the reason why it has none."""
    analysis = found.analysis
    place = {pair.id: row for row, pair in enumerate(analysis.pairs)}
    for pair in found.rows().rows:
        row = place.get(pair.id)
        good, bad = (np.nan, np.nan) if row is None else analysis.logprobs[row]
        without = np.nan if row is None else np.subtract(*analysis.without_controller[row])
        yield {
            "id": pair.id,
            "paradigm": pair.paradigm,
            "direction": pair.direction,
            "distractor": pair.stated_distractor,
            "sentence_good": pair.good,
            "sentence_bad": pair.bad,
            "logprob_good": good,
            "logprob_bad": bad,
            "margin": good - bad,
            "margin_without_controller": without,
            "left_out": found.left_out.get(pair.id, ""),
        }


def erasure(found: "MinimalPairs") -> Iterator[Row]:
    for feature, effect in found.effects.items():
        for condition, margins in effect.margins.items():
            yield {
                "feature": feature,
                "condition": condition,
                "accuracy": float((margins > 0).mean()),
                **cells("margin", effect.mean(margins, effect.pairs)),
                **cells("fall", effect.fall(PLAIN, condition) if condition != PLAIN else None),
                **cells("fall_beyond_control", effect.fall(CONTROL) if condition == ERASED else None),
                "n_pairs": len(margins),
                "n_lemmas": len(set(effect.design.group_of.values())),
            }


def erasure_layers(found: "MinimalPairs") -> Iterator[Row]:
    for feature, effect in found.effects.items():
        for layer, (sample, margins) in effect.by_layer().items():
            yield {
                "feature": feature,
                "from_layer": layer,
                "accuracy": float((margins > 0).mean()),
                "margin": float(margins.mean()),
                **cells("fall", effect.mean(effect.plain_margins(sample) - margins, sample)),
                "n_pairs": len(sample),
            }


def erasure_scores(found: "MinimalPairs") -> Iterator[Row]:
    """Every pair's margin under each condition, with the file of the erasers that it was scored under."""
    for feature, effect in found.effects.items():
        files = [effect.result(fold).erasers for fold in effect.design.erased for _ in fold.tested]
        for row, pair in enumerate(effect.pairs):
            margins = {condition: own[row] for condition, own in effect.margins.items()}
            yield {"feature": feature, "id": pair.id, "lemma": pair.lemma, **margins, "erasers": files[row]}


def _scores(analysis: Analysis, rows: Rows) -> Row:
    accuracy = analysis.accuracy(rows)
    return {
        **cells("accuracy", accuracy),
        **cells("balanced_accuracy", analysis.accuracy(rows, balanced=True)),
        "margin": float(analysis.margin[rows].mean()),
        **{rival: analysis.rival_accuracy(rival, rows) for rival in RIVALS[1:]},
        "n_pairs": len(rows),
        "n_without_controller": len(analysis.scored_by(NO_CONTROLLER, rows)),
        "n_clusters": accuracy.n_clusters,
    }


ALL_TABLES = (
    pairs,
    pairs_features,
    pairs_directions,
    pairs_slices,
    pairs_scores,
    erasure,
    erasure_layers,
    erasure_scores,
)
