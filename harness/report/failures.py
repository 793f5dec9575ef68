"""Why a run failed, which the summary says first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.core.claims import BROKEN, Claim
from harness.core.grouping import by_key
from harness.core.records import COMPARISON
from harness.core.text import natural
from harness.report.parts import Part, of_kind
from harness.report.results import Results

_DETAIL_LINES = 5
_LINE = 600
_WHAT = {
    "failed": "A check failed",
    "error": "A claim could not be checked",
    "moved": "A frozen table moved",
    "not frozen": "A table is not frozen",
    "refuted": "A finding that --strict-findings demands is refuted",
    "inconclusive": "A finding that --strict-findings demands is inconclusive",
}
_MEND = "Mend what failed, and run again: the store keeps the model's work."
_GATE_ADVICE = {
    "worse": "See which items it lost: in compare_flips.csv, or with -v.",
    "inconclusive": "Use more data, or a wider --max-drop.",
}


@dataclass(frozen=True, slots=True)
class Failure:
    title: str
    details: Sequence[str] = ()
    advice: str = _MEND


def failures(results: Results, parts: Sequence[Part]) -> Iterator[Failure]:
    """Each claim that failed the run, each gate that was not passed, and what the run itself reported."""
    settings = results.record.get("settings", {})
    failing = set(BROKEN)
    failing |= {"not frozen"} if settings.get("require_frozen") else set()
    failing |= {"refuted", "inconclusive"} if settings.get("strict_findings") else set()
    claims = sorted(
        (claim for claim in results.claims if claim.outcome in failing),
        key=lambda claim: (list(_WHAT).index(claim.outcome), natural(claim.model)),
    )
    yield from map(_of_claim, by_key(((c.pair, c.name, c.outcome), c) for c in claims).values())
    for part in of_kind(parts, COMPARISON):
        faults, gate = [fault["why"] for fault in part.record["invalid"]], part.record.get("gate")
        if gate and gate["verdict"] != "not worse":
            yield Failure(
                f"Gate at --max-drop={gate['max_drop']:g}: {gate['verdict']}, for {part.title}.",
                _cut(list(dict.fromkeys([gate["reason"], *faults]))),
                _GATE_ADVICE.get(gate["verdict"], _MEND),
            )
        elif faults:
            yield Failure(f"The comparison of {part.title} is {part.status}.", _cut(faults))
    for run in results.record.get("runs", [results.record]):
        yield from map(Failure, run.get("failures", ()))


def _of_claim(cases: Sequence[Claim]) -> Failure:
    """One failure for all the cases of a claim, with the details of the first."""
    first = cases[0]
    where = f" for {first.model} on {first.data}" if first.model else ""
    more = f" and {len(cases) - 1:,} more" if len(cases) > 1 else ""
    case = f" ({first.case}{more})" if first.case else ""
    details = [line.strip() for line in first.detail.splitlines() if line.strip()]
    return Failure(f"{_WHAT[first.outcome]}{where}{case}: “{first.statement or first.name}”", _cut(details))


def _cut(lines: Sequence[str]) -> list[str]:
    """The first few lines, each on one line of bounded length. The page and record.json have them all."""
    whole = [" ".join(line.split()) for line in lines[:_DETAIL_LINES]]
    return [line if len(line) <= _LINE else f"{line[:_LINE]}…" for line in whole]
