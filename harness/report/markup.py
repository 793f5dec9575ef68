"""Users' text in HTML, SVG, Markdown and LaTeX: it stays text, and Arabic keeps its own direction."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.core.text import printable

_LETTERS = "\u0600-\u06ff\u0750-\u077f\u08a0-\u08ff\ufb50-\ufdff\ufe70-\ufefc"
_ARABIC = re.compile(f"[{_LETTERS}]+(?:[-_.0-9 ↵\u200c\u200d]+[{_LETTERS}]+)*")
_RIGHT_TO_LEFT, _END = "\u2067", "\u2069"
_UNSHOWABLE = re.compile("[\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
"""Overrides could reverse a number beside them; XML has no place for the rest."""
_MARKDOWN = re.compile(r"[\\`*|~$#]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "↵": r"$\hookleftarrow$"}
    | {_RIGHT_TO_LEFT: r"\foreignlanguage{arabic}{", _END: "}"}
)


def visible(text: str) -> str:
    """The text with whatever a viewer would obey, or choke on, spelt out."""
    return _UNSHOWABLE.sub(lambda match: ascii(match.group())[1:-1], printable(text))


def one_line(text: str) -> str:
    return visible(text).replace("\n", "↵")


def markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex(text: str) -> str:
    escaped = _isolate(one_line(text)).translate(_LATEX)
    escaped = re.sub(r"(?<![\w-])-(?=\d)", "$-$", escaped)
    # After the `\\` that ends a row, LaTeX would take either for that command's argument.
    return re.sub(r"^\s*[\[*]", r"{}\g<0>", escaped)


def quoted(text: str) -> Markup:
    """For HTML: a text that is the user's from end to end, in the direction of its first letter."""
    return Markup("<bdi>{}</bdi>").format(one_line(text))


def _isolate(text: str) -> str:
    """The text with its Arabic isolated, or a word would take the numbers that follow it to its left."""
    return _ARABIC.sub(rf"{_RIGHT_TO_LEFT}\g<0>{_END}", text)


def _shown(value: Any) -> Any:
    return _isolate(visible(value)) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["quoted"] = quoted
    return environment


def render(template: str, **context: Any) -> Markup:
    """An HTML or SVG template of `templates/`. Every value that it prints is escaped."""
    return Markup(_templates().get_template(template).render(context))
