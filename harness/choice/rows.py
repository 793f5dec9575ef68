"""One row of a responses file, as the fields of a `Response`."""

import math
from functools import lru_cache
from typing import Any

from harness.choice.labels import LATIN
from harness.choice.options import DEFAULT_PARSER
from harness.choice.parser import read_answer
from harness.choice.records import Key
from harness.choice.shown import lists, options_in, question_in
from harness.choice.variants import variant_named
from harness.data.messages import quoted
from harness.data.tables import Row, as_text, column_name

Fields = dict[str, Any]
_column_name = lru_cache(column_name)
_TEXTS = frozenset(("cluster", "question", "answer_text", "prompt", "note", "error"))
_ON_OPTIONS = frozenset(
    ("n_options", "options", "choices", "order", "option_permutation", "logprobs", "prompt")
)
_OWN = (
    _TEXTS
    | _ON_OPTIONS
    | {"audit", "id", "variant", "answer", "response", "strict", "cut_off", "model", "data"}
)
_SWITCHES = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "نعم"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "لا"), False),
}


def fields_of(key: Key, row: Row) -> Fields:
    """`n_options` and `order` are absent where the row does not say. A ValueError tells how to mend it."""
    if "metadata" in row.cells and isinstance(metadata := row.nested("metadata"), dict):
        own = {name: cell for name, cell in row.cells.items() if name != "metadata"}
        row = Row(row.where, {_column_name(name): cell for name, cell in metadata.items()} | own)
    cells = row.cells
    if not isinstance(cells.get("response", ""), str):
        raise ValueError("`response` is not text. Give the generated text alone.")
    fields: Fields = {name: row.text(name) for name in cells.keys() & _TEXTS}
    if not _ON_OPTIONS.isdisjoint(cells):
        fields |= _options(row)
    return fields | {
        "audit": key[0],
        "id": key[1],
        "variant": key[2],
        "gold": _gold(row.text("answer"), fields.get("n_options")),
        "strict": _switch(row, "strict", default=variant_named(row.text("variant")).wording == "strict"),
        "cut_off": _switch(row, "cut_off", default=False),
        "text": cells.get("response"),
        "extra": {name: cell for name, cell in cells.items() if name not in _OWN and isinstance(cell, str)},
    }


def _switch(row: Row, column: str, *, default: bool) -> bool:
    if not (stated := row.text(column).strip().lower()):
        return default
    if stated not in _SWITCHES:
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write true or false.")
    return _SWITCHES[stated]


def _gold(answer: str, n_options: int | None) -> int:
    gold = read_answer(answer, n_options or len(LATIN), DEFAULT_PARSER)
    if isinstance(gold, str) or len(answer.strip()) > len("(هـ)"):
        raise ValueError(
            f"the answer is {quoted(answer)}. Give its label, from A to {LATIN[(n_options or 4) - 1]}."
        )
    return gold


def _options(row: Row) -> Fields:
    prompt, logprobs = row.text("prompt"), _numbers(row, "logprobs")
    order = _numbers(row, "order") or _numbers(row, "option_permutation")
    options = tuple(map(as_text, _list(row, "options") or _list(row, "choices")))
    shown = () if options else options_in(prompt)
    n_options = _count(row.text("n_options"), {len(order), len(logprobs), len(options)} - {0}) or len(shown)
    if order and set(order) != set(range(n_options)):
        raise ValueError(f"the order is {order}. List each option's original index once, from 0.")
    fields = {
        "n_options": n_options,
        "order": tuple(int(index or 0) for index in order),
        "logprobs": logprobs,
        "options": options or (len(shown) == n_options and lists(prompt, shown) and shown),
        "question": row.text("question") or question_in(prompt),
    }
    return {name: value for name, value in fields.items() if value}


def _list(row: Row, column: str) -> list:
    cell = row.nested(column)
    if cell and not isinstance(cell, list):
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write a list with one item an option.")
    return list(cell or ())


def _numbers(row: Row, column: str) -> tuple[float | None, ...]:
    """A null or NaN is None."""
    items = _list(row, column)
    try:
        numbers = [math.nan if item is None else float(item) for item in items]
    except (ValueError, TypeError):
        raise ValueError(f"`{column}` is {quoted(row.text(column))}. Write one number an option.") from None
    return tuple(None if math.isnan(number) else number for number in numbers)


def _count(stated: str, lengths: set[int]) -> int:
    """0 when nothing says."""
    if stated and not (stated.isdecimal() and len(stated) < 9):
        raise ValueError(f"`n_options` is {quoted(stated)}. Write a whole number.")
    counts = lengths | {int(stated)} if stated else lengths
    if len(counts) > 1 or not all(2 <= count <= len(LATIN) for count in counts):
        raise ValueError(
            f"its columns give {' and '.join(map(str, sorted(counts)))} options. "
            f"Make `n_options`, `options`, `order` and `logprobs` agree on 2 to {len(LATIN)}."
        )
    return min(counts, default=0)
