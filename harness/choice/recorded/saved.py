"""A shortcut for the lines of a run's own `responses.jsonl`, which is 200 MB for a full-size audit.

They are known to have the fields and types of a `Response`, so they need not be read cell by cell.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from sys import intern
from typing import Annotated, NotRequired, cast

from pydantic import ConfigDict, Field, FiniteFloat, NonNegativeInt, TypeAdapter, with_config
from typing_extensions import TypedDict

from harness.choice.labels import LATIN, question_in
from harness.choice.recorded.rows import OWN_COLUMNS, Fields, error_in, sample_numbers
from harness.data import limits
from harness.data.cells import Shorten, column_name, parse_json, visible
from harness.data.spelling import comparable


@with_config(ConfigDict(strict=True, extra="forbid"))
class _Line(TypedDict):
    """`Response.row`, and the columns that a run adds to it."""

    model: str
    data: str
    audit: str
    id: str
    variant: str
    sample: NonNegativeInt
    cluster: str
    answer: str
    text: Annotated[str | None, Field(alias="response")]
    logprobs: tuple[FiniteFloat | None, ...] | None
    note: str
    cut_off: bool
    error: str
    n_options: Annotated[int, Field(ge=2, le=len(LATIN))]
    order: tuple[int, ...]
    strict: bool
    question: str
    options: tuple[str, ...]
    option_labels: tuple[str, ...]
    answer_text: str
    prompt: str
    metadata: dict[str, str]
    error_share: NotRequired[Annotated[float, Field(gt=0, le=1)]]
    status: str
    limit: NotRequired[int]


def saved_rows(lines: Iterable[tuple[int, bytes]], shorten: Shorten) -> tuple[list[str], list[Fields]] | None:
    """Each numbered line's place and fields, as `rows.fields_of` would give them.

    None if any line is not as a run writes it: the general reader then makes sense of it, or says why not.
    """
    places, drafts, extras = [], [], dict[tuple[str, str, int], tuple[object, dict[str, str]]]()
    shared = cache(lambda options: tuple(map(intern, options)))  # A question fills a dozen lines.
    validate, name = _validator(), cache(_name)
    try:
        for number, line in lines:
            if len(line) > limits.LINE.most:
                return None
            draft = validate(line)
            metadata, options = draft["metadata"], draft["options"]
            if line.count(b'":') != len(draft) + len(metadata):
                parse_json(line.decode())  # It refuses a key that is repeated.
            count, logprobs = draft["n_options"], draft["logprobs"] or None
            if len(options) != count or (logprobs and len(logprobs) != count):
                return None
            del draft["model"], draft["data"], draft["metadata"]
            question = draft["id"], draft.pop("status"), draft.pop("limit", 0)
            if not (known := extras.get(question)) or known[0] != metadata:
                known = extras[question] = metadata, _extra(metadata, *question[1:])
            draft["extra"], draft["options"], draft["logprobs"] = known[1], shared(options), logprobs
            draft["question"] = intern(draft["question"] or question_in(draft["prompt"]))
            draft["answer_text"], draft["prompt"] = intern(draft["answer_text"]), intern(draft["prompt"])
            draft["text"] = draft["text"] and shorten(draft["text"])
            draft["error"] = draft["error"] and error_in(draft["error"])
            draft["cluster"] = draft["cluster"] and comparable(draft["cluster"])
            draft["audit"], draft["id"] = name(draft["audit"]), name(draft["id"])
            draft["variant"], draft["order"] = name(draft["variant"]), _order(draft["order"], count)
            places.append(f"row {number}")
            drafts.append(draft)
    except ValueError:
        return None
    keys, samples = ((d["audit"], d["id"], d["variant"]) for d in drafts), [d["sample"] for d in drafts]
    return (places, drafts) if sample_numbers(keys, samples) == samples else None


@cache
def _validator() -> Callable[[bytes], Fields]:
    return cast(Callable[[bytes], Fields], TypeAdapter(_Line).validator.validate_json)


@lru_cache
def _order(order: tuple[int, ...], n_options: int) -> tuple[int, ...]:
    if sorted(order) != list(range(n_options)):
        raise ValueError
    return order


def _name(text: str) -> str:
    if not text or text != visible(text):
        raise ValueError
    return intern(text)


def _extra(metadata: dict[str, str], status: str, limit: int) -> dict[str, str]:
    """A line's other columns. A ValueError says that one could be taken for a field."""
    if not all(map(_is_other, metadata)):
        raise ValueError
    cells = metadata | {"status": status} | ({"limit": str(limit)} if limit else {})
    return {name: visible(cell) for name, cell in cells.items()}


@lru_cache
def _is_other(name: str) -> bool:
    return name == column_name(name) and name not in (*OWN_COLUMNS, "sample")
