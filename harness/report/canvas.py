"""A figure as SVG. Text stays text, so the viewer shapes Arabic and an editor can change a label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from markupsafe import Markup

from harness.report.markup import one_line, render
from harness.report.parts import WARNINGS

WIDTH = 860
CHARACTER = 6.4
"""A generous mean width of a character at the usual size: the viewer's font is not known."""
INK, MUTED, GRID, BAND, ALARM = "#1d2329", "#59636e", "#e2e5e9", "#d3d8de", "#a32c00"
_SHAPES = {
    "circle": "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0 -7.2 0z",
    "square": "m-3.2 -3.2h6.4v6.4h-6.4z",
    "diamond": "m0 -4.5l4.5 4.5l-4.5 4.5l-4.5 -4.5z",
    "triangle": "m0 -4.3l4.2 7.4h-8.4z",
    "tick": "m-0.4 -7h0.8v14h-0.8z",
}


@dataclass(frozen=True, slots=True)
class Style:
    colour: str
    shape: str = ""
    """Of a point. With neither this nor `dash`, the style is that of an area."""
    dash: str = ""
    """Of a line, as SVG spells it; "none" is solid."""
    hollow: bool = False


def series(index: int, *, line: bool = False) -> Style:
    """The style of a series, in Okabe and Ito's colours. Shape and dash repeat them, for grey print."""
    colour = ("#0072b2", "#d55e00", "#009e73", INK, "#cc79a7", "#e69f00", "#56b4e9")[index % 7]
    shape = ("circle", "square", "diamond", "triangle")[index % 4]
    dash = ("none", "6 2.5", "1.5 2.5", "8 2.5 1.5 2.5")[index % 4] if line else ""
    return Style(colour, shape, dash, hollow=index // 4 % 2 == 1)


def shortened(text: str, width: float) -> str:
    """The text cut in the middle, since names tend to differ at their ends."""
    room = int(width / CHARACTER)
    return text if len(text) <= room else f"{text[: room // 2]}…{text[-((room - 1) // 2) :]}"


class Canvas:
    """An SVG figure, filled from the top down: `y` is where the next thing goes."""

    def __init__(self, title: str, subtitle: str, statuses: Iterable[str]) -> None:
        """`statuses` are those of all the scores that it will show."""
        self._elements: list[tuple[str, dict[str, object], str]] = []
        self._title = f"{title}: {subtitle}"
        self.y = 2.0
        self.paragraph(title, font_weight=600)
        self.paragraph(subtitle, fill=MUTED)
        present = set(statuses)
        self.mixed = len(present) > 1
        """Whether each panel has to bear its own status."""
        for status in filter(present.__contains__, WARNINGS):
            where = " where marked" if self.mixed else ""
            self.paragraph(f"{status.upper()}{where}: {WARNINGS[status]}", fill=ALARM, font_weight=700)
        self.y += 6

    def paragraph(self, text: str, **look: Any) -> None:
        for line in wrap(one_line(text), int(WIDTH / CHARACTER) - 10):
            self.text(0, self.y + 9, line, font_size=13, **look)
            self.y += 18

    def legend(self, entries: Sequence[tuple[str, Style]]) -> None:
        x = 0.0
        for label, style in entries:
            key = 30 if style.dash else 14
            width = key + 20 + len(label) * CHARACTER
            if x and x + width > WIDTH:
                x, self.y = 0, self.y + 18
            y = self.y + 8
            if style.dash:
                self.line([(x, y), (x + key, y)], style.colour, 1.5, style.dash)
            if style.shape:
                self.point(x + key / 2, y, style)
            if not (style.dash or style.shape):
                self.box(x, y - 4, key, 8, fill=style.colour)
            self.text(x + key + 5, y, label)
            x += width
        self.y += 24

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        """Write a line of text whose middle is at `y`."""
        self._add("text", one_line(text), x=x, y=y + 4, **look)

    def line(
        self, points: Iterable[tuple[float, float]], colour: str, width: float = 1, dash: str = "none"
    ) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self._add(
            "polyline", points=path, fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dash
        )

    def box(self, x: float, y: float, width: float, height: float, **look: Any) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, **look)

    def point(self, x: float, y: float, style: Style) -> None:
        fill = "#fff" if style.hollow else style.colour
        self._add("path", d=f"M{x:.1f} {y:.1f}{_SHAPES[style.shape]}", fill=fill, stroke=style.colour)

    def svg(self) -> Markup:
        height = round(self.y + 4)
        return render(
            "figure.svg.jinja", title=self._title, width=WIDTH, height=height, elements=self._elements
        )

    def _add(self, tag: str, text: str = "", **look: Any) -> None:
        attributes = {
            name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else value
            for name, value in look.items()
        }
        self._elements.append((tag, attributes, text))
