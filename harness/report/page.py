"""The report and its exports, as files. docs/report.md says how to add a section, a table or a figure."""

from collections.abc import Callable, Sequence

from markupsafe import Markup

from harness.report import choice_figures, probing_figures, verdict
from harness.report.canvas import Canvas
from harness.report.compare_tables import compare_tables
from harness.report.headlines import headlines
from harness.report.markup import markdown, render
from harness.report.methods import methods
from harness.report.parts import WARNINGS, Part, of_kind, parts_of, score
from harness.report.results import Results
from harness.report.table_contents import tables
from harness.report.tables import as_latex, as_markdown

PAGE = "report.html"
_FIGURES: dict[str, tuple[str, Callable[[Part], Canvas | None]]] = {
    "layers": ("probing", probing_figures.layers),
    "gaps": ("probing", probing_figures.gaps),
    "scores": ("probing", probing_figures.scores),
    "variants": ("choice", choice_figures.variants),
    "positions": ("choice", choice_figures.positions),
    "labels": ("choice", choice_figures.labels),
    "alignment": ("probing", probing_figures.alignment),
}
"""By name: the kind of evaluation that it shows, and what draws it."""


def report_files(results: Results) -> dict[str, bytes]:
    """By their paths in a results folder. The same results always give the same bytes."""
    parts = parts_of(results)
    figures, shown, paragraphs = _figures(parts), tables(parts), methods(parts)
    files: dict[str, str] = {
        PAGE: render(
            "report.html.jinja",
            results=results,
            parts=parts,
            figures=figures,
            tables=shown,
            methods=paragraphs,
            warnings=WARNINGS,
            verdict=verdict,
            headlines=headlines,
            of_kind=of_kind,
            score=score,
        )
    }
    if paragraphs:
        files["methods.md"] = "\n\n".join(map(markdown, paragraphs)) + "\n"
    for name, table in (shown | compare_tables(parts)).items():
        files |= {f"tables/{name}.md": as_markdown(table), f"tables/{name}.tex": as_latex(table)}
    for name, drawn in figures.items():
        files |= {f"figures/{name}--{stem}.svg": svg for stem, svg in drawn.items()}
    return {path: text.encode() for path, text in files.items()}


def _figures(parts: Sequence[Part]) -> dict[str, dict[str, Markup]]:
    """By name, then by the part's stem."""
    return {
        name: {part.stem: canvas.svg() for part in of_kind(parts, kind) if (canvas := draw(part))}
        for name, (kind, draw) in _FIGURES.items()
    }
