"""Lists and objects in a cell that spells them as Python or numpy prints them, as pandas writes CSV."""

import ast
import json
import re

from harness.data.cells import FileCell, FileRow, parse_json

_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|array\(|,\s*dtype=[\w'<]+|[\w.+-]+|\S""", re.DOTALL
)
_MOST_CHARACTERS = 100_000


def nested(row: FileRow, column: str) -> FileCell:
    """The cell as a list or an object, if it is one in any spelling; else its text."""
    cell = row.nested(column)
    if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "{")) and len(cell) < _MOST_CHARACTERS):
        return cell
    try:
        return parse_json(json.dumps(ast.literal_eval(_as_python(cell))))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell


def _as_python(text: str) -> str:
    """The text with the commas that numpy leaves out, and its numbers quoted, so that 1.50 stays so."""
    tokens, after_value = [], False
    for token in _TOKEN.findall(text):
        if token == "array(" or (token.startswith(",") and token != ","):
            tokens += ["("] * (token == "array(")
            continue
        is_value = token not in "[]{}(),:"
        is_number = is_value and token.lstrip("+-.")[:1].isdecimal()
        tokens += [","] * (is_value and after_value) + [repr(token) if is_number else token]
        after_value = is_value
    return " ".join(tokens)
