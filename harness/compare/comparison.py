"""One new model against one baseline, on one data set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from harness.compare import conditions
from harness.compare.differences import Compared, Difference, corrected
from harness.compare.gate import EXIT_STATUS, Gate, deciding, gate
from harness.compare.records import ComparisonRecord, Fault, GateVerdict, of_invariants
from harness.core.claims import Claim
from harness.core.errors import InputError, NotApplicable
from harness.core.evaluation import Evaluation
from harness.core.kinds import kinds
from harness.core.looks import Stoppable, account, earliest
from harness.core.records import Row
from harness.runtime.settings import Settings
from harness.stats.estimates import MARGIN, Finding, Verdict

_AS_FINDING: dict[str, Verdict] = {"not worse": "supported", "worse": "refuted"}
_SAME = "Both sides are the same weights or the same run, so nothing new is tested. Check both names."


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
        self.pair, self.base, self._max_drop = fresh.pair, old, settings.max_drop
        self.baseline = old.model if old.model != fresh.model else f"{old.model}-baseline"
        records = self._records = old.record(), fresh.record()
        compared = self.compared = _compared(old, fresh, settings)
        if not compared.headlines:
            raise InputError(f"There is nothing to compare: the kind {fresh.kind} gives no headline.")
        same = compared.copied or conditions.same_weights(*records)
        if same is None and compared.identical and old.model == fresh.model:
            same = all(record.get("model_named", True) for record in records) or None
        self.mismatches = [*mismatches, *compared.mismatches, *conditions.mismatches(*records)]
        self.notes = [*compared.notes, *["Both sides are the same model."] * bool(same)]
        self.notes += ["Every answer is the same. Check that the two are different models."] * (
            compared.identical and same is None
        )
        unsound = [
            *of_invariants(base.invariants, "the baseline"),
            *of_invariants(new.invariants, "the new model"),
        ]
        self.faults = [fault for fault in unsound if fault.scoring in ("", *compared.scorings)]
        self.faults += [*conditions.on_record(*records), *compared.unreadable, *compared.faults]
        if self._max_drop:  # Without a gate, it is fair to compare two prompts, or a part of the data.
            self.faults += [*unfit, *conditions.faults(*records), *compared.unfit]
            self.faults += [Fault(why=_SAME, drop_stands=True)] * bool(same)
        self._stop = earliest(record.get("until_decided") for record in reversed(records))
        if self._stop:
            self.notes.insert(0, account(self._stop, kinds()[fresh.kind].items))
        self._differences = _differences(compared)
        self.gates = [*self._gates(self._max_drop)] if self._max_drop else []

    def _gates(self, max_drop: float) -> Iterator[Gate]:
        """One for each score, and then one for each fault, which may concern a score that is absent."""
        items = kinds()[self.pair.kind].items
        yield from (gate(one, max_drop, self.faults, items) for one in self._differences)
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

    def gain(self, beyond: float = 0) -> Finding:
        """Whether the first headline is above the baseline's by more than `beyond`."""
        headline = self._headline(self.compared.headlines[0].name.get("scoring"))
        estimate = headline.estimate
        otherwise: Verdict = "refuted" if estimate.high <= max(beyond, MARGIN) else "inconclusive"
        verdict: Verdict = "supported" if estimate.low > beyond else otherwise
        return Finding(verdict=verdict, quantity=f"{headline} less {self.baseline}'s", estimate=estimate)

    def real_gain(self, scoring: str) -> Finding:
        """Whether the gain under one scoring has a cause in the model itself."""
        self._headline(scoring)
        return replace(self.compared.gains[scoring], quantity=f"accuracy less {self.baseline}'s")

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
        owner = {"baseline": self.baseline, "of": self.pair.kind}
        return {name: [owner | row for row in rows] for name, rows in tables.items() if rows}

    def record(self) -> ComparisonRecord:
        verdict = None
        if (gate := self.gate) and self._max_drop:
            status = EXIT_STATUS[gate.verdict]
            used = self._stop["used"] if self._stop else self._differences[0].n_items
            verdict = GateVerdict(gate.verdict, status, self._max_drop, gate.needed, gate.reason, used)
        return ComparisonRecord(
            model=self.pair.model,
            data=self.pair.data,
            baseline=self.baseline,
            of=self.pair.kind,
            limit=min(filter(None, (record.get("limit") for record in self._records)), default=None),
            gate=verdict,
            mismatches=self.mismatches,
            invalid=self.faults,
            notes=self.notes,
            records={"base": dict(self._records[0]), "new": dict(self._records[1])},
            tables=self.tables(),
        )


def unsettled_comparison(base: Evaluation, new: Evaluation, settings: Settings) -> list[str]:
    """The verdicts that more items could give or change: the gate's, or else those on the gain.

    A gate passes early only when every score is shown not worse, since one that is merely not shown worse
    yet may be so on all the items. Faults are left to the comparison itself.
    """
    kind = kinds()[new.kind]
    try:
        compared = kind.compare(base, new, settings)
    except InputError:  # The items so far may be unlike the rest. If not, the comparison raises it too.
        return ["the comparison"]
    if not (max_drop := settings.max_drop):
        return [f"the gain by {scoring}" for scoring, gain in compared.gains.items() if not gain.settled]
    gates = [gate(one, max_drop, (), kind.items) for one in _differences(compared)]
    if any(one.verdict == "worse" for one in gates):
        return []
    return [f"the gate on {one.difference}" for one in gates if one.verdict != "not worse"]


def _differences(compared: Compared) -> list[Difference]:
    headlines = [replace(one, must_pass=True) for one in compared.headlines]
    return [*corrected(headlines), *corrected(compared.details)]


def _compared(base: Evaluation, new: Evaluation, settings: Settings) -> Compared:
    """Where a part of two recordings is compared, what is wrong with them is sought in the whole."""
    compare = kinds()[new.kind].compare
    if not (isinstance(base, Stoppable) and isinstance(new, Stoppable) and base.whole and new.whole):
        return compare(base, new, settings)
    whole = compare(base.whole, new.whole, settings)
    of_the_whole = ("faults", "unfit", "mismatches", "identical", "copied")
    part = replace(compare(base, new, settings), **{name: getattr(whole, name) for name in of_the_whole})
    return replace(part, unreadable=whole.unreadable or part.unreadable)
