"""Which reader a file needs, and one line of explanation when it fails."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from vrdu.documents.kinds import Kind, kind_of
from vrdu.documents.labels import Labels
from vrdu.documents.model import Document
from vrdu.documents.naming import LINES_SUFFIXES
from vrdu.documents.options import ReadOptions
from vrdu.documents.readers import (
    azure,
    cord,
    docling,
    doctr,
    funsd,
    google,
    hocr,
    label_studio,
    native,
    paddle,
    questions,
    sroie,
    tesseract,
    textract,
    values,
    xml_layouts,
)
from vrdu.errors import VrduError


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[Any], Document | Labels]
    split: Callable[[Any], Iterable[tuple[str, str | None, Any]]] | None = None


@dataclass(frozen=True)
class Entry:
    """What one file says about one document. `name` tells it from the others in a file of many."""

    path: Path
    format: Format
    data: Any
    name: str | None = None
    picture: str | None = None

    def read(self) -> Document | Labels:
        with explained(self.format.name):
            content = self.format.read(self.data)
            if isinstance(content, Document) and self.format != NATIVE:
                # Readers pass on what the file holds, so types are checked once, here.
                content = msgspec.convert(msgspec.to_builtins(content), Document)
            return content


def _refuse(message: str) -> Document:
    raise VrduError(message)


NATIVE = Format("native JSON", native.read)
FUNSD = Format("FUNSD", funsd.read)
FAILURE = Format("failure", _refuse)
LINE = Format("JSON Lines", _refuse)
"""A line that is still text, so that another process can parse it, with `parsed`."""

# The first format to have one of its keys in the file wins. A dot steps into an object, or into the first
# item of a list, and a plus joins keys that must all be there.
_JSON_FORMATS = {
    FUNSD: "form.words",
    Format("XFUND", funsd.read_xfund, funsd.split_xfund): "documents.document",
    Format("CORD", cord.read): "valid_line",
    Format("CORD-r", cord.read_cord_r): "document+label_entities",
    Format("SQuAD", questions.read_squad, questions.split_squad): ".qas data.paragraphs",
    Format("LayTextLLM", questions.read_laytext, questions.split_laytext): ".ocr+.poly",
    Format("DocVQA", questions.read_docvqa, questions.split_docvqa): "data.questionId",
    Format("Textract", textract.read): "Blocks .Blocks ExpenseDocuments .ExpenseDocuments",
    Format("Azure OCR", azure.read): "analyzeResult readResults pages.unit+pages.angle pages.words.content",
    Format("Azure labels", azure.read_labels): "labels.value document+labels",
    Format("Docling", docling.read): "schema_name",
    Format("docTR", doctr.read): "pages.dimensions",
    Format("DocILE", doctr.read_docile): "field_extractions",
    Format("Document AI", google.read_document_ai): (
        "document.pages pages.dimension pages.tokens mimeType+pages mime_type+pages"
    ),
    Format("Google Vision", google.read_vision): (
        "responses fullTextAnnotation textAnnotations full_text_annotation text_annotations"
    ),
    Format("PaddleOCR", paddle.read): "rec_texts .rec_texts res.rec_texts .res.rec_texts",
    Format("Label Studio", label_studio.read, label_studio.split): (
        ".data+.annotations .data+.predictions data+annotations data+predictions"
    ),
    NATIVE: "pages.words",
}
_SIGNS = [
    (format, [key.split(".") for key in sign.split("+")])
    for format, signs in _JSON_FORMATS.items()
    for sign in signs.split()
]
_TEXT_FORMATS = {
    Kind.HOCR: Format(Kind.HOCR.value, hocr.read),
    Kind.TESSERACT: Format(Kind.TESSERACT.value, tesseract.read),
    Kind.SROIE: Format(Kind.SROIE.value, sroie.read),
    Kind.PADDLE_LABELS: Format(Kind.PADDLE_LABELS.value, paddle.read_labels, paddle.split_labels),
}
_XML_FORMATS = {
    Kind.ALTO: Format(Kind.ALTO.value, xml_layouts.read_alto),
    Kind.PAGE: Format(Kind.PAGE.value, xml_layouts.read_page_xml),
}
# What starts a page, and what comes once with each word or line.
_MARKERS = {
    Kind.JSON: ('"words"', '"box"'),
    Kind.HOCR: ("ocr_page", "ocrx_word"),
    Kind.TESSERACT: ("\n1\t", "\n5\t"),
    Kind.SROIE: ("\f", "\n"),
    Kind.ALTO: ("Page ", "String "),
    Kind.PAGE: ("Page ", "Word "),
}


def entries(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """The documents or labels in any file but a picture. Raises VrduError, without naming the file."""
    kind = kind_of(path)
    with explained(kind.value if kind else "document"):
        check_readable(path, options)
        if kind is Kind.JSON:
            yield from _json_entries(path, options)
        elif kind in _TEXT_FORMATS:
            text = path.read_text("utf-8-sig")
            _refuse_crowded(text, kind, options)
            yield from _split(path, _TEXT_FORMATS[kind], text)
        elif kind in _XML_FORMATS:
            data = path.read_bytes()
            _refuse_crowded(data.decode("latin-1"), kind, options)
            yield Entry(path, _XML_FORMATS[kind], data)
        else:
            raise VrduError("is not a document; give a PDF, an image, or the output of an OCR engine")


def parsed(entry: Entry, options: ReadOptions) -> Iterator[Entry]:
    """What a line holds, or any other entry as it is. A bad line costs only itself."""
    if entry.format != LINE:
        yield entry
        return
    try:
        with explained("JSON"):
            yield from _recognised(entry.path, entry.data, options, entry.name)
    except VrduError as error:
        yield Entry(entry.path, FAILURE, str(error), entry.name)


def check_readable(path: Path, options: ReadOptions) -> None:
    options.check_file(path)
    if path.is_dir():
        next(path.iterdir(), None)
        raise VrduError("holds no documents; give a folder of PDFs, images, or OCR or native files")
    if not path.is_file():
        raise VrduError("is a pipe or a device; save it to a file first")
    with path.open("rb") as file:
        if not file.read(1):
            raise VrduError("is empty; copy or export it again")


@contextmanager
def blamed(name: object) -> Iterator[None]:
    """Put the file's name before an error."""
    try:
        yield
    except VrduError as error:
        raise VrduError(f"{name}: {error}") from error


@contextmanager
def explained(format_name: str) -> Iterator[None]:
    """Turn what reading a malformed file raises into a VrduError."""
    try:
        yield
    except FileNotFoundError as error:
        raise VrduError("no such file or folder; check the path") from error
    except OSError as error:
        raise VrduError(f"cannot be read ({error.strerror}); check the path and its permissions") from error
    except MemoryError as error:
        raise VrduError("needs more memory than there is; split it into smaller files") from error
    except UnicodeError as error:
        raise VrduError("is not UTF-8 text; save it as UTF-8") from error
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
        csv.Error,
        msgspec.MsgspecError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise VrduError(f"is not valid {format_name} ({cause}); fix it or export it again") from error


def _refuse_crowded(text: str, kind: Kind, options: ReadOptions) -> None:
    """Parsing needs far more memory than the file, so a page well over the limit fails on a rough count."""
    if kind in _MARKERS:
        page, word = _MARKERS[kind]
        if text.count(word) > options.max_words:
            options.check_words(max(part.count(word) for part in text.split(page)) // 4)


def _json_entries(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """JSON Lines are streamed."""
    with path.open(encoding="utf-8-sig") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        head = [line for line in (next(lines, None), next(lines, None)) if line]
        is_lines = len(head) == 2 and (
            (path.suffix.lower() in LINES_SUFFIXES and head[0][1].strip() != "{") or _is_json(head[0][1])
        )
        if not is_lines:
            yield from _recognised(path, "".join(line for _, line in head) + file.read(), options)
            return
        yield from (Entry(path, LINE, line, str(number)) for number, line in chain(head, lines))


def _is_json(text: str) -> bool:
    try:
        return bool(msgspec.json.decode(text, type=msgspec.Raw))
    except msgspec.DecodeError:
        return False


def _recognised(path: Path, text: str, options: ReadOptions, name: str | None = None) -> Iterator[Entry]:
    _refuse_crowded(text, Kind.JSON, options)
    data = msgspec.json.decode(text)
    for format, keys in _SIGNS:
        if _has(data, keys[0]) and all(_has(data, key) for key in keys[1:]):
            yield from _split(path, format, data, name)
            return
    # Decoded again so that a typed 9.50 keeps its last zero.
    data = msgspec.json.Decoder(float_hook=str).decode(text)
    if isinstance(data, list) and len(data) == 1:
        data = data[0]
    if not isinstance(data, dict):
        raise VrduError("is JSON in no known format; give a native document or an OCR engine's output")
    if data.get("form") == []:
        yield Entry(path, FUNSD, data, name)
    elif isinstance(data.get("pages"), list):
        yield Entry(path, NATIVE, data, name)
    elif isinstance(data.get("fields"), dict) or _has(data, ["questions", "question"]):
        yield Entry(path, Format("native JSON", native.read_labels), data, name)
    elif data.keys() == {"source", "error"}:
        yield Entry(path, FAILURE, f"could not be converted: {data['error']}", name)
    else:
        yield Entry(path, Format("JSON of values", values.read), data, name)


def _has(data: Any, steps: list[str]) -> bool:
    """An empty first step asks for a list at the top."""
    if isinstance(data, list) != (steps[0] == ""):
        return False
    for step in filter(None, steps):
        if isinstance(data, list) and data:
            data = data[0]
        if not isinstance(data, dict) or step not in data:
            return False
        data = data[step]
    return True


def _split(path: Path, format: Format, data: Any, name: str | None = None) -> Iterator[Entry]:
    if format.split is None:
        yield Entry(path, format, data, name)
        return
    is_empty = True
    with explained(format.name):
        for part, picture, item in format.split(data):
            is_empty = False
            yield Entry(path, format, item, f"{name}.{part}" if name else str(part), picture and str(picture))
    if is_empty:
        raise VrduError(f"is {format.name} with no documents in it; export it again")
