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
        """Text first. An audit's likelihoods count only if every prompt has some: a gap is not an error."""
        audits = self.audits.values()
        texts = [found for found in audits if any(response.text is not None for response in found)]
        likelihoods = [found for found in audits if all(response.logprobs for response in found)]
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
        return {marks: noise(marks) for marks in self.marks if marks.audit == ROTATED.audit and marks.rotated}

    @cached_property
    def contrasts(self) -> dict[Scoring, list[Contrast]]:
        return {scoring: contrasts(self.scored_by(scoring)) for scoring in SCORINGS}

    def notes(self) -> list[str]:
        """Why a metric that one might expect is absent."""
        notes = []
        for audit, found in self.audits.items():
            lacking = [response for response in found if not response.logprobs]
            why = next((f" {response.note}" for response in lacking if response.note), "")
            if why or 0 < len(lacking) < len(found):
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
            if "label_mass" not in self.measured[marks].metrics
        ]
        return notes
