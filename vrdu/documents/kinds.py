"""Telling kinds of file apart by their first bytes."""

import re
from enum import Enum
from pathlib import Path


class Kind(Enum):
    PDF = "PDF"
    IMAGE = "image"
    JSON = "JSON"
    ALTO = "ALTO"
    PAGE = "PAGE XML"
    HOCR = "hOCR"
    TESSERACT = "Tesseract TSV"
    SROIE = "SROIE"
    PADDLE_LABELS = "PPOCRLabel"
    TEXT = "plain text"


PICTURES = (Kind.PDF, Kind.IMAGE)

_SIGNATURES = {
    Kind.IMAGE: rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP|BM....\0{4}|\0\0\0\x0cjP",
    Kind.JSON: rb'\{\s*["}]|\[\s*\{',
    Kind.PDF: rb"[^<]{0,1024}?%PDF-\d",
    Kind.ALTO: rb"(?=<).*<(\w+:)?alto[\s>]",
    Kind.PAGE: rb"(?=<).*<(\w+:)?PcGts[\s>]",
    Kind.HOCR: rb"(?=<).*(ocr_page|ocr-system)",
    Kind.TESSERACT: rb"(?i)(?=[^\n]*\bpage_num\b)[^\n]*\bblock_num\b|1\t\d+\t0\t0\t0\t0\t",
    Kind.SROIE: rb'("?-?\d+(\.\d+)?"?[,;\t] ?){8}',
    Kind.PADDLE_LABELS: rb'([^\t\n]+\t\[\]\s+)*[^\t\n]+\t\[\{"(transcription|points)"',
}

# JSON that lies among documents: the results of vrdu's own commands, and an Azure project's fields.json.
_BYSTANDERS = re.compile(rb'\{"source":(?!.*"pages":).*"(score|mentions|prompts)":|\{.*"fieldKey"', re.DOTALL)

IMAGE_SUFFIXES = (".bmp", ".gif", ".heic", ".jp2", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
LINES_SUFFIXES = (".jsonl", ".ndjson")

# A damaged file is still a document: it must be reported, not skipped.
_CLAIMED = {
    **dict.fromkeys(IMAGE_SUFFIXES, Kind.IMAGE),
    **dict.fromkeys((".json", *LINES_SUFFIXES), Kind.JSON),
    ".pdf": Kind.PDF,
    ".hocr": Kind.HOCR,
    ".txt": Kind.TEXT,
}


def head_of(path: Path) -> bytes:
    """The first bytes of a file, or none if it cannot be read. A pipe is never opened: it could block."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    except (OSError, ValueError):
        pass
    return b""


def kind_of(path: Path) -> Kind | None:
    """What the file holds or, failing that, what its name claims. None if it is no kind of document."""
    head = head_of(path)
    if _BYSTANDERS.match(head):
        return None
    found = (kind for kind, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    return next(found, _CLAIMED.get(path.suffix.lower()))
