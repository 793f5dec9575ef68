"""Prompt templates: text with plain `{name}` fields, so one cannot reach attributes or run code."""

from collections.abc import Mapping
from string import Formatter

from harness.core.errors import InputError


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            parts = list(Formatter().parse(text))
        except ValueError as error:
            raise InputError(f"Template {text!r}: {error}. Write a literal brace twice.") from None
        for _, name, spec, conversion in parts:
            if name is not None and (spec or conversion or not name.isidentifier()):
                raise InputError(
                    f"Template {text!r}: the field {name!r} must be a plain name, like {{lemma}}."
                )
        self._parts = [(literal, name) for literal, name, _, _ in parts]
        self.fields = tuple(name for _, name in self._parts if name)

    def render(self, values: Mapping[str, str]) -> str:
        return self.text.format_map(values)

    def start_of(self, field: str, values: Mapping[str, str]) -> int:
        """Where `render` puts the field's first occurrence, in characters."""
        position = 0
        for literal, name in self._parts:
            position += len(literal)
            if name == field:
                return position
            position += len(values[name]) if name else 0
        raise KeyError(field)
