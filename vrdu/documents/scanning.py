"""Words from PDFs and images: the text layer where there is one, and OCR where there is not.

This runs in the guarded child.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from vrdu.documents.formats import explained
from vrdu.documents.geometry import resized, turned
from vrdu.documents.guard import loading
from vrdu.documents.kinds import Kind, kind_of
from vrdu.documents.model import Box, Document, Page
from vrdu.documents.naming import absolute
from vrdu.documents.ocr import Scanner
from vrdu.documents.options import ReadOptions
from vrdu.documents.pictures import load_image, picture_sizes


def read_picture(path: Path, options: ReadOptions) -> Document:
    """Raises VrduError, without naming the file."""
    with explained("PDF or image"):
        found = list(_read_pdf(path, options) if kind_of(path) is Kind.PDF else _read_image(path, options))
    image = str(absolute(path))
    pages = tuple(replace(page, image=image, frame=frame) for frame, (page, _) in enumerate(found))
    return Document(pages=pages, ocr=options.ocr if any(scanned for _, scanned in found) else None)


def _read_image(path: Path, options: ReadOptions) -> Iterator[tuple[Page, bool]]:
    scanner = Scanner(path, options)
    for frame in range(len(picture_sizes(path, options))):
        yield scanner.read(frame, partial(load_image, path, frame, options)), True


def _read_pdf(path: Path, options: ReadOptions) -> Iterator[tuple[Page, bool]]:
    with loading():
        from vrdu.documents import pdf

    scanner = Scanner(path, options)
    for frame, (page, hides_text) in enumerate(pdf.text_layer(path, options)):
        if hides_text:
            page = _merged(page, scanner.read(frame, partial(pdf.render, path, frame, options)))
        yield page, hides_text


def _merged(layer: Page, scan: Page) -> Page:
    """The text layer is exact, so OCR only adds the words that it lacks. OCR sets the turn."""
    if not scan.words:
        return layer
    layer = turned(layer, (scan.turn - layer.turn) % 360)
    scan = resized(scan, layer.width, layer.height)
    new = (word for word in scan.words if not any(_same_place(word.box, old.box) for old in layer.words))
    return replace(layer, words=(*layer.words, *new))


def _same_place(one: Box, other: Box) -> bool:
    """A watermark's box covers many words of the scan, but is far larger than they are."""
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    thin, thick = sorted(min(box[2] - box[0], box[3] - box[1]) for box in (one, other))
    smaller = min((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return width > 0 and width * height > smaller / 2 and thick < 4 * thin
