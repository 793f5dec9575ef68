"""The report and its exports, as files."""

from harness.core.kinds import kinds
from harness.core.records import labels_in
from harness.report import verdict
from harness.report.compare_tables import compare_tables
from harness.report.markup import markdown, render
from harness.report.methods import methods
from harness.report.parts import WARNINGS, of_kind, parts_of, score
from harness.report.presentation import presentation_of
from harness.report.results import Results
from harness.report.tables import as_latex, as_markdown, tabulate

PAGE = "report.html"
_FINDINGS = (
    "Every finding that was decided, with its estimate and 95% interval. "
    "Verdicts are also corrected for the number of a claim's cases."
)


def report_files(results: Results) -> dict[str, bytes]:
    """The report's files, by their paths in a results folder. The same results give the same bytes."""
    parts = parts_of(results)
    present = [(presentation_of(kind), own) for kind in kinds() if (own := of_kind(parts, kind))]
    made = {
        name: tabulate(caption, own, make)
        for one, own in present
        for name, (caption, make) in one.tables.items()
    }
    made["findings"] = tabulate(_FINDINGS, parts, verdict.finding_rows)
    tables, paragraphs = {name: table for name, table in made.items() if table}, methods(parts)
    figures = {
        name: (figure, {part.stem: canvas.svg() for part in own if (canvas := figure.draw(part))})
        for one, own in present
        for name, figure in one.figures.items()
    }
    files: dict[str, str] = {
        PAGE: render(
            "report.html.jinja",
            results=results,
            parts=parts,
            figures=figures,
            tables=tables,
            methods=paragraphs,
            limits=[limit for one, _ in present for limit in one.limits],
            warnings=WARNINGS,
            verdict=verdict,
            presentation_of=presentation_of,
            labels_in=labels_in,
            of_kind=of_kind,
            score=score,
        )
    }
    if paragraphs:
        files["methods.md"] = "\n\n".join(map(markdown, paragraphs)) + "\n"
    for name, table in (tables | compare_tables(parts)).items():
        files |= {f"tables/{name}.md": as_markdown(table), f"tables/{name}.tex": as_latex(table)}
    for name, (_, drawn) in figures.items():
        files |= {f"figures/{name}--{stem}.svg": svg for stem, svg in drawn.items()}
    return {path: text.encode() for path, text in files.items()}
