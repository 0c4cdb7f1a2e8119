"""PDFs through PDFium: the words of the text layer, and pictures of pages.

PDFium can crash or hang, and takes one thread at a time, so this module is for the guarded child alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from math import cos, prod, sin, sqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from vrdu.documents.geometry import main_turn, stands_alone, turn_for, turned
from vrdu.documents.guard import begin_page
from vrdu.documents.model import Box, Page, Word, enclose
from vrdu.documents.options import ReadOptions
from vrdu.errors import VrduError

if TYPE_CHECKING:
    from PIL.Image import Image

_OCR_WIDTH, _MAX_OCR_PIXELS = 1700, 16e6
_LINE_END_HYPHENS = "\x02\ufffe"
_FEW_WORDS = 20
_IN_PAGE = raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject
_IN_FORM = raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject


def page_sizes(path: Path, options: ReadOptions) -> list[tuple[float, float]]:
    with _opened(path, options) as document:
        return [document.get_page_size(frame) for frame in range(len(document))]


def render(path: Path, frame: int, options: ReadOptions, *, longest: int | None = None) -> Image:
    """A page as a viewer shows it, `longest` pixels on its long side or else at a size that suits OCR."""
    with _opened(path, options) as document, closing(_page(document, frame)) as page:
        pictures = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        for picture in pictures:
            options.check_pixels(prod(picture.get_px_size()))
            # A scan placed a millionth of a point off the page would be stretched by a pixel, and blurred.
            picture.set_matrix(pdfium.PdfMatrix(*(round(value, 4) for value in picture.get_matrix().get())))
        zoom = longest / max(page.get_size()) if longest else _ocr_zoom(page, pictures)
        # PDFium rounds sizes up, so an exact fit could come out a pixel too large.
        with closing(page.render(scale=zoom * (1 - 1e-6))) as bitmap:
            return bitmap.to_pil().convert("RGB")


def text_layer(path: Path, options: ReadOptions) -> list[tuple[Page, bool]]:
    """Each page upright and in points, and whether it shows text that only OCR can read."""
    pages = []
    with _opened(path, options) as document:
        for frame in range(len(document)):
            with closing(_page(document, frame)) as page:
                pages.append(_read_page(page, options))
    return pages


@contextmanager
def _opened(path: Path, options: ReadOptions) -> Iterator[pdfium.PdfDocument]:
    try:
        with closing(pdfium.PdfDocument(path, password=options.password)) as document:
            options.check_pages(len(document))
            if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
                document.init_forms()
            yield document
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            cause = "does not open with that password" if options.password else "is encrypted"
            raise VrduError(f"{cause}; give its password with --password") from error
        raise VrduError("is not a PDF, or is damaged or cut short; copy or export it again") from error


def _page(document: pdfium.PdfDocument, frame: int) -> pdfium.PdfPage:
    """What was typed into a form is in annotations, which only flattening puts in the text layer."""
    begin_page(frame)
    page = document[frame]
    if raw.FPDFPage_GetAnnotCount(page) and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == 1:
        page.close()
        return document[frame]
    return page


def _ocr_zoom(page: pdfium.PdfPage, pictures: Sequence[pdfium.PdfImage]) -> float:
    """A scan is drawn pixel for pixel if it can be: PDFium's resampling differs with the direction."""
    width, height = page.get_size()
    usual = _OCR_WIDTH / min(width, height)
    own = sqrt(prod(pictures[0].get_px_size()) / (width * height)) if len(pictures) == 1 else 0
    return min(own if 0.7 * usual < own < 1.6 * usual else usual, sqrt(_MAX_OCR_PIXELS / (width * height)))


def _read_page(page: pdfium.PdfPage, options: ReadOptions) -> tuple[Page, bool]:
    left, bottom, right, top = page.get_bbox()
    words, directions = [], []
    with closing(page.get_textpage()) as text:
        for characters, (x0, y0, x1, y1), angle in _words(text):
            # What lies outside the crop box is not on the page.
            if x1 >= left and x0 <= right and y1 >= bottom and y0 <= top:
                box = round(x0 - left, 2), round(top - y1, 2), round(x1 - left, 2), round(top - y0, 2)
                words.append(Word(characters, box))
                directions.append((characters, turn_for(cos(angle), sin(angle))))
                options.check_words(len(words))
    letters = "".join(word.text for word in words)
    n_unmapped = len(letters) - sum(map(str.isprintable, letters)) + letters.count("\ufffd")
    is_garbled = n_unmapped > 0.3 * len(letters)
    rotation = page.get_rotation()
    stored = Page(
        round(right - left, 2),
        round(top - bottom, 2),
        () if is_garbled else tuple(words),
        turn=-rotation % 360,
    )
    upright = turned(stored, main_turn(directions) if stored.words else rotation)
    return upright, is_garbled or _hides_text(page, stored.words)


def _words(text: pdfium.PdfTextPage) -> Iterator[tuple[str, Box, float]]:
    """Each word's text, its box in PDF space, and the clockwise angle of its first character."""
    rectangle, handle = raw.FS_RECTF(), text.raw
    characters: list[str] = []
    boxes: list[Box] = []
    n_characters = text.count_chars()
    for index in range(n_characters + 1):
        code = raw.FPDFText_GetUnicode(handle, index) if index < n_characters else 32
        character = chr(code) if code <= 0x10FFFF else "\ufffd"
        box = None
        if not character.isspace() and raw.FPDFText_GetLooseCharBox(handle, index, rectangle):
            box = rectangle.left, rectangle.bottom, rectangle.right, rectangle.top
        if boxes and (
            box is None or _apart(boxes[-1], box) or stands_alone(character) or stands_alone(characters[-1])
        ):
            # A character outside the basic plane arrives as two surrogates.
            word = "".join(characters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield word, enclose(boxes), raw.FPDFText_GetCharAngle(handle, index - len(boxes))
            characters, boxes = [], []
        if box is not None:
            characters.append("-" if character in _LINE_END_HYPHENS else character)
            boxes.append(box)


def _apart(one: Box, other: Box) -> bool:
    """PDFium marks most gaps with a space, but not after a hyphen or between cells drawn out of order."""
    if other[0] <= one[2] and one[0] <= other[2] and other[1] <= one[3] and one[1] <= other[3]:
        return False
    gap = max(other[0] - one[2], one[0] - other[2], other[1] - one[3], one[1] - other[3])
    return gap > 0.5 * max(one[2] - one[0], one[3] - one[1], other[2] - other[0], other[3] - other[1])


def _hides_text(page: pdfium.PdfPage, words: Sequence[Word]) -> bool:
    """Whether a large picture has hardly any words over it, or letters may have been drawn as outlines."""
    left, bottom, right, top = page.get_bbox()
    pictures = list(_picture_boxes(page, page.raw))
    if len(words) < _FEW_WORDS:
        paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH])
        n_strokes = sum(raw.FPDFPath_CountSegments(item) for item in paths)
        if n_strokes > 500 or (pictures and not words):
            return True
    areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in pictures]
    if sum(areas) <= 0.1 * (right - left) * (top - bottom):
        return False
    # Scanners may cut a page into strips; a logo beside them is left out.
    x0, y0, x1, y1 = enclose(box for box, area in zip(pictures, areas, strict=True) if area > max(areas) / 4)
    over = [
        top - word.box[3]
        for word in words
        if x0 <= left + word.box[0] <= x1 and y0 <= top - word.box[3] <= y1
    ]
    # A stamp or a fax header can be wordy, but it stays at an edge or two.
    return len(over) < _FEW_WORDS or len({int(12 * (y - y0) / (y1 - y0)) for y in over}) < 4


def _picture_boxes(page: pdfium.PdfPage, holder: Any) -> Iterator[Box]:
    """The pictures in the page or a form XObject. `get_objects` wraps every stroke, which is far slower."""
    count, get = _IN_PAGE if holder is page.raw else _IN_FORM
    for index in range(count(holder)):
        item = get(holder, index)
        if (kind := raw.FPDFPageObj_GetType(item)) == raw.FPDF_PAGEOBJ_IMAGE:
            yield pdfium.PdfObject(item, page).get_bounds()
        elif kind == raw.FPDF_PAGEOBJ_FORM:
            # An object inside a form gives its bounds in that form's space.
            matrix = pdfium.PdfObject(item, page).get_matrix()
            yield from (matrix.on_rect(*box) for box in _picture_boxes(page, item))
