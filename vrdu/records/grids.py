"""CSV and xlsx files as grids of text."""

import csv
import io
import re
import warnings
import zlib
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from vrdu.errors import VrduError

Grid = list[list[str]]

SEPARATORS = (",", ";", "\t", "|")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a CSV cell that starts with one of these, unless an apostrophe goes before it."""

_MAX_BYTES = 500 * 10**6
_MAX_ROWS = 1 << 20
"""No spreadsheet has more. openpyxl makes up every row below the number that one claims."""
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)
"""What openpyxl and zipfile raise on a damaged workbook, besides errors of their own."""


def read_grids(path: Path, *, n_rows: int | None = None) -> dict[str, Grid]:
    """A workbook's visible sheets by name, or a CSV file as split by each separator that it may use.

    With `n_rows`, only that many from the top of each.
    """
    try:
        _check_size(path, path.stat().st_size, n_rows)
        data = path.read_bytes()
        if data.startswith(b"PK\x03\x04"):
            _check_size(path, sum(part.file_size for part in ZipFile(io.BytesIO(data)).infolist()), n_rows)
            with warnings.catch_warnings(action="ignore"):
                return _workbook(data, n_rows)
        text = data.decode("utf-8-sig")
        return {separator: _table(text, separator, n_rows) for separator in SEPARATORS}
    except MemoryError as error:
        raise VrduError(f"{path}: needs more memory than there is; split it") from error
    except (*_DAMAGE, OSError, BadZipFile, csv.Error, zlib.error) as error:
        if cause := getattr(error, "strerror", None):
            raise VrduError(f"{path}: cannot be read ({cause}); check the path") from error
        raise VrduError(
            f"{path}: is neither UTF-8 CSV nor xlsx; save it as 'CSV UTF-8' or as xlsx"
        ) from error


def _check_size(path: Path, n_bytes: int, n_rows: int | None) -> None:
    if n_rows is None and n_bytes > _MAX_BYTES:
        raise VrduError(f"{path}: over the limit of {_MAX_BYTES // 10**6} MB in a sheet, unpacked; split it")


def _table(text: str, separator: str, n_rows: int | None) -> Grid:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return [[_unguarded(cell.strip()) for cell in row] for row in islice(rows, n_rows)]


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith((*FORMULA_STARTS, "0")) else cell


def _workbook(data: bytes, n_rows: int | None) -> dict[str, Grid]:
    from openpyxl import load_workbook

    grids = {}
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs state a wrong size, which would hide rows.
            rows = islice(sheet.rows, _MAX_ROWS + 1 if n_rows is None else n_rows)
            grids[sheet.title] = [[_shown(cell.value, cell.number_format) for cell in row] for row in rows]
            if len(grids[sheet.title]) > _MAX_ROWS:
                raise ValueError("too many rows")
    return grids


def _shown(value: object, number_format: str | None) -> str:
    """A cell much as its spreadsheet shows it, but with dates in ISO form."""
    form = number_format or ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        if "%" in form:
            return f"{100 * value:.12g}%"
        if re.fullmatch("00+", form):
            return f"{value:0{len(form)}.0f}"
        if (places := re.search(r"0\.(0+)", form)) and abs(round(value, len(places[1])) - value) < 1e-9:
            return f"{value:.{len(places[1])}f}"
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    return "" if value is None else str(value).strip()
