"""An audit's findings as the summary reads them. Only here is the wording of earlier results read."""

import re

from harness.choice.cloze import NORMALIZED, SUMMED
from harness.choice.findings import CHANGED_ANSWERS
from harness.core.records import Row
from harness.report.parts import Part, text_of

_NO_VERDICT = re.compile(r"No verdict on (?P<findings>[^:]*) by \w+: (?P<why>.*)\.", re.DOTALL)


def findings_of(part: Part, **where: str) -> list[Row]:
    """Rows of `choice_findings`. Those that were saved without `rests_on` get it from their `quantity`."""
    return [
        row | {"rests_on": text_of(row, "rests_on") or _named_in(row, part)}
        for row in part.rows("choice_findings", **where)
    ]


def _named_in(row: Row, part: Part) -> str:
    quantity = row["quantity"]
    if row["finding"] == "above-chance":
        audits = (one["audit"] for one in part.rows("choice") if one["audit"] in quantity)
        return max(audits, key=len, default="")
    if row["finding"] == "cloze":
        return NORMALIZED if NORMALIZED in quantity else SUMMED
    return CHANGED_ANSWERS * quantity.startswith("the share of answers")


def why_no_verdict(part: Part, finding: str) -> str:
    """Why the answers could not decide a finding, if so. A record without `no_verdict` has it in a note."""
    if withheld := part.record.get("no_verdict"):
        return next((one["why"] for one in withheld if one["finding"] == finding), "")
    notes = filter(None, map(_NO_VERDICT.fullmatch, part.record["notes"]))
    return next((note["why"] for note in notes if finding in note["findings"].split(", ")), "")
