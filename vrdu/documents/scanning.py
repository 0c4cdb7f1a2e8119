"""Words from pictures."""

from pathlib import Path

from vrdu.documents.model import Document
from vrdu.documents.options import ReadOptions
from vrdu.errors import VrduError


def read_picture(path: Path, options: ReadOptions) -> Document:
    raise VrduError("has no OCR file beside it")
