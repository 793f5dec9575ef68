"""Two models' answers to the same prompts, as differences in accuracy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from harness.choice.answers import Answers
from harness.choice.audit import Audit
from harness.choice.cloze import NORMALIZED
from harness.choice.comparison.gains import as_asked, explain, real_gain
from harness.choice.comparison.pairing import Pairing
from harness.choice.labels import LATIN
from harness.choice.options import ChoiceOptions
from harness.choice.records import Scoring, slice_columns
from harness.choice.tool_scores import beside_ours, tool_scores
from harness.choice.variants import CLOZE, ROTATED
from harness.compare import conditions
from harness.compare.differences import Compared, Difference, Outcomes, corrected
from harness.compare.records import Fault
from harness.core.errors import InputError
from harness.core.grouping import by_key
from harness.core.records import Row
from harness.stats.estimates import Finding

AS_ASKED, BOTH_READABLE = "as asked", "readable for both"


@dataclass(frozen=True, slots=True)
class _Sides:
    """The two models' answers under one scoring."""

    base: Answers
    new: Answers

    @property
    def outcomes(self) -> Outcomes:
        base = self.base
        share = min(base.error_share, self.new.error_share)
        return Outcomes(
            base=base.correct, new=self.new.correct, item=base.item, cluster=base.cluster, error_share=share
        )

    def difference(self, name: str, rows: NDArray[np.bool_]) -> Difference:
        return self.outcomes[rows].difference({"scoring": self.base.scoring, "audit": name})


def compare_questions(base: Audit, new: Audit, options: ChoiceOptions) -> Compared:
    """The comparison. A headline pools every prompt that shows its question; unparsed is wrong."""
    pairing, parser, by = Pairing(base, new, options), new.parser, options.by
    sides: dict[Scoring, _Sides] = {
        scoring: _Sides(*(Answers(side, scoring, parser) for side in zip(*scored.pairs, strict=True)))
        for scoring, scored in pairing.scored.items()
        if scored.pairs
    }
    if not sides:
        reasons = ["no question is scored for both.", *pairing.mismatches(), *pairing.notes]
        raise InputError(f"There is nothing to compare: {' '.join(reasons)}")
    headlines = corrected([_headline(one) for one in sides.values()])
    tables: dict[str, list[Row]] = {"compare_slices": [], "compare_gain": [], "compare_flips": []}
    causes: dict[str, str] = {}
    gains: dict[str, Finding] = {}
    for (scoring, one), headline in zip(sides.items(), headlines, strict=True):
        name: Row = {"scoring": scoring}
        for column in slice_columns(by, one.base.responses):
            values = [response.column(column) for response in one.base.responses]
            tables["compare_slices"] += one.outcomes.slices(name, column, values)
        causes[scoring], parts = explain(one.base, one.new, one.outcomes, headline)
        gains[scoring] = real_gain(headline.estimate, causes[scoring], options.margin)
        tables["compare_gain"] += [name | part for part in parts]
        tables["compare_flips"] += one.outcomes.flips(name, partial(_flip, one.base, one.new))
    return Compared(
        headlines=headlines,
        details=[difference for one in sides.values() for difference in _details(one)],
        tables=tables,
        causes=causes,
        gains=gains,
        scorings=list(pairing.scored),
        unreadable=[fault for s, one in sides.items() for fault in _unreadable(one, pairing.workaround(s))],
        faults=[*pairing.unanswered()],
        unfit=[*pairing.incomplete()],
        mismatches=[*pairing.mismatches()],
        notes=[
            f"Both are read with the parser {parser}. An unparsed answer counts as wrong.",
            *pairing.notes,
            *_tool_scores(base, new),
            *_unparsed(sides.get("text")),
            *conditions.unknown(base.record(), new.record()),
        ],
        identical=pairing.identical(),
        copied=pairing.copied(),
    )


def _tool_scores(base: Audit, new: Audit) -> Iterator[str]:
    for side, audit in (("the baseline", base), ("the new model", new)):
        if any(response.tool_readings for response in audit.responses):
            rows = (row for answers in audit.analysis.answers for row in tool_scores(answers))
            yield from (f"For {side}, {beside_ours(row)}" for row in rows)


def _unparsed(sides: _Sides | None) -> Iterator[str]:
    if sides and not (sides.base.parsed & sides.new.parsed).all():
        base, new = (np.sum(~side.parsed) for side in (sides.base, sides.new))
        yield f"Unparsed texts, of {len(sides.base.parsed):,}: baseline {base:,}, new model {new:,}."


def _headline(sides: _Sides) -> Difference:
    first, *others = dict.fromkeys(response.audit for response in sides.base.responses)
    return sides.difference("all" if others else first, sides.base.every)


def _details(sides: _Sides) -> Iterator[Difference]:
    """Every part of the pool in which a drop could hide: no set of prompts twice."""
    responses = sides.base.responses
    asked = by_key(((response.audit, response.variant), row) for row, response in enumerate(responses))
    audits = by_key((audit, rows) for (audit, _), rows in asked.items())
    # One rotation alone would only show a change of favourite label.
    variants = {f"{audit}/{name}": [rows] for (audit, name), rows in asked.items() if audit != ROTATED.audit}
    parts = {AS_ASKED: as_asked(responses)}
    for name, members in (audits | variants).items():
        parts[name] = np.bincount(np.concatenate(members), minlength=len(responses)) > 0
    # Answers that became readable must not make up for answers that became wrong.
    parts[BOTH_READABLE] = sides.base.parsed & sides.new.parsed
    seen = {sides.base.every.tobytes()}
    for name, rows in parts.items():
        if rows.any() and (rows.tobytes() not in seen or (name in audits and not rows.all())):
            seen.add(rows.tobytes())
            must_pass = name == AS_ASKED or (name == BOTH_READABLE and not sides.base.parsed.all())
            yield replace(sides.difference(name, rows), must_pass=must_pass)
    if CLOZE.audit in audits:  # The score that is usually quoted must not drop unseen.
        rows = parts[CLOZE.audit]
        cloze = _Sides(sides.base.where(rows).normalized, sides.new.where(rows).normalized)
        yield replace(cloze.difference(NORMALIZED, cloze.base.every), must_pass=bool(rows.all()))


def _unreadable(sides: _Sides, workaround: str) -> Iterator[Fault]:
    """A fault for each model that says little readable: two such are not thereby equally good."""
    written, scoring = as_asked(sides.base.responses), sides.base.scoring
    for side, answers in {"the baseline": sides.base, "the new model": sides.new}.items():
        if why := answers.why_no_evidence or answers.where(written).why_no_evidence:
            yield Fault(why=f"For {side}: {why}{workaround}", scoring=scoring, drop_stands=scoring == "text")


def _flip(base: Answers, new: Answers, row: int) -> Row:
    response = base.responses[row]
    return {
        "id": response.id,
        "text": response.question,
        "under": response.variant,
        "answer": LATIN[response.gold],
        "base_answer": _answer(base.readings[row]),
        "new_answer": _answer(new.readings[row]),
    }


def _answer(reading: int | str) -> str:
    return f"unparsed: {reading}" if isinstance(reading, str) else LATIN[reading]
