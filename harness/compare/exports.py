"""The tables of comparisons as Markdown and LaTeX."""

from collections.abc import Iterator
from functools import partial

from harness.report.parts import Part, defined, of_kind, parts_of, score
from harness.report.results import Results
from harness.report.tables import Cells, as_latex, as_markdown, tabulate

KIND = "compare"
_LABELS = ("scoring", "audit", "interface", "task", "split", "metric", "column", "value", "kind", "name")
_LESS = "The new model less the baseline, paired, with 95% intervals and Holm-corrected p-values"
_CAPTIONS = {
    "compare": f"{_LESS}.",
    "compare_slices": f"{_LESS}, by slice.",
    "compare_gain": "The parts of the difference, and what is left under rotation and rewording.",
}


def exports(results: Results) -> dict[str, bytes]:
    """By their paths in a results folder. A caption repeats the mismatches, as a table travels alone."""
    parts = of_kind(parts_of(results), KIND)
    files: dict[str, str] = {}
    warning = "".join(f" {part.title}: {text}" for part in parts for text in part.record["mismatches"])
    for name, caption in _CAPTIONS.items():
        if table := tabulate(caption + warning, parts, partial(_cells, name)):
            files |= {f"tables/{name}.md": as_markdown(table), f"tables/{name}.tex": as_latex(table)}
    return {path: text.encode() for path, text in files.items()}


def _cells(table: str, part: Part) -> Iterator[Cells]:
    for row in part.rows(table):
        yield {
            **{name: row[name] for name in ("status", *_LABELS) if defined(row, name)},
            "n": f"{row['n_items']:,.0f}" if defined(row, "n_items") else "",
            "baseline": score(row, "base"),
            "new": score(row, "new"),
            "difference": score(row, "difference", "+"),
            "Holm p": score(row, "p_holm").replace("0.000", "<0.001"),
            **{name: row[name] for name in ("verdict", "cause", "gate") if defined(row, name)},
        }
