"""From responses to estimates, each computed once and only when asked for."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from harness.choice.contrasts import Contrast, contrasts
from harness.choice.marks import Marks
from harness.choice.metrics import Measured, measure
from harness.choice.noise import Noise, noise
from harness.choice.options import ParserName
from harness.choice.records import SCORINGS, Response, Scoring
from harness.choice.variants import ROTATED


class Analysis:
    def __init__(self, responses: Sequence[Response], parser: ParserName, margin: float) -> None:
        self.responses, self.parser, self.margin = responses, parser, margin
        self.audits: dict[str, list[Response]] = defaultdict(list)
        for response in responses:
            self.audits[response.audit].append(response)

    @cached_property
    def marks(self) -> list[Marks]:
        """Text first. An audit's likelihoods count only if every prompt that was answered has some."""
        audits = self.audits.values()
        texts = [found for found in audits if any(response.text is not None for response in found)]
        likelihoods = [found for found in audits if any(r.logprobs for r in found) and not _lacking(found)]
        return [
            *(Marks(found, "text", self.parser) for found in texts),
            *(Marks(found, "likelihood", self.parser) for found in likelihoods),
        ]

    def scored_by(self, scoring: Scoring) -> list[Marks]:
        return [marks for marks in self.marks if marks.scoring == scoring]

    @cached_property
    def measured(self) -> dict[Marks, Measured]:
        return {marks: measure(marks) for marks in self.marks}

    @cached_property
    def noise(self) -> dict[Marks, Noise]:
        """For the position audit, where it is complete."""
        rotated = [marks for marks in self.marks if marks.audit == ROTATED.audit and marks.rotated]
        return {marks: noise(marks.complete) for marks in rotated if marks.complete}

    @cached_property
    def contrasts(self) -> dict[Scoring, list[Contrast]]:
        return {scoring: contrasts(self.scored_by(scoring)) for scoring in SCORINGS}

    def notes(self) -> list[str]:
        """Why a metric that one might expect is absent."""
        notes = []
        for audit, found in self.audits.items():
            lacking = _lacking(found)
            why = next((f" {response.note}" for response in lacking if response.note), "")
            if why or (lacking and any(response.logprobs for response in found)):
                notes.append(
                    f"{audit} has no likelihood metrics: {len(lacking):,} of {len(found):,} prompts came "
                    f"without likelihoods.{why}"
                )
            if not all(response.order for response in found):
                notes.append(
                    f"{audit} has no semantic consistency: its options moved, and the file does not say "
                    "how. Give the prompts with --prompts, or add an `order` column."
                )
        notes += [
            f"{marks.audit} has no label mass: its labels' probabilities add up to more than 1."
            for marks in self.scored_by("likelihood")
            if marks.mass is None
        ]
        return notes


def _lacking(responses: Sequence[Response]) -> list[Response]:
    """The prompts that were answered, but without likelihoods."""
    return [response for response in responses if not response.logprobs and not response.error]
