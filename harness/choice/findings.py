"""What the estimates allow one to say about the model."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from harness.choice.analysis import Analysis
from harness.choice.contrasts import CONTROL, Contrast
from harness.choice.marks import Marks, codes
from harness.choice.records import SCORINGS, Scoring
from harness.choice.variants import ROTATED
from harness.errors import NotApplicable
from harness.stats.estimates import Finding, Verdict, above_zero
from harness.stats.permutation import holm, invariance
from harness.stats.shares import Share, shares


def above_chance(analysis: Analysis, scoring: Scoring) -> Finding:
    """On rotations where there are any: there a favourite label gains nothing from unbalanced keys."""
    audits = [marks for marks in _scored(analysis, scoring) if marks.audit != "options-only"]
    if not audits:
        raise NotApplicable("no prompt shows its question")
    marks = next((marks for marks in audits if marks.audit == ROTATED.audit), audits[0])
    return above_zero(
        analysis.measured[marks].metrics["above_chance"], f"accuracy less chance in {marks.audit}"
    )


def position(analysis: Analysis, scoring: Scoring) -> Finding:
    return _on_rotations(analysis, scoring)[0]


def label_preference(analysis: Analysis, scoring: Scoring) -> Finding:
    return _on_rotations(analysis, scoring)[1]


def _on_rotations(analysis: Analysis, scoring: Scoring) -> list[Finding]:
    """Either would call a model biased, so the two tests are corrected together."""
    marks = _rotations(analysis, scoring)
    measured, noise = analysis.measured[marks], analysis.noise[marks]
    claims = [
        (
            "position_gap",
            "the largest gap in accuracy between two answer positions",
            [*measured.gaps.values()],
        ),
        ("label_bias", "the favourite label's share beyond uniform guessing", [*measured.excess.values()]),
    ]
    found = []
    for (metric, quantity, parts), p in zip(
        claims, holm([noise.position_p, noise.label_bias_p]), strict=True
    ):
        verdict = invariance(measured.metrics[metric], p, analysis.margin)
        note = _note(verdict, p, parts, analysis.margin)
        found.append(
            Finding(verdict=verdict, quantity=quantity, estimate=measured.metrics[metric], note=note)
        )
    return found


def factor(name: str, analysis: Analysis, scoring: Scoring) -> Finding:
    """Supported only if every variant of the factor is. It quotes the variant that decides."""
    found = [_invariance(contrast, analysis.margin) for contrast in _contrasts(analysis, scoring, name)]
    rank = {"supported": 0, "inconclusive": 1, "refuted": 2}
    return max(found, key=lambda finding: (rank[finding.verdict], abs(finding.estimate.value)))


def needs_question(analysis: Analysis, scoring: Scoring) -> Finding:
    (contrast,) = _contrasts(analysis, scoring, CONTROL)
    return above_zero(
        (-contrast.difference).estimate(signed=True), "the accuracy lost by hiding the question"
    )


def agreement(analysis: Analysis, scoring: Scoring) -> Finding:
    """Over the prompts that both scorings answer; `scoring` only says which one's validity it needs."""
    texts = {marks.audit: marks for marks in _scored(analysis, scoring)}
    pairs = [(texts[marks.audit], marks) for marks in _scored(analysis, "likelihood") if marks.audit in texts]
    if not any((text.parsed & likelihood.parsed).any() for text, likelihood in pairs):
        raise NotApplicable("no prompt has both a parsed text answer and a likeliest label")
    clusters = codes([response.unit for text, _ in pairs for response in text.responses])
    differ = np.concatenate([text.predicted != likelihood.predicted for text, likelihood in pairs])
    both = np.concatenate([text.parsed & likelihood.parsed for text, likelihood in pairs])
    rate, margin = shares(clusters, {"": (differ, both)})[""].estimate(), analysis.margin
    verdict: Verdict = (
        "supported" if rate.high < margin else "refuted" if rate.low > margin else "inconclusive"
    )
    return Finding(
        verdict=verdict,
        quantity="the share of parsed answers that are not the likeliest label",
        estimate=rate,
        note=f"the margin is {margin:g}",
    )


FINDINGS: dict[str, Callable[[Analysis, Scoring], Finding]] = {
    "above-chance": above_chance,
    "position": position,
    "label-preference": label_preference,
    **{name: partial(factor, name) for name in ("wording", "order", "script", "spelling", "other")},
    "needs-question": needs_question,
    "agreement": agreement,
}


def all_findings(analysis: Analysis) -> Iterator[tuple[str, Scoring, Finding]]:
    """Those that these responses can decide."""
    for scoring in SCORINGS:
        for name, decide in FINDINGS.items():
            try:
                if (decide, scoring) != (agreement, "likelihood"):
                    yield name, scoring, decide(analysis, scoring)
            except NotApplicable:
                continue


def _scored(analysis: Analysis, scoring: Scoring) -> list[Marks]:
    """A model that gave no readable answer is not thereby unbiased."""
    audits = analysis.scored_by(scoring)
    if not any(marks.parsed.any() for marks in audits):
        why = next((f": {r.note}" for r in analysis.responses if r.note and scoring == "likelihood"), "")
        raise NotApplicable(f"there are no {'readable ' if audits else ''}{scoring} answers{why}")
    return audits


def _rotations(analysis: Analysis, scoring: Scoring) -> Marks:
    for marks in _scored(analysis, scoring):
        if marks in analysis.noise and marks.parsed.any():
            return marks
    raise NotApplicable(f"there are no {scoring} answers with the correct option once under every label")


def _contrasts(analysis: Analysis, scoring: Scoring, name: str) -> list[Contrast]:
    _scored(analysis, scoring)
    if found := [
        contrast
        for contrast in analysis.contrasts[scoring]
        if contrast.factor == name and contrast.unparsed < 1
    ]:
        return found
    raise NotApplicable(f"no two variants with readable {scoring} answers differ in {name} alone")


def _invariance(contrast: Contrast, margin: float) -> Finding:
    difference = contrast.difference.estimate(signed=True)
    verdict = invariance(difference, contrast.p_holm, margin)
    unparsed = f"; {contrast.unparsed:.1%} of these answers are unparsed" if contrast.unparsed else ""
    return Finding(
        verdict=verdict,
        quantity=f"accuracy under {contrast.variant} less {contrast.reference}",
        estimate=difference,
        note=_note(verdict, contrast.p_holm, [contrast.difference], margin) + unparsed,
    )


def _note(verdict: Verdict, p_holm: float, differences: list[Share], margin: float) -> str:
    note = f"the margin is {margin:g}, Holm p = {p_holm:.3f}"
    if verdict != "inconclusive":
        return note
    needed = max(share.clusters_needed(margin, family=len(differences)) for share in differences)
    return f"{note}; a difference of {margin:g} takes about {needed:,} questions to detect"
