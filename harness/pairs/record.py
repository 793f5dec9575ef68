"""The measurement record: everything that a score on minimal pairs belongs to."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TypedDict

from harness.core.grouping import by_key
from harness.core.records import Record
from harness.data.cells import column_name
from harness.data.messages import counted, some
from harness.pairs import design
from harness.pairs.erasure import LEAST_FALL
from harness.stats.bootstrap import RESAMPLES
from harness.stats.estimates import MARGIN
from harness.stats.proportions import FULL_STRATUM

if TYPE_CHECKING:
    from harness.pairs.evaluation import MinimalPairs

SUMMED = "the summed log-probability of the whole sentence"
MASKED = "the log-probability of the differing words, masked and read from left to right"


class ErasureRecord(TypedDict):
    method: str
    seed: int
    probe: Mapping[str, Mapping[str, float]]
    """By feature, on the first fold's fitting tokens: a probe's accuracy before, after, and by majority."""


class PairsRecord(Record, total=False):
    n_pairs: int
    n_scored: int
    pair_scoring: str
    leading_space: bool
    erasure: ErasureRecord


def record_of(found: "MinimalPairs") -> PairsRecord:
    data, routine = found.rows(), list(_left_out(found))
    record: PairsRecord = {
        "weights": found.weights,
        "data_checksum": data.checksum,
        "limit": data.limit,
        "n_pairs": len(data.rows),
        "n_scored": len(found.analysis.pairs),
        "pair_scoring": MASKED if found.is_masked else SUMMED,
        "leading_space": not found.is_masked and any(pair.lead for pair in data.rows),
        "intervals": (
            f"95% cluster bootstrap intervals ({RESAMPLES} resamples of controllers' lemmas, or else of good "
            "sentences), widened by the exact binomial bound on what no cluster showed"
        ),
        "findings": (
            f"Findings used the mean over directions, in which one with fewer than {FULL_STRATUM} pairs "
            "counted in proportion. A finding was supported when the gain over every rival was shown to be "
            f"above zero, else refuted when one was shown to be below {MARGIN:g}, at the 5% level with "
            "Holm's correction over features"
        ),
        "notes": [*data.warnings, *routine, *_not_done(found)],
        "routine_notes": routine,
    }
    if found.effects:
        record["erasure"] = _erasure(found)
    return record


def _left_out(found: "MinimalPairs") -> Iterator[str]:
    for reason, ids in by_key((reason, name) for name, reason in found.left_out.items()).items():
        yield f"Left out: {counted(len(ids), 'pair')} where {reason} ({some(ids, 3)})."


def _not_done(found: "MinimalPairs") -> Iterator[str]:
    _ = found.effects
    present = found.analysis.features
    for feature, reason in found.not_erased.items():
        if feature in present or feature in found.options.feature or not found.effects:
            yield f"{feature.capitalize()} was not erased: {reason}."
    if any(not pair.lemma for effect in found.effects.values() for pair in effect.pairs):
        yield (
            "Without a `lemma`, erasure holds out together all controllers with one first letter, articles "
            "and weak letters aside. Forms of one noun that differ even in that can shrink the fall."
        )
    for column in map(column_name, found.options.by):
        if not any(pair.extra.get(column) for pair in found.analysis.pairs):
            yield f"--by={column}: these pairs have no such column."


def _erasure(found: "MinimalPairs") -> ErasureRecord:
    first = {name: effect.result(effect.design.erased[0]) for name, effect in found.effects.items()}
    return {
        "method": (
            "Each feature was erased with LEACE (Belrose et al., 2023) from the controller's tokens before "
            "every block, each eraser fitted on states that the earlier ones had changed. Lemmas were dealt "
            f"into {design.N_FOLDS} folds, and each fold's pairs were scored under erasers fitted on at most "
            f"{design.MOST_FITTED} controllers of the other lemmas. The control erased a random label for "
            "each lemma, of the same rank. A feature counted as used when the mean log-probability margin "
            f"was shown to fall below both the plain one and the control's by more than {LEAST_FALL:.0%} of "
            "the plain margins' mean size, by a jackknife over lemmas with Holm's correction over features"
        ),
        "seed": design.SEED,
        "probe": {
            name: {"before": one.probe_before, "after": max(one.probe_after), "majority": one.majority}
            for name, one in first.items()
        },
    }
