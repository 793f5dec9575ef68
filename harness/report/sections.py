"""The page's sections: each evaluation with its findings and their evidence, and the models side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from harness.core.claims import DECIDED, Claim, worst
from harness.core.grouping import by_key
from harness.core.records import COMPARISON
from harness.data.messages import clipped
from harness.report.charts import Chart
from harness.report.claims import estimate
from harness.report.evidence import LONGEST_TEXT, MOST_EXAMPLES, MOST_ROWS, Evidence, Example, Figure
from harness.report.figures import Drawn, drawn
from harness.report.parts import Part
from harness.report.presentation import Headline, Takeaway, Weight, presentation_of
from harness.report.saved import SavedRun
from harness.report.tables import Cells, Table, table_of, tabulate

_NARROW = 66
"""Characters."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Exhibit:
    """A figure, a table or some examples, ready for the page."""

    anchor: str
    title: str
    legend: str = ""
    findings: Sequence[str] = ()
    figure: Drawn | None = None
    table: Table | None = None
    examples: Sequence[tuple[Example, Table | None]] = ()

    @property
    def is_narrow(self) -> bool:
        """Whether it is a table that can stand beside a figure."""
        table = self.table
        widths = [max(8, *map(len, table.column(name))) + 3 for name in table.columns] if table else []
        return 0 < sum(widths) <= _NARROW


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    anchor: str
    takeaways: Sequence[Takeaway]
    cases: Sequence[Claim]
    table: Table | None
    """Of the cases that were decided."""
    exhibits: Sequence[Exhibit]
    elsewhere: Sequence[Exhibit]
    """Its evidence that stands under another heading."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Section:
    part: Part
    headlines: Sequence[Headline]
    takeaways: Sequence[Takeaway]
    """Those that no finding backs."""
    findings: Sequence[Finding]
    exhibits: Sequence[Exhibit]
    """All of them."""
    other_exhibits: Sequence[Exhibit]
    """Those that stand under no finding."""
    tables: Mapping[str, Table]
    notes: Sequence[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class SideBySide:
    """The models of one data set."""

    anchor: str
    title: str
    exhibits: Sequence[Exhibit]
    tables: Mapping[str, Table]
    """By the stems of their files."""


def section_of(part: Part, takeaways: Sequence[Takeaway], earlier: SavedRun | None) -> Section:
    own = presentation_of(part.pair.kind)
    made = [
        *(
            _figure(name, one, one.draw(part), part.stem, part.title, part.status, earlier)
            for name, one in own.figures.items()
        ),
        *(_evidence(name, one, part) for name, one in own.evidence.items()),
    ]
    exhibits = [exhibit for exhibit in made if exhibit]
    findings = list(_findings(part, takeaways, exhibits))
    placed = {exhibit.anchor for finding in findings for exhibit in finding.exhibits}
    tables = {name: tabulate(caption, [part], make) for name, (caption, make) in own.tables.items()}
    return Section(
        part=part,
        headlines=list(own.headlines(part)),
        takeaways=[one for one in takeaways if not any(one in finding.takeaways for finding in findings)],
        findings=findings,
        exhibits=exhibits,
        other_exhibits=[exhibit for exhibit in exhibits if exhibit.anchor not in placed],
        tables={name: table for name, table in tables.items() if table},
        notes=[*own.notes(part), *part.record.get("notes", ())],
    )


def _findings(part: Part, takeaways: Sequence[Takeaway], exhibits: Sequence[Exhibit]) -> Iterator[Finding]:
    """The findings, with the weightiest first, and last those that no case decided."""
    claims = by_key((claim.name, claim) for claim in part.claims if claim.kind == "finding")
    said = by_key((takeaway.finding, takeaway) for takeaway in takeaways)
    tables = {name: _cases(part, cases) for name, cases in claims.items()}
    shown = [name for name in claims if tables[name] or name in said]
    homes = {one.anchor: next(filter(shown.__contains__, one.findings), "") for one in exhibits}

    def place(name: str) -> tuple[bool, int]:
        return name not in shown, min((one.weight for one in said.get(name, ())), default=len(Weight))

    for name in sorted(claims, key=place):
        own = [exhibit for exhibit in exhibits if name in exhibit.findings]
        yield Finding(
            anchor=f"{part.stem}--{name}",
            takeaways=said.get(name, ()),
            cases=claims[name],
            table=tables[name],
            exhibits=[exhibit for exhibit in own if homes[exhibit.anchor] == name],
            elsewhere=[exhibit for exhibit in own if homes[exhibit.anchor] != name],
        )


def _cases(part: Part, cases: Sequence[Claim]) -> Table | None:
    rows = [
        {
            "case": claim.case,
            "verdict": claim.outcome,
            "estimate": estimate(claim),
            "how it was decided": claim.detail,
            "status": part.status_of(claim),
        }
        for claim in cases
        if claim.outcome in DECIDED
    ]
    return table_of("", {"": rows})


def _figure(
    name: str,
    figure: Figure,
    chart: Chart | None,
    stem: str,
    title: str,
    status: str,
    earlier: SavedRun | None,
) -> Exhibit | None:
    files = drawn(chart, f"figures/{name}--{stem}", title, status, earlier)
    if not files:
        return None
    return Exhibit(
        anchor=f"{stem}--{name}",
        title=figure.title,
        legend=figure.legend,
        findings=figure.findings,
        figure=files,
    )


def _evidence(name: str, evidence: Evidence, part: Part) -> Exhibit | None:
    made: list[Cells | Example] = list(islice(evidence.make(part), MOST_ROWS + 1))
    examples = [one for one in made if isinstance(one, Example)][:MOST_EXAMPLES]
    exhibit = Exhibit(
        anchor=f"{part.stem}--{name}",
        title=evidence.title,
        legend=evidence.legend,
        findings=evidence.findings,
        table=_bounded([one for one in made if isinstance(one, dict)], part),
        examples=[(_clipped(one), _bounded(one.rows, part)) for one in examples],
    )
    return exhibit if made else None


def _bounded(rows: Sequence[Cells], part: Part) -> Table | None:
    kept = [
        {"status": part.status} | {name: clipped(row[name], LONGEST_TEXT) for name in row}
        for row in rows[:MOST_ROWS]
    ]
    return table_of(f"The first {MOST_ROWS} rows." * (len(rows) > MOST_ROWS), {"": kept})


def _clipped(example: Example) -> Example:
    facts, folded = (
        {label: clipped(text, LONGEST_TEXT) for label, text in islice(texts.items(), MOST_ROWS) if text}
        for texts in (example.facts, example.folded)
    )
    return replace(example, facts=facts, folded=folded)


def side_by_side_anchor(part: Part) -> str:
    """The anchor of the section that has all the models of this part's data set."""
    return _renamed(part, "all-models").stem


def _renamed(part: Part, model: str) -> Part:
    return replace(part, record=part.record | {"model": model})


def side_by_side(parts: Sequence[Part], earlier: SavedRun | None) -> Iterator[SideBySide]:
    """A section for each data set that several models were measured on."""
    for title, models in _by_data(parts).items():
        stem, tables = side_by_side_anchor(models[0]), tables_of_all(models)
        figures = [
            _figure(name, one, one.draw(models), stem, title, _worst(models), earlier)
            for name, one in presentation_of(models[0].pair.kind).figures_of_all.items()
        ]
        if (exhibits := [exhibit for exhibit in figures if exhibit]) or tables:
            yield SideBySide(anchor=stem, title=title, exhibits=exhibits, tables=tables)


def tables_of_all(parts: Sequence[Part]) -> dict[str, Table]:
    """The tables that span models, with a group of rows for each data set, by the stems of their files."""
    groups: dict[tuple[str, str], dict[str, list[Cells]]] = {}
    for title, models in _by_data(parts).items():
        for name, (caption, make) in presentation_of(models[0].pair.kind).tables_of_all.items():
            rows = [{"status": _worst(models)} | row for row in make(models)]
            groups.setdefault((name, caption), {})[title] = rows
    return {name: table for (name, caption), own in groups.items() if (table := table_of(caption, own))}


def _by_data(parts: Sequence[Part]) -> dict[str, list[Part]]:
    """The evaluations of each data set that has several, by their common title."""
    alike = by_key(((part.pair.kind, _renamed(part, "All models").title), part) for part in parts)
    return {title: own for (kind, title), own in alike.items() if own[1:] and kind != COMPARISON}


def _worst(parts: Sequence[Part]) -> str:
    return worst(part.status for part in parts)
