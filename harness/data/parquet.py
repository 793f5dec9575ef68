"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from harness.data import limits
from harness.errors import InputError


def read_parquet(path: Path) -> Iterator[tuple[int, Any]]:
    try:
        with pq.ParquetFile(path) as file:
            unpacked = number = 0
            for batch in file.iter_batches(_safe_batch_size(file.metadata, path), use_threads=False):
                unpacked += batch.nbytes
                limits.BYTES.check(unpacked, path)
                for record in batch.to_pylist():
                    number += 1
                    yield number, _spelt(record)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path}: not a readable Parquet file ({error}). Save or download it again."
        ) from None


def _safe_batch_size(metadata: pq.FileMetaData, path: Path) -> int:
    """Every row may repeat one stored value, so a row can be as large as its whole group is on disk."""
    limits.ROWS.check(metadata.num_rows, path)
    limits.COLUMNS.check(metadata.num_columns, path)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    limits.VALUES.check(sum(chunk.num_values for chunk in chunks), path)
    limits.BYTES.check(sum(group.total_byte_size for group in groups), path)
    return min(1024, limits.BYTES.most // max([1, *(group.total_byte_size for group in groups)]))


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
