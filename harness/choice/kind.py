"""The multiple-choice audit as a kind of evaluation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from harness.choice.options import ChoiceOptions, ScoreOptions
from harness.core.checks import Check
from harness.core.claims import Pair
from harness.core.errors import InputError, NotApplicable
from harness.core.kinds import Kind
from harness.data.requests import Request
from harness.data.sources import QUESTIONS, RESPONSES

if TYPE_CHECKING:
    from harness.choice.audit import Audit
    from harness.compare.differences import Compared
    from harness.compare.ranking.scores import ItemScores
    from harness.report.presentation import Presentation
    from harness.report.rankings import ExtraTable
    from harness.runtime.settings import Settings
    from harness.runtime.suite import Suite

_PROBLEMS_SHOWN = 5
_own = partial(cast, ChoiceOptions)


class ChoiceKind(Kind["Audit"]):
    name, fixture, items, needs = "choice", "audit", "questions", "answers"
    readers, starter_data = (QUESTIONS, RESPONSES), ("starter-questions",)
    options = ChoiceOptions
    file_options = (*ScoreOptions.model_fields.keys() - {"limit"}, "audit", "likelihood_only", "text_only")
    factors = ("wording", "scoring", "option order")
    model_free = ("choice_keys", "choice_review", "choice_left_out")

    def evaluation(self, suite: "Suite", pair: Pair) -> "Audit":
        from harness.choice.live import LiveAudit
        from harness.choice.recorded.audits import recorded_audit

        model, data, options = pair.model, pair.data, _own(suite.settings)
        if suite.readers[data] is RESPONSES:
            return recorded_audit(model, suite.data[data], options)
        tolerance = suite.models[model].parse_tolerance
        return LiveAudit(model, data, partial(suite.load, data), suite.answerer(model), options, tolerance)

    def checks(self) -> Sequence[Check]:
        from harness.choice.checks import CHECKS

        return CHECKS

    def compare(self, base: "Audit", new: "Audit", settings: "Settings") -> "Compared":
        from harness.choice.comparison.questions import compare_questions

        return compare_questions(base, new, _own(settings))

    def item_scores(self, evaluation: "Audit") -> "ItemScores":
        from harness.choice.comparison.item_scores import question_scores

        return question_scores(evaluation)

    def across_models(self, ranked: Mapping[str, "ItemScores"]) -> Iterable["ExtraTable"]:
        from harness.choice.comparison.keys import keys_to_check

        return keys_to_check(ranked)

    def presentation(self) -> "Presentation":
        from harness.choice.report import PRESENTATION

        return PRESENTATION

    def work(self, suite: "Suite", data: str) -> list[Request] | None:
        from harness.choice.plan import plan_of
        from harness.choice.records import slice_columns

        options = _own(suite.settings)
        if suite.readers[data] is RESPONSES:
            try:
                for name in self.recordings(suite, data) if options.by or options.audit else ():
                    slice_columns(options.by, self.evaluation(suite, Pair(name, data, self.name)).responses)
            except NotApplicable as reason:
                raise InputError(f"There is nothing to measure in {data}: {reason}.") from None
            return None
        if not (planned := plan_of(suite.load(data), options)).requests:
            reasons = "; ".join(dict.fromkeys(f"{name}, where {why}" for name, why in planned.left_out))
            raise InputError(f"There is nothing to ask in {data}: every question is left out of {reasons}.")
        return list(planned.requests)

    def review(self, suite: "Suite", data: str) -> Iterator[str]:
        from harness.data.questions.review import review

        if suite.readers[data] is RESPONSES:
            return
        questions = suite.load(data)
        found = review(questions.rows)
        keys = ", ".join(f"{label} {count:,}" for label, count in found.key_counts.items())
        yield f"{data}: {len(questions.rows):,} questions; keys {keys}; {len(found.problems):,} to look at"
        yield from (f"  {problem}" for problem in (*questions.warnings, *found.problems[:_PROBLEMS_SHOWN]))
        if len(found.problems) > _PROBLEMS_SHOWN:
            yield f"  `miqyas data check` and choice_review.csv list all {len(found.problems):,}."

    def recordings(self, suite: "Suite", data: str) -> Iterable[str]:
        from harness.choice.recorded.audits import recording_names

        return recording_names(suite.data[data], _own(suite.settings))

    def from_file(self, path: Path, settings: "Settings") -> Sequence["Audit"]:
        from harness.choice.recorded.audits import audits_in_file

        return audits_in_file(path, _own(settings))
