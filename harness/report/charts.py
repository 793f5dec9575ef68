"""The two kinds of chart, both as small panels that share their scales: labelled rows, and curves."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor

from harness.report.canvas import ALARM, CHARACTER, GRID, MUTED, WIDTH, Canvas, Style, shortened

_ROW, _GUTTER, _CURVE_HEIGHT = 17, 16, 104


@dataclass(frozen=True, slots=True)
class Point:
    value: float
    style: Style
    interval: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class Bar:
    start: float
    end: float
    style: Style
    lane: tuple[float, float] = (-5, 5)
    """Its top and bottom, from the row's middle."""


@dataclass(frozen=True, slots=True)
class Line:
    """One row of a panel: marks from the back to the front, and the number printed beside them."""

    marks: Sequence[Point | Bar]
    number: str


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    lines: Mapping[tuple[str, str], Line]
    """By the heading of the row's group, which may be empty, and the row's label."""
    status: str = "valid"


@dataclass(frozen=True, slots=True)
class Curve:
    values: Sequence[float]
    """At 1, 2, 3 and so on."""
    marked: Sequence[int]
    style: Style


@dataclass(frozen=True, slots=True)
class _Scale:
    ticks: Sequence[float]
    start: float = 0
    end: float = 1

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)


def ticks_over(values: Iterable[float]) -> list[float]:
    """At most six round numbers that enclose the values, which are shares."""
    found = [round(value, 9) for value in values]
    low, high = min(found), max(found)
    step = next((s for s in (0.05, 0.1, 0.2, 0.25) if ceil(high / s) - floor(low / s) <= 5), 0.5)
    first, last = floor(low / step), ceil(high / step)
    if first == last:
        first, last = (first - 1, last) if first else (0, 1)
    return [round(index * step, 2) for index in range(first, last + 1)]


def draw_rows(canvas: Canvas, panels: Sequence[Panel], also: Sequence[float] = ()) -> None:
    """The scale encloses every mark, and the values `also`."""
    ticks = ticks_over([*also, *_values(panels)])
    margin = min(260, 14 + CHARACTER * max(len(label) for panel in panels for _, label in panel.lines))
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    width = (WIDTH - margin + _GUTTER) / across
    for first in range(0, len(panels), across):
        beside = panels[first : first + across]
        rows, bottom = _label_rows(canvas, beside, margin)
        for index, panel in enumerate(beside):
            left = margin + index * width
            scale = _Scale(ticks, left + 8, left + width - _GUTTER - 46)
            _draw_panel(canvas, panel, scale, rows, bottom)
        canvas.y = bottom + 28


def _values(panels: Sequence[Panel]) -> Iterator[float]:
    for mark in (mark for panel in panels for line in panel.lines.values() for mark in line.marks):
        yield from (mark.start, mark.end) if isinstance(mark, Bar) else (mark.value, *(mark.interval or ()))


def _label_rows(
    canvas: Canvas, panels: Sequence[Panel], margin: float
) -> tuple[dict[tuple[str, str], float], float]:
    """The middle of each row, and the bottom of the last."""
    keys = list(dict.fromkeys(key for panel in panels for key in panel.lines))
    rows, y = {}, canvas.y + (25 if canvas.mixed else 11)
    for heading in dict.fromkeys(heading for heading, _ in keys):
        if heading:
            y += _ROW + 3
            canvas.text(0, y, heading, font_weight=600)
        for label in (label for group, label in keys if group == heading):
            y = rows[heading, label] = y + _ROW
            canvas.text(8 if heading else 0, y, shortened(label, margin - 8))
    return rows, y + _ROW / 2 + 2


def _draw_panel(
    canvas: Canvas, panel: Panel, scale: _Scale, rows: Mapping[tuple[str, str], float], bottom: float
) -> None:
    room = scale.end - scale.start + 46
    canvas.text(scale.start, canvas.y + 7, shortened(panel.title, room), font_weight=600)
    if panel.status != "valid" and canvas.mixed:
        canvas.text(scale.start, canvas.y + 21, panel.status.upper(), font_weight=700, fill=ALARM)
    groups = [
        [y for key, y in rows.items() if key[0] == heading]
        for heading in dict.fromkeys(key[0] for key in rows)
    ]
    for tick in scale.ticks:
        for group in groups:
            canvas.line([(scale(tick), group[0] - 9), (scale(tick), group[-1] + 9)], GRID)
        canvas.text(scale(tick), bottom + 9, f"{tick:g}", text_anchor="middle", fill=MUTED, font_size=11)
    for key, line in panel.lines.items():
        for mark in line.marks:
            _draw_mark(canvas, mark, scale, rows[key])
        canvas.text(scale.end + 46, rows[key], line.number, text_anchor="end", fill=MUTED, font_size=11)


def _draw_mark(canvas: Canvas, mark: Point | Bar, scale: _Scale, y: float) -> None:
    if isinstance(mark, Bar):
        (left, right), (top, bottom) = sorted((scale(mark.start), scale(mark.end))), mark.lane
        canvas.box(left, y + top, right - left, bottom - top, fill=mark.style.colour)
        return
    if mark.interval:
        canvas.line([(scale(end), y) for end in mark.interval], mark.style.colour, 1.4)
    canvas.point(scale(mark.value), y, mark.style)


def draw_curves(canvas: Canvas, panels: Mapping[str, Sequence[Curve]], ticks: Sequence[float]) -> None:
    """Draw the panels, given by their titles. `ticks` are those of the vertical scale."""
    across = 3 if len(panels) in (5, 6) else min(4, max(2, len(panels)))
    width = (WIDTH - 34 + _GUTTER) / across
    for index, (title, curves) in enumerate(panels.items()):
        left, top = 34 + index % across * width, canvas.y + 19
        length = max(len(curve.values) for curve in curves)
        x = _Scale((0.5, length + 0.5), left, left + width - _GUTTER)
        y = _Scale(ticks, top + _CURVE_HEIGHT, top)
        canvas.text(left, canvas.y + 7, shortened(title, width - _GUTTER), font_weight=600)
        for tick in ticks:
            canvas.line([(x.start, y(tick)), (x.end, y(tick))], GRID)
            if index % across == 0:
                canvas.text(left - 5, y(tick), f"{tick:g}", text_anchor="end", fill=MUTED, font_size=11)
        step = next((step for step in (1, 2, 5, 10, 20) if length / step <= 6), 50)
        for at in sorted({1, *range(step, length + 1, step)}):
            canvas.text(x(at), y.start + 10, str(at), text_anchor="middle", fill=MUTED, font_size=11)
        for curve in curves:
            points = [(x(at), y(value)) for at, value in enumerate(curve.values, start=1)]
            canvas.line(points, curve.style.colour, 1.3, curve.style.dash)
            for at in curve.marked:
                canvas.point(*points[at - 1], curve.style)
        if (index + 1) % across == 0 or index + 1 == len(panels):
            canvas.y = y.start + 26
