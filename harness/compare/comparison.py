"""One new model against one baseline, on one data set."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from harness.choice.audit import Audit
from harness.compare import conditions
from harness.compare.contenders import UNNAMED_DATA
from harness.compare.differences import Difference, Row, corrected
from harness.compare.faults import Fault, of_invariants
from harness.compare.gains import NO_GAIN, REAL, UNDETERMINED
from harness.compare.gate import EXIT_STATUS, Gate, deciding, gate
from harness.compare.pairing import Pairing
from harness.compare.questions import compare_questions
from harness.data.cells import column_name
from harness.data.messages import counted
from harness.errors import NotApplicable
from harness.evaluation import Evaluation
from harness.probing.evaluation import Probing
from harness.report.claims import Claim
from harness.settings import Settings
from harness.stats.estimates import MARGIN, Finding, Verdict, above_zero

_AS_FINDING: dict[str, Verdict] = {"not worse": "supported", "worse": "refuted"}


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two models, with the outcome of every invariant that a whole run would check for it."""

    evaluation: Evaluation
    invariants: Sequence[Claim]


class Comparison:
    def __init__(
        self,
        base: Side,
        new: Side,
        settings: Settings,
        mismatches: Sequence[str] = (),
        unfit: Sequence[Fault] = (),
    ) -> None:
        """`mismatches` and `unfit` are what the caller knows that the two evaluations do not show."""
        old, fresh = base.evaluation, new.evaluation
        self.model, self.data, self.of = fresh.model, fresh.data, fresh.kind
        self.baseline = old.model if old.model != fresh.model else f"{old.model}-baseline"
        self._settings, self._records = settings, (old.record(), fresh.record())
        self.faults = [
            *of_invariants(base.invariants, "the baseline"),
            *of_invariants(new.invariants, "the new model"),
        ]
        self.mismatches = list(mismatches)
        self.notes: list[str] = []
        self._unfit = [*unfit, *conditions.faults(*self._records)]
        """Faults only under a gate: without one, comparing two prompts or a part of the questions is fair."""
        self._same = conditions.same_weights(*self._records)
        if isinstance(old, Audit) and isinstance(fresh, Audit):
            self._compare_questions(old, fresh)
        elif isinstance(old, Probing) and isinstance(fresh, Probing):
            self._compare_probes(old, fresh)
        else:
            raise TypeError(f"cannot compare {old.kind} with {fresh.kind}")
        self.mismatches += conditions.mismatches(*self._records)
        if self._same:
            self.notes.append("Both sides are the same model.")
            why = (
                "Both sides are the same weights or the same run, so nothing new is tested. Check both names."
            )
            self._unfit.append(Fault(why=why, drop_stands=True))
        if settings.max_drop:
            self.faults += self._unfit
        headlines = [replace(one, must_pass=True) for one in self.compared.headlines]
        self._differences = [*corrected(headlines), *corrected(self.compared.details)]
        self.gates = [*self._gates(settings.max_drop)] if settings.max_drop else []

    def _compare_questions(self, base: Audit, new: Audit) -> None:
        pairing = Pairing(base, new, self._settings)
        self.compared = compare_questions(pairing, new.parser, self._settings.by)
        self.faults = [fault for fault in self.faults if fault.scoring in ("", *pairing.scored)]
        self.faults += [*self.compared.unreadable, *pairing.unanswered()]
        self._unfit += pairing.incomplete()
        self.mismatches += pairing.mismatches()
        if len({base.data, new.data} - {UNNAMED_DATA}) > 1:
            why = f"The data is {base.data} for the baseline, {new.data} for the new model."
            self.mismatches.append(why)
            if not all(
                old.question for old in (*base.responses, *new.responses) if old.variant != "options-only"
            ):
                self._unfit.append(Fault(why=f"{why} The files do not show that the questions are the same."))
        if self._same is None and base.model == new.model and pairing.identical():
            self._same = all(record.get("model_named", True) for record in self._records)
        self.notes += [
            f"Both are read with the parser {new.parser}. An unparsed answer counts as wrong.",
            *pairing.notes,
            *conditions.unknown(*self._records),
        ]

    def _compare_probes(self, base: Probing, new: Probing) -> None:
        from harness.compare.probes import compare_probes

        self.compared = compare_probes(base.analysis, new.analysis, self._settings.by)
        if unread := new.analysis.design.unknown - base.analysis.design.unknown:
            why = f"Only the baseline's tokenizer can read {counted(len(unread), 'word')}. They are left out"
            self.mismatches.append(f"{why}.")
            self._unfit.append(Fault(why=f"{why}, which could hide a drop. Remove them from the data."))
        self.notes += [
            f"{self.data} has no column {name}, so it is not sliced by it."
            for name in self._settings.by
            if not any(new.analysis.design.keys(column_name(name)))
        ]

    def _gates(self, max_drop: float) -> Iterator[Gate]:
        """One for each score, and then one for each fault, which may concern a score that is absent."""
        yield from (gate(one, max_drop, self.faults) for one in self._differences)
        yield from (Gate(verdict="invalid", reason=fault.why) for fault in self.faults)

    @property
    def gate(self) -> Gate | None:
        return deciding(self.gates) if self.gates else None

    @property
    def readable(self) -> bool:
        """Whether both models' answers are evidence under some scoring."""
        spoilt = {fault.scoring for fault in self.compared.unreadable}
        return any(one.name.get("scoring") not in spoilt for one in self.compared.headlines)

    def no_worse(self) -> Finding:
        if not self.gate:
            raise NotApplicable("there is no --max-drop")
        difference = self.gate.difference or self._differences[0]
        return Finding(
            verdict=_AS_FINDING.get(self.gate.verdict, "inconclusive"),
            quantity=f"{difference} less {self.baseline}'s",
            estimate=difference.estimate,
            note=f"{self.gate.verdict}. {self.gate.reason}",
        )

    def gain(self) -> Finding:
        """Of the first headline."""
        headline = self._headline(self.compared.headlines[0].name.get("scoring"))
        quantity = f"{headline.name['metric']} less {self.baseline}'s"
        return above_zero(headline.estimate, quantity, margin=MARGIN)

    def real_gain(self, scoring: str) -> Finding:
        """Refuted by a gain that has only other causes, or is shown to be below the margin."""
        estimate, cause = self._headline(scoring).estimate, self.compared.causes[scoring]
        undecided = cause in (NO_GAIN, UNDETERMINED) and estimate.high >= self._settings.margin
        return Finding(
            verdict="supported" if cause.startswith(REAL) else "inconclusive" if undecided else "refuted",
            quantity=f"accuracy less {self.baseline}'s",
            estimate=estimate,
            note=f"cause: {cause}; the margin is {self._settings.margin:g}",
        )

    def _headline(self, scoring: str | None) -> Difference:
        headline = next((one for one in self.compared.headlines if one.name.get("scoring") == scoring), None)
        if not headline:
            raise NotApplicable(f"the two have no {scoring} scores in common")
        if spoilt := [fault for fault in self.faults if fault.scoring in ("", scoring)]:
            raise NotApplicable(spoilt[0].why)
        return headline

    def tables(self) -> dict[str, list[Row]]:
        """The first rows of `compare` are the headlines. A table with no rows is left out."""
        compared = self.compared
        rows = [difference.row() for difference in self._differences]
        for number, row in enumerate(rows):
            row["headline"] = number < len(compared.headlines)
            row["cause"] = compared.causes.get(row.get("scoring", "")) if row["headline"] else None
            own = self.gates[number] if self.gates else None
            row |= {"gate": own and own.verdict, "questions_needed": own and own.needed}
        tables = {"compare": rows, **compared.tables}
        return {
            name: [{"baseline": self.baseline} | row for row in rows] for name, rows in tables.items() if rows
        }

    def summary(self) -> dict[str, Any]:
        """Everything, as JSON can hold it. Its first keys are the first row of `compare`."""
        tables, decided = self.tables(), self.gate
        verdict = decided and {
            "verdict": decided.verdict,
            "exit_status": EXIT_STATUS[decided.verdict],
            "max_drop": self._settings.max_drop,
            "questions_needed": decided.needed,
            "reason": decided.reason,
        }
        return {
            "model": self.model,
            "data": self.data,
            **tables["compare"][0],
            "questions_needed": decided and decided.needed,
            "gate": verdict,
            "of": self.of,
            "limit": self._records[1].get("limit"),
            "mismatches": self.mismatches,
            "invalid": [asdict(fault) for fault in self.faults],
            "notes": self.notes,
            "records": dict(zip(("base", "new"), self._records, strict=True)),
            "tables": tables,
        }
