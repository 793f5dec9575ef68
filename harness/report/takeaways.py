"""The takeaways of any evaluation: its kind's own, those of a comparison, and those of users' claims."""

from collections.abc import Iterator

from harness.core.grouping import by_key
from harness.core.records import Row, labels_in
from harness.data.messages import some
from harness.report.compare_tables import KIND
from harness.report.parts import Part, defined, score
from harness.report.presentation import Takeaway, Weight, presentation_of
from harness.stats.proportions import ALPHA

_SLICES = 3


def takeaways_of(part: Part) -> list[Takeaway]:
    """All that an evaluation found, the weightiest first. What failed its checks has found nothing."""
    presentation = presentation_of(part.record["kind"])
    own = [one for make in presentation.takeaways or [_headlines] for one in make(part)]
    if left := dict.fromkeys(c.name for c in part.claims if (c.kind, c.outcome) == ("invariant", "not run")):
        advice = "Select the invariants too: without them, no score is valid."
        own.insert(
            0, Takeaway(f"Invariants that did not run: {some(left, 3)}.", Weight.DECISIVE, advice=advice)
        )
    own += (
        _compared(part) if part.record["kind"] == KIND else _of_own_claims(part, {one.finding for one in own})
    )
    return sorted((one for one in own if part.status_of(one) != "invalid"), key=lambda one: one.weight)


def _headlines(part: Part) -> Iterator[Takeaway]:
    """What a kind with no takeaways of its own has to say."""
    return (Takeaway(one.sentence) for one in presentation_of(part.record["kind"]).headlines(part))


def _of_own_claims(part: Part, told: set[str]) -> Iterator[Takeaway]:
    """A suite's own finding is quoted with its verdict, unless its kind has words for it."""
    untold = ((claim.name, claim) for claim in part.decided if not (claim.shipped or claim.name in told))
    for name, cases in by_key(untold).items():
        verdict = next(v for v in ("refuted", "inconclusive", "supported") if v in {c.outcome for c in cases})
        some_cases = [claim.case for claim in cases if claim.outcome == verdict]
        where = f" for {some(some_cases, 3)}" if len(some_cases) < len(cases) else ""
        text = f"{verdict.capitalize()}{where}: “{cases[0].statement or name}”"
        yield Takeaway(text, Weight.ASKED_FOR, name)


def _compared(part: Part) -> Iterator[Takeaway]:
    record = part.record
    if (gate := record.get("gate")) and gate["verdict"] == "not worse":
        passed = f"Gate at --max-drop={gate['max_drop']:g}: not worse overall. {gate['reason']}"
        yield Takeaway(passed, Weight.ASKED_FOR)
    for mismatch in record["mismatches"]:
        yield Takeaway(f"The two were not measured alike. {mismatch}", Weight.DECISIVE)
    rows, explain = part.rows("compare"), presentation_of(record["of"]).cause_of_gain
    for row in rows:
        if row["headline"]:
            cause = explain(row["cause"]) if defined(row, "cause") and row["cause"] else ""
            yield Takeaway(f"{_difference(row, record['baseline'])} {cause}".strip(), Weight.ASKED_FOR)
    moved = [row for row in rows if not row["headline"] and _direction(row)]
    for row in sorted(moved, key=lambda row: row["difference"])[:2]:
        yield Takeaway(_difference(row, record["baseline"]))
    # An overall gain, and a gate that is passed, can hide a slice that has collapsed.
    fallen = [row for row in part.rows("compare_slices") if _direction(row) == "lower"]
    for row in sorted(fallen, key=lambda row: row["difference"])[:_SLICES]:
        advice = "See compare_slices.csv for every slice."
        yield Takeaway(_difference(row, record["baseline"]), Weight.DECISIVE, advice=advice)


def _direction(row: Row) -> str:
    """Whether the score is shown to be higher or lower, by its interval and the corrected test."""
    if defined(row, "difference_low") and defined(row, "p_holm") and row["p_holm"] < ALPHA:
        return "higher" if row["difference_low"] > 0 else "lower" if row["difference_high"] < 0 else ""
    return ""


def _difference(row: Row, baseline: str) -> str:
    labels = ", ".join(row[name] for name in labels_in([row]) if name != "metric")
    relation = f"is {direction} than" if (direction := _direction(row)) else "cannot be told from"
    return (
        f"Its {row['metric'].replace('_', ' ')} ({labels}) {relation} that of {baseline}: "
        f"{score(row, 'new')} against {score(row, 'base')}, a difference of {score(row, 'difference', '+')}."
    )
