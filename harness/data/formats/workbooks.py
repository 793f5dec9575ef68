"""Excel workbooks."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from harness.core.errors import InputError
from harness.data import limits
from harness.data.cells import Grid, column_name
from harness.data.messages import counted, some

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d{1,12})["'][^<>]*(?<!/)>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?=[\s>/])(?![^<>]*\sr=)")
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*?\sr=["'](\d{1,12}))?""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s>/]")
_SHARED_USE = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})<""")


def read_workbook(path: Path, sheet: str | None) -> list[Grid]:
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = [found.name for found in book.sheets_metadata if found.typ == SheetTypeEnum.WorkSheet]
            chosen = [name for name in names if sheet is None or column_name(name) == column_name(sheet)]
            if not chosen:
                raise InputError(
                    f"{path}: no sheet is named {sheet!r}. Give --sheet one of: {some(names, 20)}."
                )
            return [_grid(book.get_sheet_by_name(name, load_merged_cells=True)) for name in chosen]
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InputError(
            f"{path}: not a readable workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def _check_size(path: Path) -> None:
    """Refuse a vast workbook. The reader fills each sheet's rectangle and copies shared text to each cell."""
    with zipfile.ZipFile(path) as archive:
        limits.BYTES.check(sum(member.file_size for member in archive.infolist()), path)
        parts = {}
        for member in archive.infolist():
            with archive.open(member) as file:
                parts[member.filename.lower()] = file.read(member.file_size + 1)
    shared = [len(text) for text in _SHARED_TEXT.split(parts.get("xl/sharedstrings.xml", b""))[1:]]
    cells = copied = 0
    for xml in parts.values():
        height, width = _extent(xml)
        limits.ROWS.check(height - 1, path)
        limits.COLUMNS.check(width, path)
        cells += height * width
        copied += sum(
            shared[index] for use in _SHARED_USE.finditer(xml) if (index := int(use[1])) < len(shared)
        )
    limits.VALUES.check(cells, path)
    limits.BYTES.check(copied, path)


def _extent(xml: bytes) -> tuple[int, int]:
    """Upper bounds on the rows and columns that a sheet's filled cells reach."""
    height, letters = 0, set()
    for cell in _FILLED_CELL.finditer(xml):
        height = max(height, int(cell[2]))
        letters.add(cell[1])
    width = max(map(_column_number, letters), default=0)
    if _UNPLACED_CELL.search(xml):  # Such a cell follows the one before it, in its row or the next.
        rows = _ROW.split(xml)
        height = max([height, *(int(number) for number in rows[1::2] if number)]) + rows[1::2].count(None)
        width += max(len(_UNPLACED_CELL.findall(row)) for row in rows[::2])
    return height, width


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters.upper()[:5])))


def _grid(sheet: CalamineSheet) -> Grid:
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in values[top + 1 : bottom + 1]:  # A passage merged down its questions belongs to each.
            row[left : left + 1] = values[top][left : left + 1]
    rows = [(number, [_spelt(value) for value in row]) for number, row in enumerate(values, 1)]
    grid = Grid([(number, cells) for number, cells in rows if "".join(cells).strip()], sheet.name)
    if unsure := [grid.place(number) for number, row in enumerate(values, 1) if not all(map(_is_plain, row))]:
        grid.warnings.append(
            f"Dates, fractions or formula errors in {counted(len(unsure), 'row')} are read as stored, not as "
            f"displayed (50% as 0.5): {some(unsure)}. Format such cells as text to keep their spelling."
        )
    return grid


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and value.is_integer())


def _spelt(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    return value.value if isinstance(value, CellError) else str(value)
