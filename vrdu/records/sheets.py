"""Labels from spreadsheets: a row a file for `--values`, and a row an item for `--rows`."""

import logging
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from vrdu.documents import Document, Question
from vrdu.documents.naming import IMAGE_SUFFIXES
from vrdu.errors import VrduError
from vrdu.records.grids import Grid, read_grids

log = logging.getLogger(__name__)

ABSENT = "-"
ROWS_SHEET = "rows"
NOTES = ("lowest score", "flags", "error")
SCORE, ANSWER_SCORE, PRINTED = " (score)", " (answer score)", " (printed)"
"""With NOTES, the columns that `predict` adds to a sheet. They are not labels."""

_FILE_HEADER = re.compile(r"(file|document|doc|image|source|path)[ _-]?(name|path)?")
_EXTENSIONS = re.compile(r"(\.[a-z][a-z0-9]{1,5})+$")
_DOCUMENT_SUFFIXES = (".pdf", ".json", ".hocr", ".xml", ".tsv", ".txt", *IMAGE_SUFFIXES)


class _Line(NamedTuple):
    number: int
    file: str
    cells: dict[str, str | None]
    answers: dict[str, str | None]


def apply_sheets(
    documents: Iterable[Document],
    *,
    values: str | os.PathLike[str] | None = None,
    rows: str | os.PathLike[str] | None = None,
) -> list[Document]:
    """`documents`, with the fields, class, questions and rows that the sheets give them. Raises VrduError."""
    labelled = list(documents)
    if values is not None:
        for number, lines in _read(Path(values), labelled, items=False).items():
            for line in lines[1:]:
                if (line.cells, line.answers) != (lines[0].cells, lines[0].answers):
                    raise VrduError(
                        f"{values}: rows {lines[0].number} and {line.number} give different values for "
                        f"{line.file}; keep one, or pass a sheet of line items as --rows"
                    )
            document, fields = labelled[number], dict(lines[0].cells)
            class_ = fields.pop("class", None) or document.class_
            own = document.fields or {}
            fields = fields | own if _is_confirmed(document) else own | fields
            questions = _answered(document, lines[0].answers)
            labelled[number] = replace(document, fields=fields or None, class_=class_, questions=questions)
    if rows is not None:
        for number, lines in _read(Path(rows), labelled, items=True).items():
            is_settled = _is_confirmed(labelled[number]) and labelled[number].rows is not None
            if not is_settled and any(line.cells for line in lines):
                items = tuple(line.cells for line in lines if any(line.cells.values()))
                labelled[number] = replace(labelled[number], rows=items)
    return labelled


def _is_confirmed(document: Document) -> bool:
    """Values that come with their boxes were checked against the page, and so outrank a sheet."""
    return document.entities is not None


def _answered(document: Document, answers: dict[str, str | None]) -> tuple[Question, ...] | None:
    """The document's own questions, corrected by `answers`, and then the new ones."""
    if not answers:
        return document.questions
    questions = {asked.question: asked for asked in document.questions or ()}
    spelt = {_title(question): question for question in questions}
    for heading, answer in answers.items():
        question = heading if heading in questions else spelt.get(_title(heading), heading)
        own = questions.get(question)
        if own is None or not (_is_confirmed(document) or answer in own.answers):
            questions[question] = Question(question, (answer,) if answer else ())
    return tuple(questions.values())


def _title(heading: str) -> str:
    return " ".join(heading.casefold().split())


def lists_files(grid: Grid, folder: Path) -> bool:
    """Whether `grid` has a column of file names: by its heading, by an extension, or as found in `folder`."""
    cells = {_plain(cell) for row in grid if sum(map(bool, row)) > 1 for cell in row if cell}
    if any(_FILE_HEADER.fullmatch(cell) or cell.endswith(_DOCUMENT_SUFFIXES) for cell in cells):
        return True
    beside = (name for path in folder.glob("*") if (name := _plain(path.name)).endswith(_DOCUMENT_SUFFIXES))
    return not cells.isdisjoint(map(_stem, beside))


class _Names:
    """Finds the documents that a cell may name."""

    def __init__(self, documents: Sequence[Document], folder: Path) -> None:
        self.folder = folder
        self.known: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, document in enumerate(documents):
            files = {
                document.source,
                document.source.rpartition("#")[2],
                *(page.image for page in document.pages),
            }
            for key in {key for file in files if file for key in _keys(file)}:
                self.known[key].append(number)

    def find(self, cell: str) -> tuple[int, list[int]]:
        """How loosely `cell` had to be read, from 0, and the documents that it then names."""
        paths = [
            os.path.normpath(Path(base, cell.replace("\\", "/")).absolute()) for base in (self.folder, ".")
        ]
        plain = _plain(cell)
        name = plain.rsplit("/", 1)[-1]
        keys = [("exact", path) for path in paths] + [("path", _stem(_plain(path))) for path in paths]
        keys += [
            (kind, _stem(text) if kind == "stem" else text)
            for text in (plain, name)
            for kind in ("tail", "stem")
        ]
        keys += [("number", name)] * name.isdigit()  # A spreadsheet makes 7 of the name 007.
        return next(
            ((n, self.known[key]) for n, key in enumerate(keys) if cell and key in self.known), (0, [])
        )


def _keys(file: str) -> Iterator[tuple[str, str]]:
    path = os.path.normpath(Path(file).absolute())
    parts = _plain(path).split("/")
    yield from [
        ("exact", path),
        ("path", _stem(_plain(path))),
        ("number", _stem(parts[-1]).lstrip("0") or "0"),
    ]
    for tail in ("/".join(parts[start:]) for start in range(1, len(parts))):
        yield from [("tail", tail), ("stem", _stem(tail))]


def _plain(path: str) -> str:
    return os.path.normpath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/")).replace(
        os.sep, "/"
    )


def _stem(path: str) -> str:
    return _EXTENSIONS.sub("", path)


def _read(path: Path, documents: Sequence[Document], *, items: bool) -> dict[int, list[_Line]]:
    """The sheet's lines for each document that it names."""
    names = _Names(documents, path.parent)
    spelt = {name.casefold(): name for each in documents for name in each.fields or ()}
    spelt |= {entity.label.casefold(): entity.label for each in documents for entity in each.entities or ()}
    named: dict[int, list[tuple[int, _Line]]] = defaultdict(list)
    lines = list(_lines(path, *_choose(path, names, items), spelt, items))
    for line in lines:
        later = [
            text for cell in (line.cells | line.answers).values() for text in (cell or "").splitlines()[1:]
        ]
        if any(
            "." in name and names.find(name)[1] for text in later for name in re.split(r"[,;\t|]", text)[:-1]
        ):
            raise VrduError(f"{path}: row {line.number} runs on into the next; close its quote")
        looseness, numbers = names.find(line.file)
        if len(numbers) > 1:
            both = " and ".join(documents[number].source for number in numbers[:2])
            raise VrduError(f"{path}: row {line.number} names {line.file}, which fits {both}; add its folder")
        if numbers:
            named[numbers[0]].append((looseness, line))
    # A row for 2023/a.pdf does not label 2024/a.pdf if that has a row of its own.
    matched = {}
    for number, own in named.items():
        closest = min(own, key=lambda pair: pair[0])
        folder = Path(_plain(closest[1].file)).parent
        matched[number] = [
            line for n, line in own if n == closest[0] or Path(_plain(line.file)).parent in (folder, Path())
        ]
    used = {line.number for own in matched.values() for line in own}
    if unused := [line for line in lines if line.number not in used]:
        first = f"row {unused[0].number}: {unused[0].file or 'no file name'}"
        log.warning("%s: %d rows name none of the documents given (%s)", path, len(unused), first)
    return matched


def _choose(path: Path, names: _Names, items: bool) -> tuple[Grid, int, int]:
    """The grid that holds the labels, its header row and the column of file names."""
    found = []
    for title, grid in read_grids(path).items():
        hits: dict[int, list[int]] = defaultdict(list)
        for number, row in enumerate(grid):
            for column, cell in enumerate(row if len(row) > 1 else ()):
                if names.find(cell)[1]:
                    hits[column].append(number)
        for column, numbers in hits.items():
            above = [n for n in range(numbers[0]) if len(grid[n]) > column and sum(map(bool, grid[n])) > 1]
            titled = [n for n in above if _FILE_HEADER.fullmatch(grid[n][column].casefold())]
            headers = titled or [n for n in above if not _EXTENSIONS.search(grid[n][column].casefold())]
            header = max(headers, key=lambda n: sum(map(bool, grid[n])), default=None)
            rank = (title.casefold() in (ROWS_SHEET, "items")) == items, bool(titled), len(numbers)
            found.append((rank, grid, header, column))
    if not found:
        raise VrduError(
            f"{path}: no row names any of the documents given; the sheet needs a header, "
            "a column of file names and a column for each field"
        )
    _, grid, header, column = max(found, key=lambda each: each[0])
    if header is None:
        raise VrduError(f"{path}: has no header above its first file; add a row that names each column")
    return grid, header, column


def _columns(
    path: Path, headings: Sequence[str], file_column: int, spelt: dict[str, str]
) -> tuple[dict[int, str], dict[int, str]]:
    """The label of each column of values, and the question of each column of answers.

    A typed heading that ends in a question mark may be either, so it is both.
    """
    titles = list(map(_title, headings))
    predicted = any(title == NOTES[0] or title.endswith((SCORE, ANSWER_SCORE)) for title in titles)
    answered = {title.removesuffix(ANSWER_SCORE) for title in titles if title.endswith(ANSWER_SCORE)}
    labels, questions = {}, {}
    for column, title in enumerate(titles):
        is_note = predicted and (title in NOTES or title.endswith((SCORE, ANSWER_SCORE, PRINTED)))
        if title and column != file_column and not is_note:
            name = title.removesuffix(" (field)")
            if name not in answered:
                labels[column] = spelt.get(name, name)
            if name in answered or name.endswith(("?", "\uff1f")):
                questions[column] = headings[column].removesuffix(" (field)")
    for names in (labels, questions):
        if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
            raise VrduError(f"{path}: two columns are named {twice[0]!r}; rename one")
    return labels, questions


def _lines(
    path: Path, grid: Grid, header: int, file_column: int, spelt: dict[str, str], items: bool
) -> Iterator[_Line]:
    titles = list(map(_title, grid[header]))
    labels, questions = _columns(path, grid[header], file_column, spelt)
    file, filled = "", set[int]()
    for number, row in enumerate(grid[header + 1 :], header + 2):
        if not any(row) or row == grid[header]:
            file = ""
            continue
        for column, cell in enumerate(row):
            # A first column with no name is a row number, as data frames write it.
            if cell and column not in (0, file_column) and not "".join(titles[column : column + 1]):
                raise VrduError(
                    f"{path}: row {number} has {cell!r} under no heading; name its column, "
                    "or put quotes around values that hold the separator"
                )
        # People name the file only on its first item.
        file = "".join(row[file_column : file_column + 1]) or (file if items else "")
        typed = {n: None if cell in (ABSENT, "–", "—") else cell for n, cell in enumerate(row) if cell}
        filled |= typed.keys()
        cells, answers = ({names[n]: typed[n] for n in typed if n in names} for names in (labels, questions))
        yield _Line(number, file, cells, answers)
    if empty := [name for column, name in (labels | questions).items() if column not in filled]:
        log.warning("%s: nothing is typed under %s, so nothing is learnt there", path, ", ".join(empty))
