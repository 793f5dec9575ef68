"""Options are declared once, as fields, and serve pytest, the command line, `miqyas.toml` and Python."""

from collections.abc import Callable, Container, Mapping
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.core.errors import InputError

Parsed = TypeVar("Parsed", bound=BaseModel)


class Strict(BaseModel):
    """A frozen record in which a misspelt key is an error. Field docstrings become help texts."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)


class Slicing(Strict):
    by: tuple[str, ...] = ()
    """Also break accuracy down by this column of the data. Repeatable."""


class Stopping(Strict):
    until_decided: bool = False
    """Ask the questions in growing rounds, and stop when the verdicts are settled. On recorded responses,
    replay that."""


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def add_options(options: type[Strict], add: Callable[..., object], without: Container[str] = ()) -> None:
    """Declare each field through argparse's `add_argument` or pytest's `addoption`.

    A `bool` is a switch and a tuple is repeatable. What the user leaves out is None.
    `without` lists the flags to skip.
    """
    for name, field in options.model_fields.items():
        if flag(name) in without:
            continue
        text = " ".join((field.description or "").split()).replace("%", "%%")
        if field.annotation is bool:
            add(flag(name), action="store_true", default=None, help=text)
        else:
            action = "append" if get_origin(field.annotation) is tuple else "store"
            add(flag(name), action=action, default=None, help=text)


def given(options: type[Strict], namespace: object) -> dict[str, Any]:
    """The fields of `options` that a parsed command line sets."""
    values = {name: getattr(namespace, name, None) for name in options.model_fields}
    return {name: value for name, value in values.items() if value is not None}


def parse(record: type[Parsed], values: Mapping[str, Any], where: str = "") -> Parsed:
    """Validate `values`. Problems are named by their key in `where`, or else by their flag."""
    try:
        return record.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        keys = [str(key) for key in problem["loc"]]
        place = f"{where}: {'.'.join(keys)}" if where else flag(keys[0]) if keys else "options"
        found = "" if isinstance(problem["input"], dict) else f" (found {problem['input']!r})"
        raise InputError(f"{place}: {problem['msg']}{found}.") from None
