"""Figures as files. Drawing is the slowest part of a stored run, so an unchanged one is not drawn again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from harness.core.digests import digest, file_digest
from harness.report.charts import Chart
from harness.report.parts import WARNINGS
from harness.report.saved import SavedRun

FORMATS = ("svg", "pdf")


@dataclass(frozen=True, slots=True)
class Drawn:
    path: str
    """In a results folder, without the suffix."""
    svg: bytes
    pdf: bytes

    @property
    def files(self) -> dict[str, bytes]:
        return {f"{self.path}.svg": self.svg, f"{self.path}.pdf": self.pdf}


def drawn(
    chart: Chart | None, path: str, subject: str, status: str, earlier: SavedRun | None
) -> Drawn | None:
    """The chart under its subject's name, unless it is empty. `status` is that of panels that state none."""
    panels = [
        replace(panel, series=series, status=panel.status or status)
        for panel in (chart.panels if chart else ())
        if (series := [one for one in panel.series if one.points])
    ]
    if not (chart and panels):
        return None
    chart = replace(chart, panels=panels)
    identifier = digest([repr(chart), subject, _drawn_by()])[:24]
    svg, pdf = (_unedited(earlier, f"{path}.{suffix}") for suffix in FORMATS)
    if not (identifier.encode() in svg and identifier.encode() in pdf):
        svg, pdf = _draw(chart, subject, identifier)
    return Drawn(path, svg, pdf)


def _draw(chart: Chart, subject: str, identifier: str) -> tuple[bytes, bytes]:
    from harness.report.drawing import draw

    return draw(chart, subject, identifier)


def _unedited(run: SavedRun | None, name: str) -> bytes:
    """A file as the run wrote it; empty if it is gone or has changed."""
    with suppress(OSError):
        content = (run.folder / name).read_bytes() if run else b""
        if run and run.record.get("checksums", {}).get(name) == sha256(content).hexdigest():
            return content
    return b""


@cache
def _drawn_by() -> list[object]:
    """All that decides how a chart is drawn."""
    sources = (Path(__file__).with_name(f"{name}.py") for name in ("drawing", "markup"))
    return [version("matplotlib"), WARNINGS, *map(file_digest, sources)]
