"""Damaged, oversized and endless files, for the checks in `safety.py` and for the tests."""

import io
import json
import random
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import openpyxl
import pypdfium2
from PIL import Image

from vrdu.documents import Document, Page, Word, to_json


def damaged(data: bytes, chance: random.Random) -> bytes:
    """Cut short, with bytes changed, or with numbers and strings swapped for awkward values."""
    kind, changed = chance.randrange(6), bytearray(data)
    if kind == 0:
        return data[: chance.randrange(len(data))]
    if kind == 1:
        for _ in range(chance.randint(1, 8)):
            changed[chance.randrange(min(len(data), chance.choice([300, len(data)])))] = chance.randrange(256)
        return bytes(changed)
    values = [match.span() for match in re.finditer(rb'-?\d+(\.\d+)?|"[^"\n]{0,30}"(?!:)', data)]
    awkward = [b"0", b"-1", b"1e308", b"9" * 25, b"null", b'""', b'"nan"', b"[]", b"{}", b"true"]
    for start, end in sorted(
        chance.sample(values, min(len(values), chance.choice([1, 3, 30]))), reverse=True
    ):
        changed[start:end] = chance.choice(awkward)
    return bytes(changed)


def damaged_inside(data: bytes, chance: random.Random) -> bytes:
    """A workbook, or a task file's header, is damaged in one part, so that its wrapping stays sound."""
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as book:
            name = chance.choice(book.namelist())
            return _with_part(data, name, damaged(book.read(name), chance))
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    header["__metadata__"]["vrdu"] = damaged(header["__metadata__"]["vrdu"].encode(), chance).decode(
        "latin-1"
    )
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data[end:]


def workbook(*rows: list[object]) -> bytes:
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def _with_part(data: bytes, name: str, part: bytes) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for other in old.namelist():
            new.writestr(other, part if other == name else old.read(other))
    return file.getvalue()


def _pdf(content: bytes, *forms: bytes, filters: bytes = b"") -> bytes:
    """One page, in which each stream can draw the next as /X. PDFium finds the objects with no index."""

    def stream(keys: bytes, data: bytes) -> bytes:
        return b"<<%b/Length %d>>stream\n%b\nendstream" % (keys, len(data), data)

    uses = b"/Resources<</XObject<</X %d 0 R>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R%b>>" % (uses % 5),
        stream(filters, content),
        *(stream(b"/Subtype/Form/BBox[0 0 612 792]" + uses % n, form) for n, form in enumerate(forms, 6)),
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def endless_pdf() -> bytes:
    """Forms in forms, which have PDFium parse one long comment a trillion times in little memory."""
    return _pdf(b"/X Do", *[b"/X Do " * 100] * 6, b"%" + b"x" * 200_000)


def swelling_pdf() -> bytes:
    """Forms in forms, for which PDFium would make a trillion rectangles."""
    return _pdf(b"/X Do", *[b"/X Do " * 100] * 5, b"0 0 1 1 re f " * 100)


def oversized(folder: Path) -> Iterator[Path]:
    with (folder / "large.pdf").open("wb") as file:
        file.truncate(501 * 10**6)
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(2001):
            document.new_page(612, 792)
        document.save(folder / "long.pdf")
    (folder / "pages.json").write_bytes(to_json(Document(pages=(Page(9, 9, ()),) * 2001)))
    for name, n_words in [("words.json", 20_001), ("million.json", 10**6)]:
        (folder / name).write_bytes(
            to_json(Document(pages=(Page(9, 9, (Word("a", (0, 0, 1, 1)),) * n_words),)))
        )
    (folder / "boxes.csv").write_text("0,0,9,0,9,9,0,9,a\n" * 10**6)
    dot = Image.new("1", (1, 1))
    dot.save(folder / "frames.tif", save_all=True, append_images=[dot] * 2000)
    Image.new("1", (13_000, 12_000)).save(folder / "pixels.png")
    (folder / "endless.pdf").write_bytes(endless_pdf())
    (folder / "swelling.pdf").write_bytes(swelling_pdf())
    squeeze = zlib.compressobj(1)
    spaces = b"".join(squeeze.compress(b" " * 10**7) for _ in range(150)) + squeeze.flush()
    (folder / "bomb.pdf").write_bytes(
        _pdf(zlib.compress(spaces), filters=b"/Filter[/FlateDecode/FlateDecode]")
    )
    sheet = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>%b'
    for name, rows in [("bomb.xlsx", b"<row/>" * 10**8), ("far.xlsx", b'<row r="2000000000"/>')]:
        part = sheet % rows + b"</sheetData></worksheet>"
        (folder / name).write_bytes(_with_part(workbook(["file"]), "xl/worksheets/sheet1.xml", part))
    with (folder / "sheet.csv").open("wb") as file:
        file.truncate(501 * 10**6)
    fields = {f"label {number}": "a" for number in range(201)}
    page = Page(9, 9, (Word("a", (0, 0, 1, 1)),))
    (folder / "labels.json").write_bytes(to_json(Document(pages=(page,), fields=fields)))
    yield from sorted(folder.iterdir())
