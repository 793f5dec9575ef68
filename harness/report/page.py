"""The report and its exports, as files."""

from collections.abc import Sequence

from harness.core.grouping import by_key
from harness.core.kinds import kinds
from harness.report import claims
from harness.report.comparisons import compare_tables
from harness.report.contents import Contents
from harness.report.downloads import ARCHIVE, Downloads
from harness.report.glossary import TERMS, Glossary
from harness.report.latex import as_latex
from harness.report.markup import markdown, render
from harness.report.methods import methods
from harness.report.parts import Part, of_kind
from harness.report.presentation import presentation_of
from harness.report.ranking_sections import RANKING_TERMS, RankingSection, ranking_section
from harness.report.ranking_tables import ranking_tables
from harness.report.results import Results
from harness.report.saved import SavedRun
from harness.report.sections import Section, SideBySide, section_of, side_by_side, tables_of_all
from harness.report.summary import SUMMARY
from harness.report.summary_text import summary_markdown
from harness.report.tables import Table, as_markdown, tabulate

PAGE = "report.html"
_FINDINGS = (
    "Every finding that was decided, with its estimate and 95% interval. "
    "Verdicts are also corrected for the number of a claim's cases."
)


def report_files(results: Results) -> dict[str, bytes]:
    """The report's files, by their paths in a results folder. The same results give the same bytes."""
    return files_of(Contents(results), None)


def files_of(contents: Contents, earlier: SavedRun | None) -> dict[str, bytes]:
    """Like `report_files`. Figures that the `earlier` run has, unchanged, are taken from it."""
    results, parts, rankings, summary = contents.results, contents.parts, contents.rankings, contents.summary
    present = [presentation_of(kind) for kind in kinds() if of_kind(parts, kind)]
    sections = [section_of(part, contents.takeaways[part], earlier) for part in parts]
    together = list(side_by_side(parts, earlier))
    ranked = [ranking_section(ranking, earlier) for ranking in rankings]
    tables = exported_tables(parts) | ranking_tables(rankings)
    paragraphs = [*methods(parts), *(ranking.methods for ranking in rankings if ranking.methods)]
    texts = {SUMMARY: summary_markdown(summary, results.record.get("created", ""))}
    texts |= {"methods.md": "\n\n".join(map(markdown, paragraphs)) + "\n"} if paragraphs else {}
    for name, table in tables.items():
        texts |= {f"tables/{name}.md": as_markdown(table), f"tables/{name}.tex": as_latex(table)}
    files = {path: text.encode() for path, text in texts.items()}
    every: list[RankingSection | SideBySide | Section] = [*ranked, *together, *sections]
    for exhibit in (one for section in every for one in section.exhibits):
        files |= exhibit.figure.files if exhibit.figure else {}
    terms = {term: one.terms[term] for one in present for term in one.terms}
    page = render(
        "report.html.jinja",
        results=results,
        parts=parts,
        summary=summary,
        rankings=ranked,
        together=together,
        models=by_key((section.part.pair.model, section) for section in sections),
        tables=tables,
        downloads=Downloads(files),
        archive=ARCHIVE,
        methods=paragraphs,
        limits=[limit for one in present for limit in one.limits],
        glossary=Glossary({**TERMS, **(RANKING_TERMS if rankings else {}), **terms}),
        claims=claims,
    )
    return {PAGE: page.encode(), **files}


def exported_tables(parts: Sequence[Part]) -> dict[str, Table]:
    """The tables that have rows, each of all the models, by the stems of their files."""
    made = {
        name: tabulate(caption, of_kind(parts, kind), make)
        for kind in kinds()
        for name, (caption, make) in presentation_of(kind).tables.items()
    }
    made |= tables_of_all(parts)
    made["findings"] = tabulate(_FINDINGS, parts, claims.finding_rows)
    return {name: table for name, table in made.items() if table} | compare_tables(parts)
