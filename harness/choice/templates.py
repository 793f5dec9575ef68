"""Question templates: the project's layout, the named ones, and a user's text or TOML file."""

import json
import tomllib
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from harness.choice.labels import LATIN
from harness.core.errors import InputError
from harness.core.options import Strict, parse
from harness.core.templates import Template
from harness.data.messages import some
from harness.data.questions.keys import label_of
from harness.data.records import Question
from harness.data.spelling import folded
from harness.paths import FIXTURES

_FIELDS = ("instruction", "context", "question", "options", "cue", "labels")
_Label = Annotated[str, BeforeValidator(lambda label: str(label) if type(label) is int else label)]


class Layout(Strict):
    """How a question is written out. The fields are the keys of a TOML template."""

    prompt: str
    labels: tuple[_Label, ...] = ()
    """None stands for the letters of each variant."""
    option: str = "{label}. {text}"
    separator: str = "\n"

    @field_validator("labels")
    @classmethod
    def _can_be_told_apart(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len(labels) == 1 or len(labels) > len(LATIN) or len(set(map(folded, labels))) < len(labels):
            raise ValueError(f"give 2 to {len(LATIN)} different labels")
        for place, label in enumerate(labels):
            if not (label[:1].isalnum() and (label[-1].isalnum() or label[-1] >= "\u064b")):
                raise ValueError(f"write the label {label!r} bare, and put its punctuation in `option`")
            usual = None if label.isdecimal() or len(folded(label)) != 1 else label_of(label)
            if usual is not None and usual != place and usual < len(labels):
                raise ValueError("give letters in their usual order")
        return labels

    @cached_property
    def template(self) -> Template:
        return Template(self.prompt)

    @cached_property
    def _option(self) -> Template:
        return Template(self.option)

    def shows(self, field: str) -> bool:
        return field in self.template.fields

    def listed(self, options: Sequence[str], labels: Sequence[str]) -> str:
        pairs = zip(labels, options, strict=False)
        return self.separator.join(self._option.render({"label": x, "text": text}) for x, text in pairs)

    @cached_property
    def own_keys(self) -> dict[str, Any]:
        """How its options differ from lettered lines."""
        return self.model_dump(exclude={"prompt"}, exclude_defaults=True)

    def __str__(self) -> str:
        return self.prompt + (f"\n{json.dumps(self.own_keys, ensure_ascii=False)}" if self.own_keys else "")


@cache
def wordings() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "choice.toml").read_text(encoding="utf-8"))


@cache
def named_layouts() -> dict[str, Layout]:
    tables = tomllib.loads((FIXTURES / "question_templates.toml").read_text(encoding="utf-8"))
    return {name: Layout(**table) for name, table in tables.items()}


def name_of(path: Path | None) -> str:
    """The named template that --question-template means, if it means no file."""
    return path.name if path and path.name in named_layouts() and not path.is_file() else ""


def load_layout(path: Path | None, questions: Sequence[Question]) -> Layout:
    """The template as it is written: the user's, a named one, or else the project's."""
    if path is None:
        return Layout(prompt=wordings()["layout"])
    layout = named_layouts()[name] if (name := name_of(path)) else _read(path)
    known = {*_FIELDS, *(column for question in questions for column in question.extra)}
    if unknown := [field for field in layout.template.fields if field not in known]:
        raise InputError(f"{path}: there is no field {{{unknown[0]}}}. Use {some(sorted(known), 30)}.")
    if not layout.shows("question"):
        raise InputError(f"{path}: the template does not show {{question}}. Add that field.")
    if sorted(Template(layout.option).fields) != ["label", "text"]:
        raise InputError(f"{path}: `option` must show {{label}} and {{text}}, once each, and no other field.")
    return layout


def instructed(layout: Layout, path: Path | None) -> Layout:
    """The template for the audits that vary the instruction. A text file without one gets it first."""
    if layout.shows("instruction") or not path or name_of(path) or _is_toml(path):
        return layout
    return Layout(prompt="{instruction}\n\n" + layout.prompt)


def _is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _read(path: Path) -> Layout:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"--question-template {path}: {error}. Name a UTF-8 text or TOML file, or one of "
            f"{', '.join(named_layouts())}."
        ) from None
    if not _is_toml(path):
        return Layout(prompt=text.removesuffix("\n"))
    try:
        return parse(Layout, tomllib.loads(text), str(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{path}: {error}. Write the template as prompt = """...""".') from None
