"""The audit of a model that is asked now."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from harness.choice.asking import tokens_to_generate
from harness.choice.audit import Audit, AuditRecord, Source
from harness.choice.options import ChoiceOptions
from harness.choice.plan import Plan, plan_of
from harness.choice.records import Response, Transcript
from harness.choice.templates import wordings
from harness.choice.variants import SEED
from harness.core.digests import digest, list_digest
from harness.core.errors import NotApplicable
from harness.core.evaluation import Answerer
from harness.core.grouping import by_key
from harness.core.looks import Look
from harness.core.records import Row, Weights
from harness.data.messages import counted, some
from harness.data.questions.review import review
from harness.data.records import DataSet, Question
from harness.data.requests import Reply


class LiveAudit(Audit):
    """An audit that asks the model when first needed. The user's option overrides `parse_tolerance`."""

    is_recorded = False

    def __init__(
        self,
        model: str,
        data: str,
        questions: Callable[[], DataSet[Question]],
        answerer: Answerer,
        options: ChoiceOptions,
        parse_tolerance: float = 0,
    ) -> None:
        super().__init__(model, data, lambda: self._ask(frozenset()), options, parse_tolerance)
        self._questions, self._answerer = questions, answerer

    @cached_property
    def _plan(self) -> Plan:
        return plan_of(self._questions(), self.options)

    @property
    def is_sample(self) -> bool:
        return bool(self._questions().limit)

    @property
    def _prompts(self) -> Sequence[Response]:
        return self._plan.prompts

    def _at(self, look: Look) -> Audit:
        """Its prompts are those of a whole run, so the two share the store."""

        def source() -> Source:
            return self._ask(look.unasked).at(look, self.clusters())

        return Audit(self.model, self.data, source, self.options, self.parse_tolerance)

    def _ask(self, unasked: Set[str]) -> Source:
        return _ask(self._questions(), unasked, self._plan, self._answerer, self.options)


def _ask(
    questions: DataSet[Question], unasked: Set[str], whole: Plan, answerer: Answerer, options: ChoiceOptions
) -> Source:
    if not (planned := whole.without(unasked) if unasked else whole).prompts:
        raise NotApplicable(" ".join(["Every question is left out.", *_left_out_notes(planned)]))
    replies = answerer.answer(planned.requests)
    answered = [
        replace(
            prompt, text=r.text, logprobs=r.logprobs or None, note=r.note, cut_off=r.cut_off, error=r.error
        )
        for prompt, r in zip(planned.prompts, replies, strict=True)
    ]
    responses = tuple(one for one, reply in zip(answered, replies, strict=True) if not reply.unsupported)
    model: dict[str, Any] = dict(answerer.record())
    asked = {prompt.id for prompt in planned.prompts}
    tables, routine = _reviewed([one for one in questions.rows if not unasked or one.id in asked])
    tables["choice_left_out"] = _listed(planned.left_out)
    tables["choice_unanswered"] = _listed(by_key(((r.variant, r.error), r.id) for r in answered if r.error))
    if questions.limit and not unasked:  # Else the note on the stopping says it.
        routine.append(f"These are a seeded sample of {counted(questions.limit, 'question')}.")
    if options.thinking:
        routine.append("With --thinking only text is scored; the official prompt still uses likelihoods.")
    routine += _left_out_notes(planned)
    if options.temperature:
        routine.append("Sampled answers are scored by their text alone; a question's are one cluster.")
    notes = [*questions.warnings, *routine, *_unanswered_notes(answered, replies), *model.pop("notes", [])]
    asking: AuditRecord = {
        "data_checksum": questions.checksum,
        "limit": questions.limit,
        "max_tokens": tokens_to_generate(options),
        "thinking": options.thinking,
        "prompts": list_digest([(r.text, r.system, r.shots, r.chat) for r in planned.requests]),
    }
    if own_labels := sorted({prompt.option_labels for prompt in planned.prompts} - {()}):
        asking["prompts"] = digest([asking["prompts"], own_labels])
    if options.temperature:
        asking |= {"temperature": options.temperature, "samples": options.samples, "seed": options.seed}
    as_run = model.pop("as_run", {})
    shots = [(shot.context, shot.text, shot.options, shot.gold) for shot in planned.shots]
    shots_from = options.shots_from.name if options.shots_from else "the data's own examples"
    shown: AuditRecord = {
        "source": "live",
        "data_revision": questions.revision or None,
        "leaderboard_task": questions.leaderboard or None,
        "n_in_data": len(questions.rows),
        "weights": cast(Weights, model),
        "chat_template": None if options.no_chat_template else model.get("chat_template"),
        "system": options.system,
        "shots": [shot.id for shot in planned.shots],
        "shots_each": options.shots,
        "shots_checksum": digest(shots) if shots else None,
        "shots_from": shots_from if shots else None,
        "question_template": str(planned.layout),
        "wordings": wordings()["wordings"],
        "shuffle_seed": SEED,
        "routine_notes": [*questions.routine, *routine],
        "where": list(questions.where),
    }
    return Source(
        transcript=Transcript(responses=responses, asked=tuple(r.key for r in responses), notes=tuple(notes)),
        identity={**answerer.identity(), **asking},
        record=shown | asking | as_run,
        tables=tables,
        live=True,
    )


def _listed(questions: dict[tuple[str, str], list[str]]) -> list[Row]:
    """A table of question ids, given by variant and reason."""
    return [
        {"variant": variant, "reason": reason, "count": len(ids), "ids": ", ".join(ids)}
        for (variant, reason), ids in questions.items()
    ]


def _unanswered_notes(responses: Sequence[Response], replies: Sequence[Reply]) -> Iterator[str]:
    """One sentence for each cause. What follows an error's first colon is the server's, and varies."""
    pairs = zip(responses, replies, strict=True)
    causes = by_key(((reply.unsupported, r.error.partition(":")[0]), r) for r, reply in pairs if r.error)
    for (unsupported, _), found in causes.items():
        if unsupported:
            yield f"Left out {', '.join(dict.fromkeys(r.audit for r in found))}, as {found[0].error}."
        else:
            ids = list(dict.fromkeys(response.id for response in found))
            yield (
                f"Unanswered: {counted(len(found), 'prompt')} of {counted(len(ids), 'question')} "
                f"({some(ids, 20)}), as {found[0].error}. choice_unanswered lists each."
            )


def _reviewed(questions: Sequence[Question]) -> tuple[dict[str, list[Row]], list[str]]:
    found = review(questions)
    keys = [
        {"label": label, "count": count, "expected": found.expected_counts[label]}
        for label, count in found.key_counts.items()
    ]
    problems = [
        {"problem": p.kind, "ids": ", ".join(p.ids), "where": p.where, "detail": p.detail}
        for p in found.problems
    ]
    balance = ", ".join(f"{key['label']} {key['count']} ({key['expected']:.0f})" for key in keys)
    notes = [f"Keys by label, and what even keys would give: {balance}."]
    if kinds := Counter(problem.kind for problem in found.problems):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
        notes.append(f"The review of the questions found {listed}; choice_review lists the rows.")
    return {"choice_keys": keys, "choice_review": problems}, notes


def _left_out_notes(planned: Plan) -> list[str]:
    """One sentence for each set of questions and reason, however many variants leave them out."""
    variants = by_key(((reason, tuple(ids)), name) for (name, reason), ids in planned.left_out.items())
    return [
        f"Left out of {', '.join(names)}: {counted(len(ids), 'question')} where {reason} ({some(ids)})."
        for (reason, ids), names in variants.items()
    ]
