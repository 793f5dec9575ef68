"""A chart as SVG and PDF, by matplotlib.

Sizes are in inches. They are worked out here, as matplotlib's own layout takes longer than the drawing.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from itertools import cycle
from math import ceil, isfinite
from textwrap import wrap
from typing import Any, cast

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2DBase, ScaledTranslation, Transform

from harness.report.charts import Chart, Panel, Series
from harness.report.markup import isolated, one_line
from harness.report.parts import WARNINGS
from harness.runtime.garbage import collector_paused

WIDTH, _EDGE, _LINE, _CURVE, _AXIS, _LABELS = 3.3, 0.04, 0.125, 1.05, 0.19, 1.35
_INK, _MUTED, _BAND, _ALARM = "#1d2329", "#59636e", "#d3d8de", "#a32c00"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", _INK)
"""Okabe and Ito's. Shapes and dashes repeat what they say, for grey print."""
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)))
_HALO = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
_SIZE, _MOST_LINES = 7, 4
_LEFT_TO_RIGHT = "\u200e"
_STYLE = {
    "font.size": _SIZE,
    "text.color": _INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "miqyas",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e2e5e9",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1,
    "lines.solid_capstyle": "butt",
    "lines.markersize": 3.6,
    "lines.markeredgewidth": 0.8,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{"xtick.bottom": False, "ytick.left": False, "xtick.labelcolor": _MUTED, "ytick.labelcolor": _MUTED},
    **{f"{axis}tick.major.{gap}": 1 for axis in "xy" for gap in ("size", "pad")},
}
_NEEDLESS = re.compile(
    r'font-(family|size): [^;"]*;? ?| transform="rotate\(-0 [^)]*\)"| clip-path="[^"]*"|(?<=<g) id="[^"]*"'
)
"""In an SVG's tags. The font is set once, and no mark lies outside its axes."""
Styles = dict[str, dict[str, Any]]


@collector_paused()
def draw(chart: Chart, subject: str, identifier: str) -> tuple[bytes, bytes]:
    """The SVG and the PDF, each with `identifier` among its metadata. The same chart gives the same bytes."""
    svg, pdf = BytesIO(), BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = figure_of(chart, subject)
        unstated = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=unstated | {"Identifier": identifier})
        for text in figure.findobj(Text):
            if _LEFT_TO_RIGHT in text.get_text():
                # As a PDF's own text, matplotlib would lose the space after each direction mark.
                text.set_path_effects([Normal()])
            else:
                text.set_fontfeatures(["-liga"])  # One ﬁ would embed the font a second time.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": identifier})
    return _compact(svg.getvalue().decode()).encode(), pdf.getvalue()


@dataclass
class _Sheet:
    """A figure that is filled from the top down. Its height is set last, so places count from its top."""

    figure: Figure
    y: float = _EDGE

    def write(self, text: str, **look: Any) -> None:
        for line in _lines(text, WIDTH - 2 * _EDGE):
            self.y += _LINE
            self.put(line, _EDGE, self.y - _LINE / 2, **look)

    def put(self, line: str, x: float, y: float, **look: Any) -> None:
        self.figure.text(x, -y - 0.035, line, transform=self.inches, **look)

    @property
    def inches(self) -> Transform:
        return self.figure.dpi_scale_trans + ScaledTranslation(
            0, 1, cast(Affine2DBase, self.figure.transFigure)
        )


def figure_of(chart: Chart, subject: str) -> Figure:
    sheet, styles = _Sheet(Figure()), _styles(chart)
    sheet.write(subject, color=_MUTED)
    statuses = {panel.status for panel in chart.panels}
    for status in filter(statuses.__contains__, WARNINGS):
        sheet.write(
            f"{status.upper()}{' where marked' * (len(statuses) > 1)}: {WARNINGS[status]}", color=_ALARM
        )
    if chart.along:
        sheet.write(f"{chart.measure[:1].upper()}{chart.measure[1:]}")
    _legend(sheet, styles)
    labels = [line for panel in chart.panels for row in panel.rows for line in _lines(row, _LABELS)]
    notes = [note for panel in chart.panels for note in _notes(panel).values()]
    left = _EDGE + 0.08 + max(map(_width, labels), default=0.24)
    right = WIDTH - _EDGE - 0.1 - max(map(_width, notes), default=0)
    boxes = []
    for panel in chart.panels:
        sheet.y += 0.07
        marked = len(statuses) > 1 and panel.status in WARNINGS
        sheet.write(f"{panel.title} {panel.status.upper() * marked}", color=_ALARM if marked else _INK)
        axes, top = sheet.figure.add_axes((0, 0, 1, 1)), sheet.y + 0.03
        if panel.rows:
            sheet.y = top + _draw_rows(sheet, axes, panel, styles, top, left)
            axes.set_xlim(_limits(chart.panels, chart.includes))
        else:
            sheet.y = top + _CURVE
            _draw_curves(axes, panel, styles)
            axes.set_ylim(_limits([panel], chart.includes))
        boxes.append((axes, top, sheet.y))
        sheet.y += _AXIS - 0.05
    for line in _lines(chart.along or chart.measure, WIDTH - 2 * _EDGE):
        sheet.y += _LINE
        half = _width(line) / 2
        middle = max(half + _EDGE, min((left + right) / 2, WIDTH - _EDGE - half))
        sheet.put(line, middle, sheet.y - _LINE / 2, ha="center", color=_MUTED)
    height = sheet.y + _EDGE
    sheet.figure.set_size_inches(WIDTH, height)
    for axes, top, bottom in boxes:
        axes.set_position(
            (left / WIDTH, 1 - bottom / height, (right - left) / WIDTH, (bottom - top) / height)
        )
    return sheet.figure


def _styles(chart: Chart) -> Styles:
    """The keywords of each series' and level's line, by its name. An area has only a `facecolor`."""
    looks = {series.name: series.look for panel in chart.panels for series in panel.series}
    palette = zip(cycle(_COLOURS), cycle("osD^v"), cycle(_DASHES))
    in_rows, styles = any(panel.rows for panel in chart.panels), Styles()
    for name, look in looks.items():
        if look == "band":
            styles[name] = {"facecolor": _BAND}
        elif look == "reference":
            tick = {"marker": "|", "markersize": 8, "linestyle": ""}
            styles[name] = {"color": _INK} | (tick if in_rows else {"linestyle": ":"})
        else:
            colour, shape, dash = next(palette)
            by_look: dict[str, dict[str, Any]] = {
                "bars": {"facecolor": colour, "alpha": 0.6},
                "line": {"color": colour, "linestyle": dash},
                "points": {"color": colour, "marker": shape, "linestyle": ""},
            }
            styles[name] = by_look[look]
    levels = dict.fromkeys(level.name for panel in chart.panels for level in panel.levels)
    for name, dashes in zip(levels, cycle([_DASHES[1], (0, (1, 2)), _DASHES[3]]), strict=False):
        styles[name] = {"color": _INK, "linestyle": dashes, "linewidth": 0.8}
    return styles


def _legend(sheet: _Sheet, styles: Styles) -> None:
    key = 0.36
    entries = {name: _lines(name, WIDTH - 2 * _EDGE - key) for name in styles if name}
    if not entries:
        return
    widest = key + max(_width(line) for lines in entries.values() for line in lines)
    across = max(1, int((WIDTH - 2 * _EDGE) / widest))
    handles: list[Artist] = [
        Patch(**styles[name]) if "facecolor" in styles[name] else Line2D([], [], **styles[name])
        for name in entries
    ]
    sheet.figure.legend(
        handles,
        ["\n".join(lines) for lines in entries.values()],
        ncols=across,
        loc="upper left",
        bbox_to_anchor=(_EDGE, -sheet.y - 0.03),
        bbox_transform=sheet.inches,
        frameon=False,
        **{"borderpad": 0, "borderaxespad": 0, "labelspacing": 0.25, "columnspacing": 1},
        **{"handlelength": 1.8, "handletextpad": 0.5},
    )
    sheet.y += 0.03 + _LINE * ceil(sum(map(len, entries.values())) / across)


def _draw_rows(sheet: _Sheet, axes: Axes, panel: Panel, styles: Styles, top: float, left: float) -> float:
    """Draw a panel of rows, in which each series has a lane. Returns its height."""
    lanes = [series.name for series in panel.series if series.look not in ("reference", "band")]
    labels, notes = [_lines(row, _LABELS) for row in panel.rows], _notes(panel)
    row_height = max(0.03 + _LINE * max(map(len, labels)), 0.06 + 0.055 * len(lanes))
    for index, (row, lines) in enumerate(zip(panel.rows, labels, strict=True)):
        middle = top + (index + 0.5) * row_height
        for number, line in enumerate(lines):
            sheet.put(line, left - 0.06, middle + (number - (len(lines) - 1) / 2) * _LINE, ha="right")
        if row in notes:
            sheet.put(notes[row], WIDTH - _EDGE, middle, ha="right", color=_MUTED)
    lane = 0.7 / max(len(lanes), 1)
    for series in panel.series:
        style, (value, low, high) = styles[series.name], _columns(series)
        y = np.array([panel.rows.index(str(point.at)) for point in series.points], float)
        if series.name in lanes:
            y += (lanes.index(series.name) - (len(lanes) - 1) / 2) * lane
        if series.look == "band":
            axes.barh(y, high - low, 0.8, low, **style)
            continue
        if series.look == "bars":
            axes.barh(y, value, lane, **style)
        else:
            axes.plot(value, y, **style)
        axes.plot(*_segments(low, high, y), color=style.get("color", _INK), linewidth=0.8)
    for level in panel.levels:
        axes.axvline(level.value, **styles[level.name])
    axes.set(ylim=(len(labels) - 0.5, -0.5))
    axes.yaxis.set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.grid(axis="x")
    return row_height * len(labels)


def _draw_curves(axes: Axes, panel: Panel, styles: Styles) -> None:
    places = [float(point.at) for series in panel.series for point in series.points]
    middle = (min(places) + max(places)) / 2
    for series in panel.series:
        style, (value, low, high) = styles[series.name], _columns(series)
        x = np.array([point.at for point in series.points], float)
        if series.look == "band":
            axes.fill_between(x, low, high, **style)
        elif series.look == "bars":
            axes.bar(x, value, 0.8 * min(np.diff(np.unique(x)), default=1), **style)
        else:
            axes.plot(x, value, **style)
        if series.look != "band":
            axes.plot(*_segments(low, high, x)[::-1], color=style.get("color", _INK), linewidth=0.6)
        for point in (point for point in series.points if point.note and isfinite(point.value)):
            place, side = (float(point.at), point.value), "left" if float(point.at) < middle else "right"
            axes.annotate(
                _lines(point.note, 2)[0], place, (0, 4), textcoords="offset points", ha=side, bbox=_HALO
            )
    for level in panel.levels:
        axes.axhline(level.value, **styles[level.name])
    whole = all(place.is_integer() for place in places)
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")


def _columns(series: Series) -> Iterator[np.ndarray]:
    """The values, lows and highs."""
    return iter(np.array([(one.value, one.low, one.high) for one in series.points], float).reshape(-1, 3).T)


def _segments(low: np.ndarray, high: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Intervals as one broken line, which is quicker and smaller than a line for each."""
    return np.column_stack([low, high, low * np.nan]).ravel(), np.repeat(at, 3)


def _limits(panels: Sequence[Panel], includes: Sequence[float]) -> tuple[float, float]:
    values = [*includes, *(level.value for panel in panels for level in panel.levels)]
    for series in (series for panel in panels for series in panel.series):
        values += [*np.concatenate(list(_columns(series))), *[0] * (series.look == "bars")]
    finite = list(filter(isfinite, values)) or [0, 1]
    low, high = min(finite), max(finite)
    room = (high - low or 1) * 0.04
    has_notes = any(one.note for panel in panels if not panel.rows for s in panel.series for one in s.points)
    return low - room, high + room * (5 if has_notes else 1)


def _notes(panel: Panel) -> dict[str, str]:
    """The text at the end of each row."""
    points = [point for series in panel.series for point in series.points if point.note]
    notes = {row: " ".join(point.note for point in points if point.at == row) for row in panel.rows}
    return {row: _lines(note, 0.9, most=1)[0] for row, note in notes.items() if note}


def _lines(text: str, room: float, most: int = _MOST_LINES) -> list[str]:
    """The text in lines that fit. If they are too many, its middle is cut: names differ at their ends."""
    text = one_line(text).strip()
    for length in range(min(len(text), int(room * 32)), 0, -1):
        lines = wrap(text, length)
        if len(lines) > most:
            kept = max(1, (length * most - 1) * 2 // (4 + (most > 1)))
            lines = wrap(f"{text[:kept]}…{text[-kept:]}", length)
        if all(_width(line) <= room for line in lines):
            # Without the mark, a line that opens with Arabic would run from the right in the PDF alone.
            return [_LEFT_TO_RIGHT * (isolated(line) != line) + isolated(line) for line in lines]
    return []


@lru_cache(4096)
def _width(line: str) -> float:
    return text_to_path.get_text_width_height_descent(line, FontProperties(size=_SIZE), False)[0] / 72


def _compact(svg: str) -> str:
    """The SVG at half the size, as the page holds many. Only tags change, never the text between them."""

    def shorter(tag: re.Match[str]) -> str:
        text = re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag[0].split()))
        return _NEEDLESS.sub("", text)

    svg = re.sub("<[^>]*>", shorter, re.sub(r">\s+<", "><", svg[svg.index("<svg") :]))
    font = f'font-family="DejaVu Sans, Verdana, sans-serif" font-size="{_SIZE}"'
    return svg.replace("<svg ", f"<svg {font} ", 1)
