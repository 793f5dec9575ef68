"""The checks of scores on minimal pairs, and of erasure. Each lists the faults that it finds."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.core.checks import Check
from harness.core.errors import NotApplicable
from harness.core.precision import LOGPROB_TOLERANCE, precision
from harness.data.minimal_pairs import TOO_LONG, MinimalPair
from harness.data.spelling import skeleton
from harness.pairs.evaluation import MinimalPairs


def _unscored(found: MinimalPairs) -> Iterator[str]:
    analysis = found.analysis
    scores = dict(zip((pair.id for pair in analysis.pairs), analysis.logprobs.tolist(), strict=True))
    for pair in found.rows().rows:
        if pair.id in scores:
            if not all(math.isfinite(logprob) and logprob <= 0 for logprob in scores[pair.id]):
                yield f"pair {pair.id} has the log-probabilities {scores[pair.id]}"
        elif not ((why := found.left_out.get(pair.id)) == TOO_LONG or (why and found.is_masked)):
            yield f"pair {pair.id} has no scores: {why or 'it was dropped'}"


def _departures(found: MinimalPairs) -> Iterator[str]:
    _ = found.analysis
    if not (alone := found.weights.get("run_alone")):
        raise NotApplicable("none of these pairs was also run alone on local weights")
    for request, reply in found.replies.items():
        if request.id in alone and _differ(found, reply.logprobs or (), alone[request.id]):
            ours, theirs = _shown(reply.logprobs or ()), _shown(alone[request.id])
            yield f"pair {request.id} has {ours}, and {theirs} when run alone"


def _miscounted(found: MinimalPairs) -> Iterator[str]:
    _ = found.analysis
    by_texts = {request.continuations: reply.logprobs for request, reply in found.replies.items()}
    outcomes = defaultdict(list)
    for pair in found.rows().rows:
        good, bad = by_texts.get((pair.lead + pair.good, pair.lead + pair.bad)) or (None, None)
        if good is not None and bad is not None:
            outcomes[pair.paradigm].append(good > bad)
    table = found.tables["pairs"]
    stated = dict(zip(table.paradigm, table.accuracy, strict=True))
    for paradigm, right in outcomes.items():
        if not math.isclose(stated.get(paradigm, math.nan), sum(right) / len(right), abs_tol=1e-9):
            yield f"{paradigm} scores {stated.get(paradigm)}, and {sum(right)} of {len(right)} are right"


def _stale(found: MinimalPairs) -> list[str]:
    _ = found.analysis
    return found.stale()


def _changed_by_nothing(found: MinimalPairs) -> Iterator[str]:
    """The margin is held more tightly than the sums: the rounding of a shared beginning cancels in it."""
    for effect in found.erased().values():
        identity, tolerance = effect.design.identity, LOGPROB_TOLERANCE[precision(found.weights)]
        for pair, (good, bad) in zip(identity.tested, effect.result(identity).logprobs, strict=True):
            plain = effect.plain[pair.id]
            moved = abs(good - bad - plain[0] + plain[1]) > 2 * tolerance * math.sqrt(1 + abs(plain[1]))
            if moved or _differ(found, (good, bad), plain):
                yield f"pair {pair.id} has {_shown((good, bad))} under the identity, not {_shown(plain)}"


def _still_readable(found: MinimalPairs) -> Iterator[str]:
    blocks = dict(found.weights).get("blocks")
    for feature, effect in found.erased().items():
        for erasure, result in zip(effect.design.all(), effect.results, strict=True):
            if erasure.fitted_on and erasure.first_layer + len(result.probe_after) != blocks:
                yield f"{feature} is erased before only {len(result.probe_after)} of {blocks} blocks"
            for layer, accuracy in enumerate(result.probe_after, erasure.first_layer):
                if accuracy > result.majority + 1e-9:
                    yield (
                        f"after erasure at layer {layer}, a probe for {feature} scores {accuracy:.3f}, and "
                        f"the majority {result.majority:.3f}"
                    )


def _shared_lemmas(found: MinimalPairs) -> Iterator[str]:
    for feature, effect in found.erased().items():
        for erasure in effect.design.all():
            for lemma in sorted({*map(_lemma, erasure.fitted_on)} & {*map(_lemma, erasure.tested)}):
                yield f"{lemma} is on both sides for {feature}"


def _unfair_controls(found: MinimalPairs) -> Iterator[str]:
    for feature, effect in found.erased().items():
        for erased, control in zip(effect.design.erased, effect.design.control, strict=True):
            values = [pair.controller_value for pair in erased.fitted_on]
            lemmas = [*map(_lemma, control.fitted_on)]
            if not len({*zip(values, erased.labels, strict=True)}) == len({*values}) == len({*erased.labels}):
                yield f"the labels that are erased for {feature} are not its controllers' values"
            if (control.fitted_on, control.tested) != (erased.fitted_on, erased.tested):
                yield f"the control of {feature} has other pairs than its erasure"
            elif len({*control.labels}) != len({*values}):
                yield f"the control of {feature} has {len({*control.labels})} classes, not {len({*values})}"
            elif len({*zip(lemmas, control.labels, strict=True)}) > len({*lemmas}):
                yield f"the control of {feature} gives one lemma several labels"
            elif len({*zip(values, control.labels, strict=True)}) == len({*values}):
                yield f"the control of {feature} erases the feature itself"


def _erased_too_late(found: MinimalPairs) -> Iterator[str]:
    effects = found.erased()
    if found.is_masked:
        raise NotApplicable("an encoder sees a controller on either side")
    for effect in effects.values():
        for erasure in effect.design.erased:
            for pair, gap in zip(erasure.tested, effect.result(erasure).gaps, strict=True):
                if gap <= 0:
                    yield f"in pair {pair.id}, the sentences differ before the controller ends"


def _lemma(pair: MinimalPair) -> str:
    word = pair.lemma or pair.good[slice(*pair.controllers()[0])]
    return skeleton(unicodedata.normalize("NFC", word)).casefold()


def _differ(found: MinimalPairs, ours: Sequence[float | None], expected: Sequence[float | None]) -> bool:
    """Whether two pairs of summed log-probabilities differ by more than rounding."""
    tolerance = LOGPROB_TOLERANCE[precision(found.weights)]
    return len(ours) != len(expected) or not all(
        one is not None and other is not None and abs(one - other) <= tolerance * (1 + abs(other))
        for one, other in zip(ours, expected, strict=True)
    )


def _shown(logprobs: Sequence[float | None]) -> str:
    return " and ".join("nothing" if one is None else f"{one:.3f}" for one in logprobs) or "no scores"


CHECKS = (
    Check(
        "every_pair_is_scored_or_counted_out", "Accuracy would be over other pairs than it says", _unscored
    ),
    Check("pair_scores_equal_a_plain_forward", "Batching has changed the sentences' scores", _departures),
    Check("pair_accuracy_follows_from_the_scores", "The table is not what the scores give", _miscounted),
    Check("pair_scores_come_from_the_model", "The scores are another model's", _stale),
    Check("identity_eraser_changes_nothing", "A fall would not be due to erasure", _changed_by_nothing),
    Check("erased_feature_cannot_be_probed", "The feature was not removed", _still_readable),
    Check("erasers_are_fitted_on_other_lemmas", "Erasers could remove the tested words", _shared_lemmas),
    Check("control_erases_a_random_label_of_the_same_rank", "The control is not fair", _unfair_controls),
    Check("erased_controller_precedes_its_target", "A decoder cannot use a later word", _erased_too_late),
)
