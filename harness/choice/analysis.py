"""From responses to estimates, each computed once and only when asked for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import product

from harness.choice.answers import Answers
from harness.choice.calibration import Calibration
from harness.choice.contrasts import CONTROL, Contrast, contrasts
from harness.choice.findings import FINDINGS, variant_finding
from harness.choice.metrics import measure
from harness.choice.noise import Noise, noise
from harness.choice.options import ParserName
from harness.choice.parallel import Parallel, parallels
from harness.choice.records import SCORINGS, Response, Scoring
from harness.choice.variants import CLOZE, ROTATED
from harness.choice.verdicts import Decision, attempt, explained
from harness.core.errors import NotApplicable
from harness.core.grouping import by_key
from harness.data.cells import column_name
from harness.data.messages import counted


class Analysis:
    def __init__(
        self, responses: Sequence[Response], parser: ParserName, margin: float, by: Sequence[str] = ()
    ) -> None:
        self.responses, self.parser, self.margin, self._by = responses, parser, margin, by
        self.measure = cache(measure)
        self.audits = by_key((response.audit, response) for response in responses)

    @cached_property
    def answers(self) -> list[Answers]:
        """The answers of each audit, text first. Likelihoods count only if no answered prompt lacks them."""
        audits = self.audits.values()
        texts = [found for found in audits if any(response.text is not None for response in found)]
        likelihoods = [found for found in audits if any(r.logprobs for r in found) and not _lacking(found)]
        return [
            *(Answers(found, "text", self.parser) for found in texts),
            *(Answers(found, "likelihood", self.parser) for found in likelihoods),
        ]

    def scored_by(self, scoring: Scoring) -> list[Answers]:
        return [answers for answers in self.answers if answers.scoring == scoring]

    @property
    def unusable(self) -> list[Answers]:
        """The likelihood scores that say nothing about the model, and so are invalid."""
        return [answers for answers in self.scored_by("likelihood") if answers.why_no_evidence]

    @cached_property
    def noise(self) -> dict[Answers, Noise]:
        """The null distributions of the position audit, under each scoring where it is complete."""
        rotated = [answers for answers in self.answers if answers.audit == ROTATED.audit and answers.rotated]
        return {answers: noise(answers.complete) for answers in rotated if answers.complete}

    @cached_property
    def contrasts(self) -> dict[Scoring, list[Contrast]]:
        return {scoring: contrasts(self.scored_by(scoring)) for scoring in SCORINGS}

    @cached_property
    def calibration(self) -> Calibration:
        """Raises NotApplicable without readable label likelihoods."""
        return Calibration(self.scored_by("likelihood"))

    @cached_property
    def parallels(self) -> dict[Scoring, tuple[Answers, list[Parallel]]]:
        """The values of --by columns, compared in one audit: rotations if any, where no label gains."""
        found = {}
        columns = [column_name(name) for name in self._by]
        for scoring in SCORINGS if columns else ():
            audits = sorted(
                self.scored_by(scoring),
                key=lambda one: (bool(one.why_no_evidence), one.audit != ROTATED.audit),
            )
            if own := next(((one, pairs) for one in audits if (pairs := parallels(one, columns))), None):
                found[scoring] = own
        return found

    @cached_property
    def variant_findings(self) -> dict[Contrast, Decision]:
        """Whether each variant, but the control, leaves the model's accuracy as it is."""
        found = [c for own in self.contrasts.values() for c in own if c.factor != CONTROL]
        return {contrast: attempt(partial(variant_finding, contrast, self)) for contrast in found}

    @cached_property
    def findings(self) -> dict[Scoring, dict[str, Decision]]:
        """The findings whose prompts were put. `agreement` needs both scorings, and stands under text."""
        found: dict[Scoring, dict[str, Decision]] = {scoring: {} for scoring in SCORINGS}
        for scoring, (name, decide) in product(SCORINGS, FINDINGS.items()):
            if (name, scoring) != ("agreement", "likelihood"):
                with suppress(NotApplicable):
                    found[scoring][name] = attempt(partial(decide, self, scoring))
        return found

    def notes(self) -> list[str]:
        """What weakens the evidence, and why a verdict or a metric that one might expect is absent."""
        return list(self._notes)

    @cached_property
    def _notes(self) -> tuple[str, ...]:
        return *self._on_evidence(), *self._on_metrics()

    def _on_evidence(self) -> Iterator[str]:
        if cut_off := sum(answers.readings.count("cut off") for answers in self.scored_by("text")):
            yield (
                f"Cut off at the token limit, and so unparsed: {counted(cut_off, 'answer')}. "
                "Raise --max-tokens."
            )
        if refused := [response for response in self.responses if response.error]:
            yield (
                f"Unanswered prompts ({len(refused):,}) count as unparsed. Findings leave them out, and "
                "have no verdict where they could change it."
            )
        if merged := {r.stated_unit for r in self.responses if r.duplicates not in ("", r.stated_unit)}:
            yield f"Repeats of another question, and so counted in its cluster: {len(merged):,}."
        for scoring, findings in self.findings.items():
            if empty := [answers for answers in self.scored_by(scoring) if answers.why_no_evidence]:
                yield (
                    f"The {scoring} scores of {', '.join(answers.audit for answers in empty)} do not show "
                    f"what the model knows. In {empty[0].audit}, {empty[0].why_no_evidence}"
                )
            yield from explained(findings, scoring)

    def _on_metrics(self) -> Iterator[str]:
        for audit, found in self.audits.items():
            lacking = _lacking(found)
            why = next((f" {response.note}" for response in lacking if response.note), "")
            if why or (lacking and any(response.logprobs for response in found)):
                yield (
                    f"{audit} has no likelihood metrics: {len(lacking):,} of {len(found):,} prompts came "
                    f"without likelihoods.{why}"
                )
            if not all(response.order for response in found):
                yield (
                    f"{audit} has no semantic consistency: its options moved, and the file does not say "
                    "how. Give the prompts with --prompts, or add an `order` column."
                )
        if CLOZE.audit in self.audits and not any("cloze" in found for found in self.findings.values()):
            yield "To see whether the score depends on letters against cloze, add --audit=as-asked."
        yield from dict.fromkeys(
            f"In {answers.audit}, {rare}: position_gap, label_bias and their findings compare the other "
            "labels, while position_range and choice_positions cover all."
            for answers in self.answers
            if answers.complete and (rare := answers.complete.set_aside)
        )
        yield from [
            f"{answers.audit} has no label mass: its scores are not the labels' own probabilities."
            for answers in self.scored_by("likelihood")
            if answers.mass is None and answers.audit != CLOZE.audit
        ]


def _lacking(responses: Sequence[Response]) -> list[Response]:
    """The prompts that were answered, but without likelihoods."""
    return [response for response in responses if not response.logprobs and not response.error]
