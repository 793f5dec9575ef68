"""Two models' responses to the same prompts, and what either of them lacks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from os.path import commonprefix

from harness.choice import checks
from harness.choice.answers import Answers
from harness.choice.audit import Audit
from harness.choice.options import ChoiceOptions, ParserName
from harness.choice.parser import read_response
from harness.choice.recorded.audits import UNNAMED_DATA
from harness.choice.records import SCORINGS, Key, Response, Scoring, with_duplicates_merged
from harness.choice.variants import OPTIONS_ONLY
from harness.compare.records import Fault
from harness.core.errors import InputError, NotApplicable
from harness.core.grouping import by_key
from harness.data.messages import counted, quoted, some

Pairs = list[tuple[Response, Response]]
_CONTENT = {"question": "question", "options": "options", "order": "option order", "cluster": "cluster"}
_LABELS_WRITTEN = 100
"""More distinct answers than there are ways to write a label."""
_MOST_REVISED = 0.01
_OF_THE_PROMPT = (*_CONTENT, "strict")
_as_shown = attrgetter(*_OF_THE_PROMPT, "gold", "n_options", "extra")


@dataclass(frozen=True, slots=True, kw_only=True)
class Scored:
    """The prompts that the baseline answered under one scoring."""

    pairs: Pairs
    """In the audits where the new model has such answers too."""
    missing: list[Response]
    """The new model's responses among them that lack an answer, and so count as wrong."""
    absent_audits: list[str]
    """Where the new model has none at all."""


class Pairing:
    """Two audits' responses, paired by prompt. Raises InputError if one id names different questions."""

    def __init__(self, base: Audit, new: Audit, options: ChoiceOptions) -> None:
        self._baseline, self._model, self._options = base, new, options
        self._base, self._new = _by_prompt(base, options), _by_prompt(new, options)
        if options.limit and new.record().get("source") == "live":  # The sample that the user asked for.
            ids = {response.id for response in new.responses}
            self._base = {key: response for key, response in self._base.items() if response.id in ids}
        both = [(old, ours) for key, old in self._base.items() if (ours := self._new.get(key))]
        self._unpaired = {
            side: [r for key, r in own.items() if key not in other] if len(own) > len(both) else []
            for side, own, other in (
                ("baseline", self._base, self._new),
                ("new model", self._new, self._base),
            )
        }
        self._given, self.pairs, self._reordered, self._revised = both, both, [], list[Response]()
        if len(both) < len(base.responses) or any(_as_shown(old) != _as_shown(ours) for old, ours in both):
            self._reordered = [old for old, ours in both if _is_reordered(old, ours)]
            both = [(old, _in_order_of(old, ours, new.parser)) for old, ours in both]
            self._given, self._revised = _same_questions(both)
            self.pairs = _reconciled(self._given)
        left_out = {"text": options.likelihood_only, "likelihood": options.text_only}
        self._scorings = [scoring for scoring in SCORINGS if not left_out[scoring]]
        self.notes: list[str] = []
        self.scored = {scoring: own for scoring in self._scorings if (own := self._scored(scoring))}

    def _scored(self, scoring: Scoring) -> Scored | None:
        """The pairs that a scoring compares. The baseline decides, so the new model is let off nothing."""
        audits = by_key(
            (old.audit, (old, self._vetted(old, new) if scoring == "likelihood" else new))
            for old, new in self.pairs
            if _has_answer(old, scoring) and not _is_control(old)
        )
        for name in list(audits) if scoring == "likelihood" else []:
            if why := Answers([old for old, _ in audits[name]], scoring, self._model.parser).why_no_evidence:
                self.notes.append(f"The baseline's likelihoods in {name} are not compared. {why}")
                del audits[name]
        if not audits:
            return None
        absent = [
            name for name, own in audits.items() if not any(_has_answer(new, scoring) for _, new in own)
        ]
        pairs = [pair for name, own in audits.items() if name not in absent for pair in own]
        missing = [new for _, new in pairs if not _has_answer(new, scoring)]
        return Scored(pairs=pairs, missing=missing, absent_audits=absent)

    def _vetted(self, old: Response, new: Response) -> Response:
        """The new response, without likelihoods if a label that only the baseline scores could be its answer.

        A server lists its likeliest tokens, so there an unknown label is not.
        """
        if None not in (new.logprobs or ()) or self._model.weights.get("backend") == "server":
            return new
        both = list(zip(old.logprobs or (), new.logprobs or (), strict=False))
        known = [math.exp(min(ours, 1)) for _, ours in both if ours is not None]
        lost = any(ours is None and theirs is not None for theirs, ours in both)
        settled = 0 <= round(1 - sum(known), 2) < max(known, default=0)
        return replace(new, logprobs=None) if lost and not settled else new

    def unanswered(self) -> Iterator[Fault]:
        """The new model's answers that count as wrong for being absent or unreadable, past the tolerance."""
        parser, tolerance = self._model.parser, self._model.parse_tolerance
        for scoring, scored in self.scored.items():
            if len(scored.missing) > tolerance * len(scored.pairs):
                yield Fault(
                    why=f"The new model has no {scoring} answer, or no complete one, to "
                    f"{_prompts(scored.missing)}. They count as wrong. Answer them, or accept a share of "
                    "them with --parse-tolerance.",
                    scoring=scoring,
                    drop_stands=True,
                )
        if "text" in self.scored and any(old.strict > new.strict for old, new in self._given):
            with suppress(NotApplicable):
                for why in checks.unreadable([new for _, new in self.pairs], parser, tolerance):
                    yield Fault(why=f"For the new model, {why}", scoring="text", drop_stands=True)

    def incomplete(self) -> Iterator[Fault]:
        """What either model lacks, and prompts that are not the same."""
        for scoring, scored in self.scored.items():
            if scored.absent_audits:
                yield Fault(
                    why=f"Only the baseline has {scoring} answers in {some(scored.absent_audits)}, which "
                    f"could hide a drop. Measure them.{self.workaround(scoring)}",
                    scoring=scoring,
                    drop_stands=True,
                )
        if skipped := [response for response in self._unpaired["baseline"] if not _is_control(response)]:
            yield Fault(
                why=f"The new model lacks {_prompts(skipped)}, which could hide a drop. Answer them, remove "
                "them from both, or name the audits to compare with --audit."
            )
        yield from self._gaps_in_baseline()
        if self._reordered:
            yield Fault(why="The options' order differs, which could hide a drop. Shuffle with one seed.")
        if revised := self._revisions():
            yield Fault(why=f"{revised} That could hide a drop. Run both models on one version.")
        if reworded := self._reworded():
            yield Fault(why=f"{reworded} Run both models on the same prompts.")
        shown = all(old.question and new.question for old, new in self._given if not _is_control(old))
        if not shown and (other_data := self._other_data()):
            yield Fault(why=f"{other_data} The files do not show that the questions are the same.")
        if unshown := [old for old, new in self.pairs if old.prompt and not new.prompt]:
            yield Fault(
                why=f"Only the baseline's file has the text of {_prompts(unshown)}, so the new model may "
                "have been asked otherwise. Give `prompt` in both files."
            )

    def _gaps_in_baseline(self) -> Iterator[Fault]:
        recorded = (self._baseline.whole or self._baseline).record()
        if self._options.limit or recorded.get("limit"):  # A seeded sample lacks nothing.
            expected = [r for key, r in self._new.items() if key in self._base]
        else:
            variants = {(audit, variant) for audit, _, variant in self._base}
            expected = [r for (audit, _, variant), r in self._new.items() if (audit, variant) in variants]
        expected = [response for response in expected if not _is_control(response)]
        for scoring, scored in self.scored.items():
            # In a file, an empty response may be the trace of an outage.
            stands = scoring != "text" or recorded.get("source") == "live"
            audits = {old.audit for old, _ in scored.pairs}
            answered = [old for old, _ in scored.pairs if stands or (old.text or "").strip()]
            asked = [response for response in expected if response.audit in audits]
            if len(asked) - len(answered) > max(self._options.margin, self._model.parse_tolerance) * len(
                asked
            ):
                keys = {old.key for old in answered}
                lacking = [response for response in asked if response.key not in keys]
                yield Fault(
                    why=f"The baseline has no {scoring} answer to {_prompts(lacking)}, which could hide a "
                    "drop. Answer them, remove them from both, or accept a share with --parse-tolerance.",
                    scoring=scoring,
                    drop_stands=True,
                )

    def mismatches(self) -> Iterator[str]:
        for side, alone in self._unpaired.items():
            if alone:
                yield f"The question sets differ: only the {side} has {_prompts(alone)}. They are left out."
        for scoring, scored in self.scored.items():
            if scored.absent_audits:
                audits = some(scored.absent_audits)
                yield f"Only the baseline has {scoring} answers in {audits}. They are left out."
        for scoring in self._scorings:
            unanswered = (new for old, new in self.pairs if not _has_answer(old, scoring))
            if only := [new for new in unanswered if _has_answer(new, scoring)]:
                yield f"Only the new model has {scoring} answers to {_prompts(only)}. They are left out."
        yield from filter(None, [self._revisions(), self._reworded(), self._other_data()])
        if self._reordered:
            yield (
                f"The options are in another order for the new model in {_prompts(self._reordered)}. Its "
                "answers are given the baseline's labels."
            )

    def _revisions(self) -> str:
        if not self._revised:
            return ""
        return f"The files have different versions of {_prompts(self._revised)}. They are left out."

    def workaround(self, scoring: Scoring) -> str:
        """A sentence on comparing without this scoring, where that leaves another."""
        flag = "--likelihood-only" if scoring == "text" else "--text-only"
        return f" {flag} compares without them." * (len(self.scored) > 1)

    def copied(self) -> bool:
        """Whether both sides are equal in what two models never repeat: free text, or likelihoods."""
        most = max(_LABELS_WRITTEN, len(self.pairs) / 10)
        return self.identical() and len({(new.text, new.logprobs) for _, new in self.pairs}) > most

    def identical(self) -> bool:
        return all((old.text, old.logprobs) == (new.text, new.logprobs) for old, new in self.pairs)

    def _other_data(self) -> str:
        base, new = self._baseline.stated_data, self._model.stated_data
        differs = len({base, new} - {UNNAMED_DATA}) > 1
        return f"The data is {base} for the baseline, {new} for the new model." * differs

    def _reworded(self) -> str:
        if not (found := [(a, b) for a, b in self.pairs if a.prompt and b.prompt and a.prompt != b.prompt]):
            return ""
        old, new = found[0]
        start = commonprefix([old.prompt, new.prompt]).rfind("\n") + 1  # noqa: RUF071 (not paths)
        return (
            f"The prompt templates differ in {counted(len(found), 'prompt')}: {old} has "
            f"{quoted(old.prompt[start:])} for the baseline and {quoted(new.prompt[start:])} for the "
            "new model."
        )


def _by_prompt(audit: Audit, options: ChoiceOptions) -> dict[Key, Response]:
    return {r.key: r for r in audit.responses if not options.audit or r.audit in options.audit}


def _has_answer(response: Response, scoring: Scoring) -> bool:
    if scoring == "text":
        return response.text is not None
    logprobs = response.logprobs or ()
    return bool(logprobs) and (logprobs[0] is not None or logprobs.count(None) < len(logprobs))


def _is_control(response: Response) -> bool:
    """Whether the prompt hides its question. Guessing from options is no ability to keep."""
    return response.variant == OPTIONS_ONLY.name


def _prompts(responses: Sequence[Response]) -> str:
    ids = dict.fromkeys(response.id for response in responses)
    variants = some(dict.fromkeys(response.variant or response.audit for response in responses))
    return (
        f"{counted(len(responses), 'prompt')} ({variants}) of {counted(len(ids), 'question')} ({some(ids)})"
    )


def _is_reordered(old: Response, new: Response) -> bool:
    """Whether a tool shuffled one question's options anew, and logged each order as the original."""
    if old.options == new.options or old.order != new.order or new.option_labels:
        return False
    return len(set(old.options)) == old.n_options and sorted(old.options) == sorted(new.options)


def _in_order_of(old: Response, new: Response, parser: ParserName) -> Response:
    if not _is_reordered(old, new):
        return new
    place = [old.options.index(option) for option in new.options]
    read = read_response(new, parser)
    return replace(
        new,
        options=old.options,
        gold=place[new.gold],
        reading=place[read] if isinstance(read, int) else read,
        logprobs=new.logprobs and tuple(new.logprobs[place.index(label)] for label in range(len(place))),
    )


def _same_questions(pairs: Pairs) -> tuple[Pairs, list[Response]]:
    """The pairs that put one question, and the few prompts that a benchmark's revision changed.

    Unless the files' text shows the rest to be the same, a conflict suggests ids that only number the rows.
    """
    conflicts = {old.key: what for old, new in pairs if (what := _conflict(old, new))}
    revised = [old for old, _ in pairs if old.key in conflicts]
    shown = all(old.question and new.question for old, new in pairs)
    if len(revised) > shown * _MOST_REVISED * len(pairs):
        faults = [f"{old} differs in its {conflicts[old.key]}" for old in revised]
        raise InputError(
            f"The question sets differ under the same ids: {some(faults, 3)}. Run both models on one "
            "questions file, or remove those rows from both."
        )
    return [pair for pair in pairs if pair[0].key not in conflicts], revised


def _reconciled(pairs: Pairs) -> Pairs:
    """The pairs, each side completed from the other."""
    olds = with_duplicates_merged([_completed(old, new) for old, new in pairs])
    return [(old, _completed(new, old)) for old, (_, new) in zip(olds, pairs, strict=True)]


def _conflict(old: Response, new: Response) -> str:
    if old.gold != new.gold:
        return "correct answer"
    if old.logprobs and new.logprobs and len(old.logprobs) != len(new.logprobs):
        return "number of options"
    stated = ((what, getattr(old, field), getattr(new, field)) for field, what in _CONTENT.items())
    return next((what for what, one, other in stated if one and other and one != other), "")


def _completed(own: Response, other: Response) -> Response:
    """A response, with what only the other file says about its prompt. Both are then read alike."""
    lacking = {
        name: value for name in _OF_THE_PROMPT if not getattr(own, name) and (value := getattr(other, name))
    }
    if other.n_options > own.n_options and not own.logprobs:
        lacking["n_options"] = other.n_options
    if own.extra != other.extra:
        lacking["extra"] = {**other.extra, **{name: value for name, value in own.extra.items() if value}}
    return replace(own, **lacking) if lacking else own
