"""What the estimates allow one to say about the model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from harness.choice.answers import Answers, codes
from harness.choice.cloze import cloze_contrasts
from harness.choice.contrasts import CONTROL, Contrast, never_answered
from harness.choice.guessing import gain_over_guessing
from harness.choice.labels import LATIN
from harness.choice.metrics import measure
from harness.choice.parallel import Parallel
from harness.choice.records import Scoring
from harness.choice.variants import OPTIONS_ONLY, ROTATED
from harness.choice.verdicts import (
    Decision,
    FormatFailure,
    NoVerdict,
    TooFewAnswers,
    Unanswered,
    attempt,
    despite,
    gain,
    leaving_out,
    noting,
    rare,
    weakest,
    with_rates,
)
from harness.core.errors import NotApplicable
from harness.core.text import p_text
from harness.stats.estimates import Estimate, Finding, Verdict
from harness.stats.paired import Paired
from harness.stats.permutation import holm, invariance
from harness.stats.proportions import ALPHA, proportion

if TYPE_CHECKING:
    from harness.choice.analysis import Analysis

CHANGED_ANSWERS = "changed answers"
"""What a finding on order rests on, when accuracy does not decide it."""
_OPPOSITE: dict[Verdict, Verdict] = {"supported": "refuted", "refuted": "supported"}
_NO_ACCURACY = "on the questions compared, the model is not shown to beat guessing or a constant answer"


def above_chance(analysis: "Analysis", scoring: Scoring) -> Finding:
    """Whether accuracy beats guessing: on rotations if any, where a favourite label gains nothing."""
    audits = [answers for answers in _scored(analysis, scoring) if answers.audit != OPTIONS_ONLY.audit]
    if not audits:
        raise NotApplicable("no prompt shows its question")
    asked = min(audits, key=lambda answers: (bool(answers.why_no_evidence), answers.audit != ROTATED.audit))
    answers = _evidence(asked)
    if not (estimate := gain_over_guessing(answers)):
        raise NoVerdict("every key is the same label, so a constant answer would get them all right")
    uneven = "" if answers.rotated else ", allowing for uneven keys"
    quantity = f"accuracy less chance in {answers.audit}{uneven}"
    finding = gain(estimate, quantity, analysis.margin, Unanswered.among(asked), -1 / asked.n_options.min())
    if finding.verdict == "refuted":
        readable = gain_over_guessing(answers, readable_only=True)
        if not readable or readable.high > analysis.margin:
            raise FormatFailure({answers.audit: answers})
    return with_rates(replace(finding, rests_on=answers.audit), {answers.audit: answers})


def _on_rotations(metric: str, analysis: "Analysis", scoring: Scoring) -> Finding:
    """The finding on position gap or label bias. Either means bias, so they are corrected together."""
    rotations = next((answers for answers in _scored(analysis, scoring) if answers in analysis.noise), None)
    if not rotations:
        raise NotApplicable(f"there are no {scoring} answers with the correct option once under every label")
    answers, metrics, noise = _evidence(rotations), analysis.measure(rotations), analysis.noise[rotations]
    position_p, label_p = holm([noise.position_p, noise.label_bias_p])
    if metric == "position_gap":
        quantity = "the largest gap in accuracy between two answer positions"
        p, parts = position_p, list(metrics.gaps.values())
    else:
        quantity = "the favourite label's share beyond uniform guessing"
        p, parts = label_p, list(metrics.excess.values())
    # The permutations and the simultaneous intervals must both show a bias, so that they never disagree.
    shown = min((part.p for part in parts if metric == "position_gap" or part.value > 0), default=1)
    p = min(1, max(p, shown * len(parts)))
    estimate = metrics.estimates[metric] if p < ALPHA else replace(metrics.estimates[metric], low=0)
    # A label is compared on the questions that have it, and those may be the ones that went unanswered.
    lost = [Unanswered.among(rotations, label) for label in rotations.compared]
    finding = _invariance(estimate, p, quantity, parts, analysis.margin, max(lost, key=lambda one: one.share))
    finding = noting(leaving_out(finding, lost[0]), answers.set_aside)
    if finding.verdict == "refuted":
        _rule_out_format_bias(answers, metric, estimate.value)
    return with_rates(finding, {answers.audit: answers})


def _rule_out_format_bias(answers: Answers, metric: str, bias: float) -> None:
    """No verdict if unreadable answers make over half of a bias."""
    lost = [np.mean(~answers.readable[answers.gold == label]) for label in answers.compared]
    if np.ptp(lost) > bias / 2:
        ends = np.argmax(lost), np.argmin(lost)
        raise FormatFailure({ROTATED.name + LATIN[end]: answers.where(answers.gold == end) for end in ends})
    # Among labels with next to no probability, one is still likeliest, and often the same one.
    if not (clear := answers.per_question(answers.faint) == 0).all():
        left = measure(answers.where(clear)).estimates.get(metric) if clear.any() else None
        if not left or left.value < bias / 2:
            raise FormatFailure({answers.audit: answers})


def factor(name: str, analysis: "Analysis", scoring: Scoring) -> Finding:
    """Whether every variant that changes this factor, such as the wording, leaves the result as it is."""
    silent, found = never_answered(_scored(analysis, scoring), name), _contrasts(analysis, scoring, name)
    finding = weakest([*map(TooFewAnswers, silent), *(analysis.variant_findings[c] for c in found)])
    return leaving_out(finding, *(contrast.unanswered for contrast in found), *silent)


def variant_finding(contrast: Contrast, analysis: "Analysis") -> Finding:
    """Whether accuracy is the same under one variant; under another order, the options chosen too."""
    parts: list[Decision] = [attempt(partial(_same_accuracy, contrast, analysis.margin))]
    if contrast.factor == "order":
        family = len(_contrasts(analysis, contrast.new.scoring, "order"))
        parts.append(attempt(partial(_same_options, contrast, family, analysis.margin)))
    return with_rates(weakest(parts), _sides(contrast))


def _same_accuracy(contrast: Contrast, margin: float) -> Finding:
    quantity = f"accuracy under {contrast.variant} less {contrast.reference}"
    finding = _invariance(
        contrast.difference, contrast.p_holm, quantity, [contrast.paired], margin, contrast.unanswered
    )
    _rule_out_format(contrast, margin, finding.verdict)
    if finding.verdict != "refuted":
        _rule_out_guessing(contrast.old, margin, shown=finding.verdict == "supported")
    return replace(finding, rests_on=contrast.variant)


def _same_options(contrast: Contrast, family: int, margin: float) -> Finding:
    """Whether the same options are chosen. Accuracy cannot tell: always A scores alike in any order."""
    _rule_out_format(contrast, margin)
    if any(response.sample for response in contrast.new.responses):
        raise NoVerdict("sampled answers also change by chance, so only accuracy can show an effect of order")
    if not (changed := contrast.changed(family)):
        raise FormatFailure(_sides(contrast))
    quantity = f"the share of answers that {contrast.variant} changes to another option"
    return replace(rare(changed, quantity, margin, contrast.unanswered), rests_on=CHANGED_ANSWERS)


def letters_or_cloze(analysis: "Analysis", scoring: Scoring) -> Finding:
    """Whether accuracy by letter, under this scoring, is that by the likelihood of the options' text."""
    found = cloze_contrasts(_scored(analysis, scoring), analysis.scored_by("likelihood"))
    finding = weakest(attempt(partial(_same_accuracy, contrast, analysis.margin)) for contrast in found)
    return with_rates(finding, {found[0].reference: found[0].old})


def calibrated(analysis: "Analysis", scoring: Scoring) -> Finding:
    """Whether the chosen label's share of the probability is how often it is right."""
    if scoring == "text":
        raise NotApplicable("a text has no probability")
    found = analysis.calibration
    quantity = f"the calibration error in {found.asked.audit}"
    return with_rates(
        rare(found.error, quantity, analysis.margin, found.unanswered), {found.asked.audit: found.asked}
    )


def parallel(analysis: "Analysis", scoring: Scoring) -> Finding:
    """Whether accuracy is the same under every value of a --by column, on the clusters that span them."""
    _scored(analysis, scoring)
    if scoring not in analysis.parallels:
        raise NotApplicable("no cluster spans the values of a --by column")
    _, found = analysis.parallels[scoring]
    return weakest(attempt(partial(parallel_finding, one, analysis.margin)) for one in found)


def parallel_finding(one: Parallel, margin: float) -> Finding:
    if not one.contrast:
        raise TooFewAnswers(one.unanswered)
    return with_rates(_same_accuracy(one.contrast, margin), _sides(one.contrast))


def needs_question(analysis: "Analysis", scoring: Scoring) -> Finding:
    """Whether accuracy falls when only the options are shown."""
    (contrast,), margin = _contrasts(analysis, scoring, CONTROL), analysis.margin
    quantity = "the accuracy lost by hiding the question"
    finding = gain((-contrast.paired).estimate(), quantity, margin, contrast.unanswered)
    _rule_out_format(contrast, margin, _OPPOSITE.get(finding.verdict))
    # On uneven keys, a change of favourite label also loses accuracy.
    if finding.verdict == "supported":
        _rule_out_guessing(contrast.old, margin, shown=True)
    return with_rates(finding, _sides(contrast))


def agreement(analysis: "Analysis", scoring: Scoring) -> Finding:
    """Whether texts name the likeliest label. `scoring` only says which one's validity it needs."""
    texts = {one.audit: one for one in _scored(analysis, scoring)}
    scored = [(texts[one.audit], one) for one in _scored(analysis, "likelihood") if one.audit in texts]
    pairs = [pair for pair in scored if not any(one.why_no_evidence for one in pair)]
    lost = sum(int(np.sum(~(text.answered & likelihood.answered))) for text, likelihood in scored)
    total = sum(len(text.responses) for text, _ in scored)
    unanswered = Unanswered(count=lost, total=total, where="either scoring", unit="prompts")
    if 2 * lost > total:
        raise TooFewAnswers(unanswered)
    if scored and not pairs:
        raise next(FormatFailure({one.audit: one}) for one in scored[0] if one.why_no_evidence)
    if not any((text.readable & likelihood.readable).any() for text, likelihood in pairs):
        raise NotApplicable("no prompt has both a parsed text answer and a likeliest label")
    clusters = codes([response.unit for text, _ in pairs for response in text.responses])
    differ = np.concatenate([text.predicted != likelihood.predicted for text, likelihood in pairs])
    both = np.concatenate([text.readable & likelihood.readable for text, likelihood in pairs])
    where = "" if pairs == scored else f" in {', '.join(text.audit for text, _ in pairs)}"
    quantity = f"the share of parsed answers{where} that are not the likeliest label"
    rate = proportion(clusters, differ, both, pairs[0][0].error_share)
    return rare(rate, quantity, analysis.margin, unanswered)


FINDINGS: dict[str, Callable[["Analysis", Scoring], Finding]] = {
    "above-chance": above_chance,
    "position": partial(_on_rotations, "position_gap"),
    "label-preference": partial(_on_rotations, "label_bias"),
    **{name: partial(factor, name) for name in ("wording", "order", "script", "spelling", "other")},
    "parallel": parallel,
    "needs-question": needs_question,
    "agreement": agreement,
    "cloze": letters_or_cloze,
    "calibration": calibrated,
}


def _scored(analysis: "Analysis", scoring: Scoring) -> list[Answers]:
    if audits := analysis.scored_by(scoring):
        return audits
    why = next((f": {r.note}" for r in analysis.responses if r.note and scoring == "likelihood"), "")
    raise NotApplicable(f"there are no {scoring} answers{why}")


def _evidence(answers: Answers) -> Answers:
    """The questions with no refused prompt. A model that gave no readable answer is not thereby unbiased."""
    if not answers.complete:
        raise NoVerdict(f"every question of {answers.audit} has an unanswered prompt")
    if answers.complete.why_no_evidence:
        raise FormatFailure({answers.audit: answers.complete})
    return answers.complete


def _contrasts(analysis: "Analysis", scoring: Scoring, name: str) -> list[Contrast]:
    audits = _scored(analysis, scoring)
    if found := [contrast for contrast in analysis.contrasts[scoring] if contrast.factor == name]:
        return found
    if silent := never_answered(audits, name):
        raise TooFewAnswers(silent[0])
    raise NotApplicable(f"no question has {scoring} answers to two prompts that differ in {name} alone")


def _sides(contrast: Contrast) -> dict[str, Answers]:
    return {contrast.reference: contrast.old, contrast.variant: contrast.new}


def _rule_out_format(contrast: Contrast, margin: float, same: Verdict | None = None) -> None:
    """No verdict if a side is mostly unreadable, or if unreadable answers decide `same`, the invariance."""
    made = same == "refuted" and contrast.from_format / contrast.difference.value > 0.5
    hidden = same == "supported" and abs(contrast.from_format) > margin
    if made or hidden or contrast.new.why_no_evidence or contrast.old.why_no_evidence:
        raise FormatFailure(_sides(contrast))


def _rule_out_guessing(answers: Answers, margin: float, *, shown: bool) -> None:
    """No verdict without accuracy to lose. For support, the gain over guessing must also be `shown`."""
    found = gain_over_guessing(answers, readable_only=True)
    if not found or found.value < margin or (shown and found.low <= 0):
        raise NoVerdict(_NO_ACCURACY, settled=not found or found.high < margin)


def _invariance(
    estimate: Estimate,
    p_holm: float,
    quantity: str,
    parts: Sequence[Paired],
    margin: float,
    unanswered: Unanswered,
) -> Finding:
    verdict = invariance(estimate, p_holm, margin)
    note = f"the margin is {margin:g}, {p_text(p_holm, 'Holm p')}"
    if verdict == "supported" and p_holm < ALPHA:
        note += "; there is a difference, but it is within the margin"
    if verdict == "inconclusive":
        needed = max(part.clusters_to_detect(margin, family=len(parts)) for part in parts)
        note += f"; a difference of {margin:g} takes about {needed:,} questions to detect"
    wide = unanswered.widen(estimate, -1)
    at_worst = invariance(wide, p_holm if wide.low > 0 or wide.high < 0 else 1, margin)
    # A difference that is real may yet be shown to lie within the margin.
    provisional = verdict == "refuted" and estimate.low < margin and -margin < estimate.high
    finding = Finding(
        verdict=verdict, quantity=quantity, estimate=estimate, note=note, provisional=provisional
    )
    return despite(unanswered, finding, at_worst)
