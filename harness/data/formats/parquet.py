"""Parquet files, and the Arrow files that `datasets` saves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.core.errors import InputError
from harness.data import limits
from harness.data.formats.streams import check_unpacked


def read_parquet(path: Path) -> Iterator[tuple[int, Any]]:
    """A table's numbered rows, with every value as text."""
    with _readable(path, "Parquet file"):
        chunks = _checked_chunks(path)
        # A value stored once can stand in every row, so such columns stay packed until they are measured.
        packed = list({chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page})
        # Delta encoding repeats text too, and cannot stay packed: any row may be as large as its column.
        largest = max([1, *(c.total_uncompressed_size for c in chunks if "DELTA_BYTE_ARRAY" in c.encodings)])
        with pq.ParquetFile(path, read_dictionary=packed) as file:
            size = number = 0
            for batch in file.iter_batches(min(1024, limits.BYTES.most // largest), use_threads=False):
                size += sum(map(_unpacked_size, batch.columns))
                limits.BYTES.check(size, path)
                for record in batch.to_pylist():
                    number += 1
                    yield number, _spelt(record)


def read_arrow(path: Path) -> Iterator[tuple[int, Any]]:
    with _readable(path, "Arrow stream"), pa.ipc.open_stream(path) as batches:
        size = number = 0
        for batch in batches:
            size += sum(map(_unpacked_size, batch.columns))
            limits.BYTES.check(size, path)
            limits.ROWS.check(number + batch.num_rows, path)
            yield from enumerate(map(_spelt, batch.to_pylist()), number + 1)
            number += batch.num_rows


def column_names(path: Path) -> list[str]:
    with _readable(path, "Parquet file"):
        return pq.read_schema(path).names


def log_records(path: Path, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A log's rows, a few at a time and with these columns alone. `a.b` is a field of the column `a`."""
    with _readable(path, "Parquet file"), pq.ParquetFile(path, buffer_size=2**18, pre_buffer=False) as file:
        limits.ROWS.check(file.metadata.num_rows, path)
        size = 0
        for batch in file.iter_batches(64, columns=columns, use_threads=False):
            check_unpacked(size := size + batch.nbytes, path)
            yield from batch.to_pylist()


@contextmanager
def _readable(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: not a readable {what} ({error}). Save or download it again.") from None


def _checked_chunks(path: Path) -> list[pq.ColumnChunkMetaData]:
    with pq.ParquetFile(path) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        limits.ROWS.check(file.metadata.num_rows, path)
        limits.COLUMNS.check(file.metadata.num_columns, path)
        limits.BYTES.check(sum(group.total_byte_size for group in groups), path)
        # On a damaged footer this raises, where `column` would abort Python.
        file.scan_contents(batch_size=4)
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    limits.VALUES.check(sum(chunk.num_values for chunk in chunks), path)
    return chunks


def _unpacked_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _spelt(value: Any) -> Any:
    """Numbers and dates as text. pandas stores an integer column with gaps as floats, and a gap as NaN."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, dict):
        return {key: _spelt(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_spelt(item) for item in value]
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    return value.decode() if isinstance(value, bytes) else str(value)
