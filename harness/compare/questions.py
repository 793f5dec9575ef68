"""Two models' answers to the same prompts."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from harness.choice.contrasts import CONTROL
from harness.choice.labels import LATIN
from harness.choice.marks import Marks
from harness.choice.options import ParserName
from harness.choice.records import slice_columns
from harness.choice.variants import variant_named
from harness.compare.differences import Compared, Difference, Outcomes, Row
from harness.compare.gains import explain
from harness.compare.pairing import Pairing
from harness.errors import InputError


def compare_questions(pairing: Pairing, parser: ParserName, by: Sequence[str]) -> Compared:
    """A scoring's headline pools every prompt that shows its question. An unparsed answer is wrong."""
    headlines: list[Difference] = []
    details: list[Difference] = []
    tables: dict[str, list[Row]] = {"compare_slices": [], "compare_gain": [], "compare_flips": []}
    causes: dict[str, str] = {}
    for scoring, pairs in pairing.scored().items():
        if not (shown := [pair for pair in pairs if variant_named(pair[0].variant).factor != CONTROL]):
            continue
        base, new = (Marks(side, scoring, parser) for side in zip(*shown, strict=True))
        outcomes = Outcomes(base=base.correct, new=new.correct, item=base.question, cluster=base.cluster)
        audit = np.array([response.audit for response in base.responses])
        audits = list(dict.fromkeys(audit.tolist()))
        name: Row = {"scoring": scoring}
        headlines.append(outcomes.difference(name | {"audit": "all" if audits[1:] else audits[0]}))
        details += [outcomes[audit == one].difference(name | {"audit": one}) for one in audits if audits[1:]]
        for column in slice_columns(by, base.responses):
            values = [response.column(column) for response in base.responses]
            tables["compare_slices"] += outcomes.slices(name, column, values)
        causes[scoring], parts = explain(base, new, outcomes, headlines[-1])
        tables["compare_gain"] += [name | part for part in parts]
        tables["compare_flips"] += outcomes.flips(name, partial(_flip, base, new))
    if not headlines:
        raise InputError(
            " ".join(["There is nothing to compare: no question is scored for both.", *pairing.mismatches()])
        )
    return Compared(headlines=headlines, details=details, tables=tables, causes=causes)


def _flip(base: Marks, new: Marks, row: int) -> Row:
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
