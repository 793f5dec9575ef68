"""The tables that -v adds to a run's output."""

from collections import Counter
from collections.abc import Iterator, Sequence

from harness.core.claims import DECIDED, Claim
from harness.core.text import printable
from harness.report.claims import by_statement, estimate
from harness.report.grids import wrapped
from harness.report.parts import Part
from harness.report.presentation import presentation_of


def sections(parts: Sequence[Part], width: int) -> Iterator[tuple[str, str]]:
    """A title and a text for each model and data set."""
    for part in sorted(parts, key=lambda part: part.pair):
        notes = [wrapped(note, width, "- ") for note in part.record["notes"]]
        blocks = [*presentation_of(part.record["kind"]).terminal(part), *_findings(part.claims, width)]
        text = "\n\n".join(filter(None, [*blocks, "\n".join(notes)]))
        yield printable(f"{part.title}: {part.status}"), printable(text)


def _findings(claims: Sequence[Claim], width: int) -> Iterator[str]:
    lines = []
    for statement, cases in by_statement((c for c in claims if c.outcome in DECIDED), "finding").items():
        counts = ", ".join(
            f"{count} {outcome}" for outcome, count in Counter(claim.outcome for claim in cases).most_common()
        )
        lines.append(wrapped(f"{statement} [{counts}]", width))
        for claim in cases:
            if claim.outcome != "supported":
                value = estimate(claim) or claim.detail
                lines.append(f"    {claim.outcome:<12}  {value}  {claim.case}".rstrip())
                if claim.outcome == "inconclusive" and (claim.low or 0) > 0:  # The interval does not say why.
                    lines.append(f"      {claim.detail}")
    yield "\n".join(lines)
    yield "\n".join(
        wrapped(f"Not frozen: {claim.detail}", width) for claim in claims if claim.outcome == "not frozen"
    )
