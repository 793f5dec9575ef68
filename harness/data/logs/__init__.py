"""Other tools' logs, as rows of a plain responses file. See docs/other-tools.md."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from harness.core.errors import InputError
from harness.data.cells import Shorten, column_name
from harness.data.files.folders import contents, is_many
from harness.data.formats import streams
from harness.data.logs import benchmarks, helm, inspect_ai, lighteval, lm_eval, openai_batch, opencompass
from harness.data.logs.records import Contents, Json, Log
from harness.data.options import ReadOptions
from harness.data.response_columns import has_responses
from harness.data.tables import read_table

READERS: tuple[Callable[[Path, Json, str], Log | None], ...] = (
    inspect_ai.recognise,
    helm.recognise,
    lm_eval.recognise,
    lighteval.recognise,
    opencompass.recognise,
    openai_batch.recognise,
    benchmarks.mmlu,
    benchmarks.mmlu_pro,
    benchmarks.arabicmmlu,
    benchmarks.acegpt,
)
"""Each is given a file, its first record and its encoding, and returns None unless the file is its tool's."""
_JSON = (".json", ".jsonl", ".ndjson", ".zip")
SUFFIXES = (*_JSON, ".eval", ".parquet", ".csv", ".tsv", ".xlsx")
_HEAD = 200
"""Parts of a JSON document that are enough to tell whose it is."""


def log_at(path: Path, options: ReadOptions) -> Log | None:
    """The log in a file; None for any other file, and where --columns names the response itself."""
    if not path.is_file() or "response" in options.renames.values():
        return None
    try:
        head = _head(path, options.encoding)
    except InputError:
        if path.suffix.lower() == ".zip":
            raise
        return None  # The table reader says what is wrong with it, and where.
    with _laid_out(path, "its tool"):
        return next(filter(None, (recognise(path, head, options.encoding) for recognise in READERS)), None)


def holds_results(path: Path, options: ReadOptions | None = None) -> bool:
    """Whether a file is another tool's log, or a folder or pattern has such logs or responses files."""
    options = options or ReadOptions()
    if not is_many(path):
        return log_at(path, options) is not None
    if any((path / name).exists() for name in ("config.json", "adapter_config.json")):  # A model's folder.
        return False
    for file in contents(path):
        with suppress(InputError):
            if log_at(file, options) or has_responses(list(map(column_name, _head(file, options.encoding)))):
                return True
    return False


def is_plain(path: Path, options: ReadOptions) -> bool:
    """Whether a file in a folder is a plain responses file. A damaged one is refused, not passed over."""
    if has_responses(list(map(column_name, _head(path, options.encoding)))):
        return True
    with suppress(InputError):
        return has_responses(read_table(path, options, has_responses).columns)
    return False


def read_log(log: Log, shorten: Shorten = str) -> Contents:
    """A log's rows. One that is damaged or empty is refused."""
    with _laid_out(log.path, log.tool):
        found = log.read(shorten)
    if not found.rows:
        raise InputError(f"{log.path}: this {log.tool} log has no samples. Run it again, and log them.")
    return found


def _head(path: Path, encoding: str) -> Json:
    """A file's first record, or the first keys of its one object. A table gives its column names alone."""
    suffix, head = path.suffix.lower(), Json()
    if suffix in _JSON:
        for part in islice(streams.members(path, encoding, ["details"]), _HEAD):
            if not part.name and isinstance(part.value, dict):
                return part.value
            head.setdefault(part.name, part.value)
            if part.name in ("samples", "request_states", "details", "0"):
                break
    elif suffix == ".parquet":
        from harness.data.formats.parquet import column_names

        return dict.fromkeys(column_names(path))
    elif suffix == ".csv":
        with path.open(encoding=encoding, errors="replace") as file, suppress(UnicodeError, csv.Error):
            return dict.fromkeys(map(column_name, next(csv.reader([file.readline(2**16)]), [])))
    return head


@contextmanager
def _laid_out(path: Path, tool: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, SyntaxError, csv.Error) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: the log is not laid out as {tool} writes multiple choice: {problem}. Give the file "
            'unchanged, or rewrite its rows as {"id": ..., "answer": ..., "response": ...}.'
        ) from None
