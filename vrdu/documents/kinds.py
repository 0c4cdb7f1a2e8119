"""Telling kinds of file apart by their first bytes."""

import os
import re
from enum import Enum
from pathlib import Path

from vrdu.documents.naming import IMAGE_SUFFIXES, LINES_SUFFIXES, suffix_of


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
    Kind.TESSERACT: rb"(?i:(?=[^\n]*\bpage_num\b)[^\n]*\bblock_num\b)|1\t\d+\t0\t0\t0\t0\t",
    Kind.SROIE: rb'("?-?\d+(\.\d+)?"?[,;\t] ?){8}',
    Kind.PADDLE_LABELS: rb'([^\t\n]+\t\[\]\s+)*[^\t\n]+\t\[\{"(transcription|points)"',
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (kind.name.encode(), signature) for kind, signature in _SIGNATURES.items()),
    re.DOTALL,
)

_RESULTS = re.compile(rb'\{"source":(?!.*?"pages":).*"(score|mentions|prompts)":', re.DOTALL)
_PREDICTIONS = re.compile(
    rb'\[\s*\{"(data":\{"ocr":"data:|source":"(\\.|[^"\\])*","(entities|class|answers|error)")'
)
# A native document's "ocr" is the engine's name; Label Studio's is the picture's.
_NAMES_PICTURES = re.compile(
    rb'"(documents"|annotations"|predictions"|questionId"|transcription"|ocr"(?!:\s*"(rapidocr|tesseract)"))'
)

# A damaged file is still a document: it must be reported, not skipped.
_CLAIMED = {
    **dict.fromkeys(IMAGE_SUFFIXES, Kind.IMAGE),
    **dict.fromkeys((".json", *LINES_SUFFIXES), Kind.JSON),
    ".pdf": Kind.PDF,
    ".hocr": Kind.HOCR,
    ".txt": Kind.TEXT,
}


def head_of(path: str | Path) -> bytes:
    """The first bytes of a file, or none if it cannot be read. A pipe is never opened: it could block."""
    try:
        if os.path.isfile(path):  # noqa: PTH113
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                return file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    except OSError:
        pass
    return b""


def kind_of(path: Path) -> Kind | None:
    """What the file holds or, failing that, what its name claims. None if it is no kind of document."""
    return kind_by(head_of(path), path.name)


def kind_by(head: bytes, name: str) -> Kind | None:
    # The results of vrdu's own commands, and an Azure project's fields.json, lie among documents.
    if _RESULTS.match(head) or (head.startswith(b"{") and b'"fieldKey"' in head):
        return None
    found = _SIGNATURE.match(head)
    return Kind[str(found.lastgroup)] if found else _CLAIMED.get(suffix_of(name))


def is_predictions(head: bytes) -> bool:
    """What `predict` wrote as a list or for Label Studio: unconfirmed, so read only when named."""
    return bool(_PREDICTIONS.match(head))


def may_name_pictures(head: bytes) -> bool:
    return bool(_NAMES_PICTURES.search(head))
