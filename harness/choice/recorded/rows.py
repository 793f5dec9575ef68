"""One row of a responses file, as the fields of a `Response`."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from sys import intern
from typing import Any

from harness.choice.labels import LATIN, options_in, question_in, shows_options
from harness.choice.records import Key
from harness.choice.variants import variant_named
from harness.core.grouping import by_key
from harness.data.cells import FileRow, as_text, column_name, switch, visible
from harness.data.logs.records import LogRow
from harness.data.messages import quoted
from harness.data.spelling import comparable

Fields = dict[str, Any]
_column_name, _comparable, _as_switch = lru_cache(column_name), lru_cache(comparable), lru_cache(switch)
listed_in = lru_cache(1 << 16)(options_in)
"""Several models' files hold the same prompts."""
_TEXTS = frozenset(("question", "answer_text", "prompt", "note"))
_NO_ERROR = frozenset(("", "false", "no", "0", "0.0", "none", "null", "nan", "na", "n/a", "ok", "-"))
_ON_OPTIONS = frozenset(
    ("n_options", "options", "choices", "order", "option_permutation", "logprobs", "prompt")
)
_NAMES = frozenset(("model", "data", "audit", "id", "variant", "cluster"))
_OTHERS = frozenset(("answer", "response", "error", "strict", "cut_off", "option_labels", "error_share"))
OWN_COLUMNS = _TEXTS | _ON_OPTIONS | _NAMES | _OTHERS


def fields_of(key: Key, sample: int | None, row: FileRow) -> Fields:
    """The row's fields. `n_options` and `order` may be absent, and the key is still its `answer`.

    A ValueError tells how to mend the row.
    """
    if "metadata" in row.cells and isinstance(metadata := row.nested("metadata"), dict):
        own = row.cells.copy()
        del own["metadata"]
        row = replace(row, cells={_column_name(name): cell for name, cell in metadata.items()} | own)
    cells = row.cells
    if sample is not None and "sample" in cells and row.text("sample").isdecimal():
        cells = {name: cell for name, cell in cells.items() if name != "sample"}
    if not isinstance(cells.get("response", ""), str):
        raise ValueError("`response` is not text. Give the generated text alone.")
    fields: Fields = {name: intern(row.text(name)) for name in _TEXTS if name in cells}
    if cells.get("error"):
        fields["error"] = error_in(row.text("error"))
    if not _ON_OPTIONS.isdisjoint(cells):
        fields |= _options(row)
    if cells.get("option_labels"):
        fields["option_labels"] = tuple(map(as_text, _list(row, "option_labels")))
    if cells.get("error_share"):
        fields["error_share"] = _share(row.text("error_share"))
    if isinstance(row, LogRow):
        fields["tool_readings"] = tuple(row.readings)
    is_strict = variant_named(row.text("variant").strip()).wording == "strict"
    return fields | {
        "audit": key[0],
        "id": key[1],
        "variant": key[2],
        "sample": sample or 0,
        "answer": row.text("answer"),
        "cluster": _comparable(row.text("cluster")),
        "strict": _switch(row, "strict", default=is_strict),
        "cut_off": _switch(row, "cut_off", default=False),
        "text": cells.get("response"),
        "extra": {
            name: visible(cell)
            for name, cell in cells.items()
            if name not in OWN_COLUMNS and isinstance(cell, str)
        },
    }


def error_in(cell: str) -> str:
    """Why a prompt is unanswered; empty where the cell says that there was no error."""
    return "" if cell.strip().lower() in _NO_ERROR else cell


def sample_numbers(keyed: Iterable[Key], stated: Sequence[int]) -> Sequence[int | None]:
    """The `sample` column as a `Response` counts it; None in every row where it means something else."""
    if not any(stated):
        return stated
    keys = list(keyed)
    if max(stated) > 1 and len(set(keys)) == len(keys):
        return [None] * len(keys)
    # Samples count from 1, and an answer that was not sampled has 0. A file may count its samples from 0.
    used = by_key((audit, number) for (audit, _, _), number in zip(keys, stated, strict=True))
    shift = {audit: min(own) == 0 < max(own) for audit, own in used.items()}
    return [number + shift[audit] for (audit, _, _), number in zip(keys, stated, strict=True)]


def _switch(row: FileRow, column: str, *, default: bool) -> bool:
    if column not in row.cells or not (stated := row.text(column).strip()):
        return default
    if (value := _as_switch(stated)) is None:
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write true or false.")
    return value


@lru_cache
def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < (share := float(text)) <= 1:
            return share
    raise ValueError(f"`error_share` is {quoted(text)}. --until-decided writes it, above 0 and at most 1.")


def _options(row: FileRow) -> Fields:
    prompt, logprobs = row.text("prompt"), _numbers(row, "logprobs")
    order = _numbers(row, "order") or _numbers(row, "option_permutation")
    listed = _list(row, "options") or _list(row, "choices")
    while listed and listed[-1] is None:  # A table pads the questions that have fewer options.
        listed.pop()
    options = tuple(intern(as_text(option)) for option in listed)
    if options and set(logprobs[len(options) :]) == {None}:
        logprobs = logprobs[: len(options)]
    shown = () if options else listed_in(prompt)
    stated = row.text("n_options").strip().removesuffix(".0")
    n_options = _count(stated, len(order), len(logprobs), len(options)) or len(shown)
    if order and set(order) != set(range(n_options)):
        raise ValueError(f"the order is {order}. List each option's original index once, from 0.")
    fields = {
        "n_options": n_options,
        "order": tuple(int(index or 0) for index in order),
        "logprobs": logprobs,
        "options": options or (len(shown) == n_options and shows_options(prompt, shown) and shown),
        "question": row.text("question") or question_in(prompt),
    }
    return {name: value for name, value in fields.items() if value}


def _list(row: FileRow, column: str) -> list:
    cell = row.nested(column)
    if cell and not isinstance(cell, list):
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write a list with one item an option.")
    return list(cell or ())


def _numbers(row: FileRow, column: str) -> tuple[float | None, ...]:
    """A cell's list of numbers, with None for a null or NaN."""
    items = _list(row, column)
    try:
        return tuple(map(_number, items))
    except (ValueError, TypeError):
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write one number an option.") from None


@lru_cache(typed=True)
def _number(item: object) -> float | None:
    return None if item is None or math.isnan(number := float(as_text(item))) else number


@lru_cache
def _count(stated: str, *sizes: int) -> int:
    """The number of options that a row states and its lists have; 0 when nothing says."""
    if stated and not (stated.isdecimal() and len(stated) < 9):
        raise ValueError(f"`n_options` is {quoted(stated)}. Write a whole number.")
    counts = set(sizes) - {0} | ({int(stated)} if stated else set())
    if len(counts) > 1 or not all(2 <= count <= len(LATIN) for count in counts):
        raise ValueError(
            f"its columns give {' and '.join(map(str, sorted(counts)))} options. "
            f"Make `n_options`, `options`, `order` and `logprobs` agree on 2 to {len(LATIN)}."
        )
    return min(counts, default=0)
