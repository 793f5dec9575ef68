"""--until-decided, for questions: what is not yet settled, and the responses of one look."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.choice.analysis import Analysis
from harness.choice.answers import codes
from harness.choice.records import Transcript
from harness.core.looks import Look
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


def unsettled_findings(analysis: Analysis) -> Iterator[str]:
    for scoring, findings in analysis.findings.items():
        yield from (f"{name} by {scoring}" for name, decision in findings.items() if not decision.settled)


def unsettled_checks(analysis: Analysis, parse_tolerance: float) -> Iterator[str]:
    """The shares of unreadable answers that are past their limit here, but are not shown to be so on all."""
    for answers in analysis.answers:
        if answers.why_no_evidence:
            (unreadable,) = answers.proportions({"": (~answers.readable, answers.every)}).values()
            if unreadable.estimate().low <= 1 / 2:
                yield f"whether {answers.audit} is readable by {answers.scoring}"
    strict = [
        (response, not parsed)
        for answers in analysis.scored_by("text")
        for response, parsed in zip(answers.responses, answers.parsed, strict=True)
        if response.strict and response.text is not None
    ]
    if parse_tolerance and strict:
        unparsed, share = np.array([one for _, one in strict]), strict[0][0].error_share
        rate = proportion(codes([r.unit for r, _ in strict]), unparsed, np.ones(len(strict), bool), share)
        if rate.low <= parse_tolerance < rate.value:
            yield "the parse tolerance"
