"""`read_table`, which gives a file in any of the `formats` as rows of named cells."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.core.errors import InputError
from harness.data import limits
from harness.data.cells import FileRow, Grid, Shorten, column_name, shortened
from harness.data.formats import aiken, runs, textfiles
from harness.data.formats.headers import Header, IsHeader, Rename
from harness.data.layouts import NEEDED
from harness.data.messages import counted, quoted, some
from harness.data.options import ReadOptions
from harness.runtime.garbage import collector_paused


@dataclass(frozen=True, slots=True)
class Table:
    """A file's rows, under our names for its columns."""

    path: Path
    columns: tuple[str, ...]
    rows: list[FileRow]
    """Never empty. Blank rows are not rows."""
    warnings: tuple[str, ...] = ()
    """Everything that was left out or may have been misread, each a sentence."""
    headings: tuple[str, ...] = ()
    """The columns as the file names them, in the spelling of `column_name`."""


@collector_paused()
def read_table(
    path: Path,
    options: ReadOptions,
    is_header: IsHeader,
    rename: Rename = list,
    run: runs.Run | None = None,
    shorten: Shorten | None = None,
) -> Table:
    """Read any supported file. Column names pass through `column_name`, then --columns, then `rename`.

    `is_header` is given a set of such names. It finds the header below any title, and the delimiter.
    JSON and Parquet name their own columns, so the caller checks those.
    `run` is one of `runs.runs_in`: only its rows are read.
    `shorten` is applied to each cell of text as it is read. In JSON Lines, the limits count what it leaves.
    """
    own = [run] if run else runs.runs_in(path, options)
    if not own:
        check_file(path, limits.LOG if shorten and path.suffix.lower() == ".jsonl" else limits.BYTES)
    header = Header(path, options, is_header, rename)
    suffix = path.suffix.lower()
    if own:
        lines = textfiles.read_own_lines(path, runs.lines_of(path, own), options.encoding)
        table = _from_records(_shortened(lines, shorten), header, is_limited=False)
    elif suffix in (".jsonl", ".ndjson"):
        table = _from_records(textfiles.read_json_lines(path, options.encoding, shorten), header)
    elif suffix == ".json":
        table = _from_records(textfiles.read_json(path, options.encoding, shorten), header)
    elif suffix == ".parquet":
        from harness.data.formats.parquet import read_parquet

        table = _from_records(_shortened(read_parquet(path), shorten), header)
    elif suffix == ".arrow":
        from harness.data.formats.parquet import read_arrow

        table = _from_records(read_arrow(path), header)
    elif suffix in (".xlsx", ".xlsm"):
        from harness.data.formats.workbooks import read_workbook

        table = _from_grids(read_workbook(path, options.sheet), header)
    elif suffix == ".txt" and not options.header and aiken.is_aiken(path, options.encoding):
        table = _from_records(aiken.read_aiken(path, options.encoding), header, unit="line")
    elif suffix in (".csv", ".tsv", ".txt"):
        table = _from_grids(
            [textfiles.read_delimited(path, options.encoding, header.splits, shorten)], header
        )
    else:
        raise InputError(
            f"{path}: cannot tell the format from the name. "
            "Save it as .csv, .tsv, .json, .jsonl, .parquet, .xlsx or .conllu."
        )
    return _filled(table)


@collector_paused()
def table_of(
    content: Grid | Iterable[tuple[int, Any]],
    path: Path,
    options: ReadOptions,
    is_header: IsHeader,
    rename: Rename,
) -> Table:
    """What `read_table` makes of a grid or of numbered records, for a file that is parsed elsewhere."""
    header = Header(path, options, is_header, rename)
    return _filled(
        _from_grids([content], header) if isinstance(content, Grid) else _from_records(content, header)
    )


def _filled(table: Table) -> Table:
    """The table, which is refused if it has no rows."""
    if not table.rows:
        raise InputError(
            f"{table.path}: the file has no rows. Check that it is the right file and was saved whole."
        )
    return table


def _shortened(records: Iterable[tuple[int, Any]], shorten: Shorten | None) -> Iterator[tuple[int, Any]]:
    return ((number, shortened(record, shorten)) for number, record in records)


def check_file(path: Path, largest: limits.Limit = limits.BYTES) -> None:
    """Refuse a file that is missing or too large."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    largest.check(path.stat().st_size, path)


def _from_records(
    records: Iterable[tuple[int, Any]], header: Header, *, is_limited: bool = True, unit: str = "row"
) -> Table:
    path, rows = header.path, []
    keys: dict[str, Any] = {}
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {number}: expected an object, such as {{"column": "value"}}.')
        keys.update(record)
        rows.append((number, record))
        if is_limited:
            limits.ROWS.check(len(rows), path)
        limits.COLUMNS.check(len(keys), path)
    spellings = list(dict.fromkeys(map(column_name, keys)))
    ours = dict(zip(spellings, header.names(spellings), strict=True))
    names = {key: ours[column_name(key)] for key in keys}
    named = []
    while rows:  # Each record is let go as it is copied.
        number, record = rows.pop()
        cells = {
            names[key]: "true" if value is True else "false" if value is False else value
            for key, value in record.items()
            if value is not None
        }
        if len(cells) < len(record):
            _check_distinct([names[key] for key in record], f"{path}, row {number}")
        if any(cells.values()):
            named.append(FileRow(f"{unit} {number}", cells))
    columns = tuple(dict.fromkeys(names.values()))
    return Table(path, columns, named[::-1], tuple(header.unused(keys)), tuple(spellings))


def _from_grids(grids: list[Grid], header: Header) -> Table:
    grids = [grid for grid in grids if grid.rows]
    tables = {grid.sheet: table for grid in grids if (table := _from_grid(grid, header))}
    if grids and not tables:
        number, cells = grids[0].rows[0]
        raise InputError(
            f"{header.path}: no header row names the columns needed; {grids[0].place(number)} has "
            f"{some(map(quoted, cells), 8)}. {NEEDED}, or name the columns of a file with no header with "
            "--header=question,A,B,C,D,answer: that layout is assumed only where the keys are letters and "
            "show that no other column comes before the options."
        )
    warnings = [warning for table in tables.values() for warning in table.warnings]
    warnings += [
        f"Sheet {grid.sheet!r} ({counted(len(grid.rows), 'row')}) has no header that names the columns "
        "needed, and was left out."
        for grid in grids
        if grid.sheet not in tables
    ]
    columns = [name for table in tables.values() for name in table.columns]
    if len(tables) > 1:
        columns.append("workbook_sheet" if "sheet" in columns else "sheet")
        for sheet, table in tables.items():
            for row in table.rows:
                row.cells[columns[-1]] = sheet
    rows = [row for table in tables.values() for row in table.rows]
    limits.ROWS.check(len(rows), header.path)
    headings = tuple(dict.fromkeys(name for table in tables.values() for name in table.headings))
    return Table(header.path, tuple(dict.fromkeys(columns)), rows, tuple(dict.fromkeys(warnings)), headings)


def _from_grid(grid: Grid, header: Header) -> Table | None:
    """The rows under a grid's header, or None when it has none."""
    if not (found := header.locate(grid.rows)):
        return None
    title, number, headings, body = found
    limits.COLUMNS.check(len(headings), header.path)
    names = header.names(headings)
    _check_distinct(names, f"{header.path}, {grid.place(number)}")
    rows, repeats, short = [], [], []
    for number, cells in body:
        where = grid.place(number)
        if len(cells) > len(names) and "".join(cells[len(names) :]).strip():
            raise InputError(
                f"{header.path}, {where}: {len(cells)} cells under a header of {len(names)}. "
                "Put a cell that contains the delimiter in quotation marks, or name every column."
            )
        if cells == headings:
            repeats.append(where)
            continue
        if len(cells) < len(names) and "".join(headings[len(cells) :]).strip():
            short.append(where)
        rows.append(FileRow(where, dict(zip(names, cells, strict=False))))
    noticed = {
        "Left out as a title above the header": [grid.place(number) for number, _ in title],
        "Left out as a repeat of the header": repeats,
        "Shorter than the header, so the last columns are read as empty": short,
    }
    warnings = [f"{what}: {some(places)}." for what, places in noticed.items() if places]
    warnings = [*header.unused(headings), *grid.warnings, *warnings]
    return Table(header.path, tuple(names), rows, tuple(warnings), tuple(map(column_name, headings)))


def _check_distinct(names: list[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{where}: two columns are named {quoted(repeated[0])}. Rename or delete one.")
