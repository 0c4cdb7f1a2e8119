"""Spreadsheets: a row a document, and a row a line item. Corrected, they serve as `--values` and `--rows`."""

import csv
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import IO

import msgspec

from vrdu.errors import UsageError, VrduError
from vrdu.files import replacing
from vrdu.records.grids import FORMULA_STARTS, read_grids
from vrdu.records.results import Field, Result, list_flags, lowest_score
from vrdu.records.review import Entry
from vrdu.records.sheets import ABSENT, ANSWER_SCORE, NOTES, PRINTED, ROWS_SHEET, SCORE, lists_files
from vrdu.records.writers.text import Add

Cell = str | Decimal | date | None
_Stored = tuple[str, str | None]
"""A cell in the spool: the name of its type, and its text."""
_READ = {"str": str, "Decimal": Decimal, "date": date.fromisoformat}
_DOCUMENTS_SHEET = "documents"
_ROWS_TO_LOOK_AT = 100


class _Table:
    """Rows wait in a nameless file, because the header is known only after the last of them."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool, self.n_rows = spool, 0
        self.columns: dict[str, int] = {"source": 0}

    def add(self, *groups: Mapping[str, Cell]) -> None:
        """Each group of cells keeps its columns to the right of the group before."""
        row: dict[str, _Stored] = {}
        for place, group in enumerate(groups):
            for name, cell in group.items():
                title = f"{name} (field)" if place == 1 and name in ("source", *NOTES) else name
                self.columns.setdefault(title, place)
                row[title] = type(cell).__name__, None if cell is None else str(cell)
        self.spool.write(msgspec.json.encode(row) + b"\n")
        self.n_rows += 1

    def __iter__(self) -> Iterator[list[Cell]]:
        header = sorted(self.columns, key=self.columns.__getitem__)
        yield list(header)
        self.spool.seek(0)
        for row in map(msgspec.json.decode, self.spool):
            cells = (row.get(name, ("", None)) for name in header)
            yield [None if text is None else _READ[kind](text) for kind, text in cells]  # type: ignore[operator]


def rows_path(path: Path) -> Path:
    return path.with_suffix(".rows" + path.suffix)


def refuse_typed_sheet(path: Path) -> None:
    """Raise UsageError if `path` may hold someone's labels, which no run could make again."""
    if not path.is_file() or _is_output(path):
        return
    # A sheet that cannot be read is no output either, and may be typed in another encoding.
    with suppress(VrduError):
        grids = read_grids(path, n_rows=_ROWS_TO_LOOK_AT).values()
        if not any(lists_files(grid, path.parent) for grid in grids):
            return
    raise UsageError(
        f"{path}: is not an output of predict, and may hold your labels; "
        "choose another --out, or remove it first"
    )


def _is_output(path: Path) -> bool:
    with suppress(VrduError):
        grids = read_grids(path, n_rows=1)
        for header in grids.get(",") or grids.get(_DOCUMENTS_SHEET, []):
            return header == ["source"] or (header[:1] == ["source"] and NOTES[0] in header)
    return False


@contextmanager
def write_tables(path: Path) -> Iterator[Add]:
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(path))
        documents, items = (
            _Table(stack.enter_context(tempfile.TemporaryFile(dir=draft.parent))) for _ in "di"
        )
        has_rows = False

        def add(entry: Entry) -> None:
            nonlocal has_rows
            result = entry.result
            has_rows |= result.rows is not None
            _add_result(documents, result)
            for row in result.rows or ():
                _add_result(items, Result(result.source, fields=row), whole=False)

        yield add
        if path.suffix.lower() == ".xlsx":
            _save_workbook(
                draft, path, {_DOCUMENTS_SHEET: documents} | ({ROWS_SHEET: items} if has_rows else {})
            )
        else:
            _save_csv(draft, documents)
            if has_rows:
                _save_csv(stack.enter_context(replacing(rows_path(path))), items)
            elif _is_output(rows_path(path)):
                rows_path(path).unlink()  # An earlier run's items would pass for this one's.


def _add_result(table: _Table, result: Result, *, whole: bool = True) -> None:
    fields = result.fields or {}
    values: dict[str, Cell] = {} if result.class_ is None else {"class": result.class_}
    values |= {name: _value(field) for name, field in fields.items()}
    values |= {answer.question: answer.text or ABSENT for answer in result.answers or ()}
    # Labels that occur many times have no one value, so they are listed, as notes.
    listed: dict[str, Cell] = {}
    for span in result.other_entities:
        name = span.label + PRINTED
        listed[name] = f"{listed[name]}\n{span.text}" if name in listed else span.text
    if result.pairs is not None:
        listed["pairs" + PRINTED] = "\n".join(f"{pair.key.text} → {pair.value.text}" for pair in result.pairs)
    notes = _score(lowest_score(result)), "; ".join(list_flags(result)) or None, result.error
    scores = {name + SCORE: _score(field.score) for name, field in fields.items()}
    scores |= {answer.question + ANSWER_SCORE: _score(answer.score) for answer in result.answers or ()}
    printed = {
        name + PRINTED: each.text for name, each in fields.items() if each.value not in (None, each.text)
    }
    noted = dict(zip(NOTES, notes if whole else notes[:2], strict=False))
    table.add(
        {"source": result.source}, values, listed, noted, scores if whole else {}, printed if whole else {}
    )


def _value(field: Field) -> Cell:
    """The typed value, or the printed text where there is none."""
    if field.value is None:
        return field.text or ABSENT
    if isinstance(field.value, str):
        return date.fromisoformat(field.value) if _is_date(field.value) else field.value
    number = Decimal(repr(field.value))
    cents = re.search(r"[.,]\d\d(?!\d)", field.text or "") and round(field.value, 2) == field.value
    return Decimal(f"{number:.2f}" if cents else f"{number.normalize():f}")


def _is_date(text: str) -> bool:
    try:
        # A workbook cannot hold a day before 1900.
        return date.fromisoformat(text).isoformat() == text and text >= "1900-03"
    except ValueError:
        return False


def _score(score: float | None) -> Decimal | None:
    return None if score is None else Decimal(f"{score:.3f}")


def _save_csv(path: Path, table: _Table) -> None:
    def guarded(cell: Cell) -> Cell:
        runs = isinstance(cell, str) and cell != ABSENT and cell.lstrip(" ").startswith(FORMULA_STARTS)
        return f"'{cell}" if runs else cell

    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(guarded, row) for row in table)


def _save_workbook(draft: Path, path: Path, tables: dict[str, _Table]) -> None:
    from xlsxwriter import Workbook

    # Its scratch files hold the cells, and a kill must not leave them in the machine's temporary folder.
    settings = {"constant_memory": True, "use_zip64": True, "tmpdir": draft.parent}
    with draft.open("wb") as file, Workbook(file, settings) as book:
        bold, styles = book.add_format({"bold": True}), {}
        for title, table in tables.items():
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 1)
            sheet.set_column(0, len(table.columns) - 1, 20)
            sheet.autofilter(0, 0, table.n_rows, len(table.columns) - 1)
            for number, row in enumerate(table):
                for column, cell in enumerate(row):
                    form = _number_format(cell)
                    if form not in styles:
                        styles[form] = book.add_format({"num_format": form})
                    write = sheet.write_string if isinstance(cell, str) else sheet.write
                    if cell is not None and write(number, column, cell, styles[form] if number else bold):
                        raise VrduError(
                            f"{path}: row {number + 1} of {title} is past what a workbook holds "
                            "(1,048,576 rows, 32,767 characters a cell); write .csv or .jsonl"
                        )


def _number_format(cell: Cell) -> str:
    if isinstance(cell, Decimal):
        return re.sub(r"\d", "0", "0" + "".join(f"{cell:f}".partition(".")[1:]))
    # `@` keeps the leading zeros of whatever is typed over the cell, too.
    return "yyyy-mm-dd" if isinstance(cell, date) else "@"
