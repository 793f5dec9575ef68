"""--until-decided, for questions: what is not yet settled, and the responses of one look."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.choice.analysis import Analysis
from harness.choice.answers import codes
from harness.choice.contrasts import CONTROL
from harness.choice.records import Response, Transcript
from harness.choice.variants import variant_named
from harness.core.grouping import by_key
from harness.core.looks import Look
from harness.data.cells import column_name
from harness.stats.proportions import proportion


def transcript_at(transcript: Transcript, look: Look) -> Transcript:
    """The responses that a run would have had by this look."""
    later = {response.trial for response in transcript.responses if response.id in look.unasked}
    return replace(
        transcript,
        responses=tuple(
            replace(response, error_share=min(response.error_share, look.error_share))
            for response in transcript.responses
            if response.id not in look.unasked
        ),
        asked=tuple(key for key in transcript.asked if key[1] not in later),
    )


def parts(prompts: Sequence[Response], by: Sequence[str]) -> list[set[str]]:
    """The questions of each variant under each scoring, and those of each value that clusters may span."""
    columns = list(map(column_name, by))
    scored = by_key(
        ((r.audit, r.variant, r.text is not None, bool(r.logprobs)), r.id) for r in prompts if not r.error
    )
    spanned = by_key(((name, r.column(name)), r.id) for r in prompts if r.cluster for name in columns)
    return [set(ids) for ids in (*scored.values(), *spanned.values())]


def unsettled_findings(analysis: Analysis, *, text_only: bool) -> Iterator[str]:
    for scoring, findings in analysis.findings.items():
        if scoring == "text" or not text_only:
            yield from (f"{name} by {scoring}" for name, decision in findings.items() if not decision.settled)


def unsettled_checks(analysis: Analysis, parse_tolerance: float) -> Iterator[str]:
    """The shares of lost answers that are past a limit here, but are not shown to be so on all questions."""
    for answers in analysis.answers:
        if _may_be_within(1 / 2, zip(answers.responses, ~answers.readable, strict=True)):
            yield f"whether {answers.audit} is readable by {answers.scoring}"
    strict = [
        (response, not parsed)
        for answers in analysis.scored_by("text")
        for response, parsed in zip(answers.responses, answers.parsed, strict=True)
        if response.strict and response.text is not None
    ]
    if _may_be_within(parse_tolerance, strict):
        yield "the share of unparsed answers"
    shown = [r for r in analysis.responses if variant_named(r.variant).factor != CONTROL]
    for given in (lambda r: r.text is not None, lambda r: bool(r.logprobs)):
        audits = {response.audit for response in shown if given(response)}
        lacking = [(response, not given(response)) for response in shown if response.audit in audits]
        # A gate allows the new model the first, and the baseline the second.
        if any(
            _may_be_within(most, lacking) for most in (parse_tolerance, max(parse_tolerance, analysis.margin))
        ):
            yield "the share of unanswered prompts"


def _may_be_within(limit: float, lost: Iterable[tuple[Response, bool]]) -> bool:
    """Whether the share of these responses that is lost is past the limit, while its interval is not."""
    pairs = list(lost)
    if not limit or sum(one for _, one in pairs) <= limit * len(pairs):
        return False
    responses, flags = zip(*pairs, strict=True)
    clusters, every = codes([response.unit for response in responses]), np.ones(len(pairs), bool)
    return proportion(clusters, np.array(flags), every, responses[0].error_share).low <= limit
