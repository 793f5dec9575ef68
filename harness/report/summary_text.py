"""The summary as text: for a terminal, and as Markdown."""

from collections.abc import Iterator, Sequence

from harness.core.text import printable
from harness.report.grids import grid, wrapped
from harness.report.markup import markdown, markdown_table
from harness.report.summary import Block, Grid

_OPENS = ("failure", "heading", "model", "advice")
"""Blocks that have an empty line before them in a terminal."""


def summary_lines(summary: Sequence[Block], width: int) -> Iterator[tuple[str, str]]:
    """Each line for a terminal, with its style: "failure", "title" or none."""
    for place, block in enumerate(summary):
        if place and block.role in _OPENS:
            yield "", ""
        if isinstance(block, Grid):
            yield grid(printable(block.title), block.header, block.rows), ""
            continue
        if block.role == "failure":
            yield wrapped(f"FAILED. {block.title}", width), "failure"
        elif block.title:
            yield printable(block.title), "title"
        bullet = {"notes": "", "failure": "  "}.get(block.role, "- ")
        for text, _ in block.items:
            yield wrapped(text, width, bullet), ""


def summary_markdown(summary: Sequence[Block], created: str = "") -> str:
    paragraphs = [", ".join(filter(None, ["# Miqyas summary", markdown(created)]))]
    for block in summary:
        title = markdown(block.title)
        if isinstance(block, Grid):
            paragraphs += [f"{title}:", markdown_table(block.header, block.rows)]
            continue
        opening = {"failure": f"**FAILED.** {title}", "model": f"### {title}"}.get(block.role, f"## {title}")
        bullet, gap = ("> ", "\n>\n") if block.role == "notes" else ("- ", "\n")
        paragraphs += [opening * bool(title), gap.join(bullet + markdown(text) for text, _ in block.items)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
