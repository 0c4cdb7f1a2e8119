"""How to read, and the limits on what is read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vrdu.errors import VrduError

OcrEngine = Literal["rapidocr", "tesseract"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`cache` keeps OCR results on disk. `isolated` is for uploads: no file but the one given is opened.

    `max_seconds` is for each page of a PDF or picture.
    """

    password: str | None = field(default=None, repr=False)
    ocr: OcrEngine = "rapidocr"
    cache: bool = True
    isolated: bool = False
    max_megabytes: int = 500
    max_pages: int = 2000
    max_words: int = 20_000
    max_megapixels: int = 150
    max_seconds: int = 120

    def check_file(self, path: Path) -> None:
        _refuse(path.stat().st_size / 1e6, self.max_megabytes, "MB in a file", "megabytes")

    def check_pages(self, n_pages: int) -> None:
        _refuse(n_pages, self.max_pages, "pages in a document", "pages")

    def check_words(self, n_words: int) -> None:
        _refuse(n_words, self.max_words, "words on a page", "words")

    def check_pixels(self, n_pixels: float) -> None:
        _refuse(n_pixels / 1e6, self.max_megapixels, "megapixels on a page", "megapixels")


def _refuse(amount: float, limit: int, unit: str, option: str) -> None:
    if amount > limit:
        raise VrduError(f"over the limit of {limit:,} {unit}; raise it with --max-{option}")
