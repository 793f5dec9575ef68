"""One new model against one baseline, on one data set."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from harness.choice.audit import Audit
from harness.compare import conditions
from harness.compare.contenders import UNNAMED_DATA
from harness.compare.differences import Difference, Row, corrected
from harness.compare.gains import NO_GAIN, REAL, UNDETERMINED
from harness.compare.gate import EXIT_STATUS, Fault, Gate, deciding, gate
from harness.compare.pairing import Pairing
from harness.compare.questions import compare_questions
from harness.data.cells import column_name
from harness.data.messages import counted, some
from harness.errors import InputError, NotApplicable
from harness.evaluation import Evaluation
from harness.probing.evaluation import Probing
from harness.settings import Settings
from harness.stats.estimates import Finding, Verdict, above_zero

_AS_FINDING: dict[str, Verdict] = {"not worse": "supported", "worse": "refuted"}


class Comparison:
    def __init__(
        self,
        base: Evaluation,
        new: Evaluation,
        settings: Settings,
        faults: Sequence[Fault],
        mismatches: Sequence[str] = (),
    ) -> None:
        """`faults` are the invariants that fail for either of the two."""
        self.model, self.data, self.of = new.model, new.data, new.kind
        self.baseline = base.model if base.model != new.model else f"{base.model}-baseline"
        self._settings, self.faults = settings, list(faults)
        self.mismatches = list(mismatches)
        self.notes: list[str] = []
        if isinstance(base, Audit) and isinstance(new, Audit):
            self._compare_questions(base, new)
        elif isinstance(base, Probing) and isinstance(new, Probing):
            self._compare_probes(base, new)
        else:
            raise TypeError(f"cannot compare {base.kind} with {new.kind}")
        scorings = {"", *(one.name.get("scoring") for one in self.compared.headlines)}
        self.faults = [fault for fault in self.faults if fault.scoring in scorings]
        self._records = base.record(), new.record()
        stated = [conditions.conditions(record) for record in self._records]
        self.mismatches += conditions.differing(*stated)
        self.notes += [*(conditions.unknown(*stated) if self.of == Audit.kind else ())]
        self.notes += self._on_same_weights(namesakes=base.model == new.model)
        self.gates = [
            gate(one, settings.max_drop, self.faults) for one in self.compared.headlines if settings.max_drop
        ]

    def _compare_questions(self, base: Audit, new: Audit) -> None:
        pairing = Pairing(base, new, self._settings)
        self.compared = compare_questions(pairing, new.parser, self._settings.by)
        self.mismatches += pairing.mismatches()
        if len({base.data, new.data} - {UNNAMED_DATA}) > 1:
            self.mismatches.append(f"The data is {base.data} for the baseline, {new.data} for the new model.")
        self.notes.append(f"Both are read with the parser {new.parser}. An unparsed answer counts as wrong.")
        if (skipped := pairing.unanswered()) and self._settings.max_drop:
            why = (
                f"The new model lacks answers to {counted(len(skipped), 'question')} of the baseline's "
                f"({some(skipped)}), which could hide a drop. Answer them, or remove them from both."
            )
            self.faults.append(Fault(why=why))

    def _compare_probes(self, base: Probing, new: Probing) -> None:
        from harness.compare.probes import compare_probes

        self.compared = compare_probes(base.analysis, new.analysis, self._settings.by)
        self.notes.append("The intervals are conditional on the fitted probes.")
        self.notes += [
            f"{self.data} has no column {name}, so it is not sliced by it."
            for name in self._settings.by
            if not any(new.analysis.design.keys(column_name(name)))
        ]

    def _on_same_weights(self, *, namesakes: bool) -> Iterator[str]:
        base, new = (record.get("weights", {}) for record in self._records)
        if not base.get("revision") or any(base.get(key) != new.get(key) for key in ("revision", "base")):
            return
        if namesakes and base.get("source") != new.get("source"):
            # Absent weights are found in the store by name, so a mistyped folder finds its namesake.
            raise InputError(
                f"There is nothing to compare: {base['source']} and {new['source']} lead to the same "
                "weights. Check both names."
            )
        yield "Both models have the same revision."

    @property
    def gate(self) -> Gate | None:
        return deciding(self.gates) if self.gates else None

    def no_worse(self) -> Finding:
        if not self.gate:
            raise NotApplicable("there is no --max-drop")
        difference = self.gate.difference
        return Finding(
            verdict=_AS_FINDING.get(self.gate.verdict, "inconclusive"),
            quantity=f"{difference.name['metric']} less {self.baseline}'s",
            estimate=difference.estimate,
            note=" ".join([f"{self.gate.verdict}. {self.gate.reason}", *self.mismatches]),
        )

    def gain(self) -> Finding:
        """Of the first headline."""
        headline = self._headline(self.compared.headlines[0].name.get("scoring"))
        return above_zero(headline.estimate, f"{headline.name['metric']} less {self.baseline}'s")

    def real_gain(self, scoring: str) -> Finding:
        """Refuted by a loss, or by a gain that has only other causes."""
        estimate, cause = self._headline(scoring).estimate, self.compared.causes[scoring]
        undecided = cause in (NO_GAIN, UNDETERMINED) and estimate.high > 0
        return Finding(
            verdict="supported" if cause.startswith(REAL) else "inconclusive" if undecided else "refuted",
            quantity=f"accuracy less {self.baseline}'s",
            estimate=estimate,
            note=f"cause: {cause}",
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
        rows = corrected([*compared.headlines, *compared.details])
        for number, row in enumerate(rows):
            row["headline"] = number < len(compared.headlines)
            row["cause"] = compared.causes.get(row.get("scoring", "")) if row["headline"] else None
            own = self.gates[number] if number < len(self.gates) else None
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
