"""Which prompts two models both answered, and what sets their two runs apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.choice.audit import Audit
from harness.choice.options import ChoiceOptions
from harness.choice.records import SCORINGS, Key, Response, Scoring
from harness.data.messages import counted, quoted, some
from harness.errors import InputError

_CONTENT = {"question": "question", "options": "options", "order": "option order", "cluster": "cluster"}


class Pairing:
    def __init__(self, base: Audit, new: Audit, options: ChoiceOptions) -> None:
        self._sides = {"the baseline": _by_key(base, options), "the new model": _by_key(new, options)}
        ours, theirs = self._sides.values()
        self.pairs = [(response, theirs[key]) for key, response in ours.items() if key in theirs]
        _require_same_questions(self.pairs)
        self.pairs = [(_completed(old, fresh), fresh) for old, fresh in self.pairs]
        self._scorings = [scoring for scoring in SCORINGS if scoring != "text" or not options.likelihood_only]
        self._scored = {
            side: {(marks.scoring, marks.audit) for marks in audit.analysis.marks}
            for side, audit in zip(self._sides, (base, new), strict=True)
        }

    def scored(self) -> dict[Scoring, list[tuple[Response, Response]]]:
        """The pairs that can be marked each way on both sides."""
        both = set.intersection(*self._scored.values())
        found = {s: [pair for pair in self.pairs if (s, pair[0].audit) in both] for s in self._scorings}
        return {scoring: pairs for scoring, pairs in found.items() if pairs}

    def unanswered(self) -> list[str]:
        """Questions that the new model skipped, in variants that it did answer."""
        base, new = self._sides.values()
        variants = {(audit, variant) for audit, _, variant in new}
        return _ids([key for key in base if key not in new and (key[0], key[2]) in variants])

    def mismatches(self) -> Iterator[str]:
        shared = {old.key for old, _ in self.pairs}
        both = set.intersection(*self._scored.values())
        for side, responses in self._sides.items():
            if alone := [key for key in responses if key not in shared]:
                variants = some(dict.fromkeys(variant or audit for audit, _, variant in alone))
                yield (
                    f"The question sets differ: only {side} answered {counted(len(alone), 'prompt')} "
                    f"({variants}) of {counted(len(_ids(alone)), 'question')} ({some(_ids(alone))}). "
                    "They are left out."
                )
            for scoring in self._scorings:
                audits = {audit for own, audit in self._scored[side] - both if own == scoring}
                if audits := audits & {key[0] for key in shared}:
                    yield f"Only {side} has {scoring} scores in {some(sorted(audits))}. They are left out."
        if reworded := [(a, b) for a, b in self.pairs if a.prompt and b.prompt and a.prompt != b.prompt]:
            old, new = reworded[0]
            start = len(_common_lines(old.prompt, new.prompt))
            yield (
                f"The prompt templates differ in {counted(len(reworded), 'prompt')}: {old} has "
                f"{quoted(old.prompt[start:])} for the baseline and {quoted(new.prompt[start:])} for the "
                "new model."
            )


def _by_key(audit: Audit, options: ChoiceOptions) -> dict[Key, Response]:
    return {r.key: r for r in audit.responses if not options.audit or r.audit in options.audit}


def _ids(keys: Sequence[Key]) -> list[str]:
    return list(dict.fromkeys(id for _, id, _ in keys))


def _common_lines(one: str, other: str) -> str:
    shared = next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))
    return one[: one.rfind("\n", 0, min(shared, len(other))) + 1]


def _require_same_questions(pairs: Sequence[tuple[Response, Response]]) -> None:
    """Ids that only number the rows would pair unrelated questions, so none of the pairs can be trusted."""
    if faults := [f"{old} differs in its {what}" for old, new in pairs if (what := _conflict(old, new))]:
        raise InputError(
            f"The question sets differ under the same ids: {some(faults, 3)}. Run both models on one "
            "questions file, or remove those rows from both."
        )


def _conflict(old: Response, new: Response) -> str:
    if old.gold != new.gold:
        return "correct answer"
    stated = ((what, getattr(old, field), getattr(new, field)) for field, what in _CONTENT.items())
    return next((what for what, one, other in stated if one and other and one != other), "")


def _completed(old: Response, new: Response) -> Response:
    """The baseline's response, with what only the other file says about the question."""
    if (old.cluster, old.question, old.extra) == (new.cluster, new.question, new.extra):
        return old
    extra = {**new.extra, **{name: value for name, value in old.extra.items() if value}}
    return replace(
        old, cluster=old.cluster or new.cluster, question=old.question or new.question, extra=extra
    )
