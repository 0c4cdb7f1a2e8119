"""Running an OCR engine on a page, and keeping the result."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import msgspec

from vrdu.cache import DiskCache, cache_home
from vrdu.documents.guard import begin_page, loading
from vrdu.documents.model import Page
from vrdu.documents.options import OcrEngine, ReadOptions
from vrdu.errors import UsageError

if TYPE_CHECKING:
    from PIL.Image import Image

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULES = {"rapidocr": "rapid", "tesseract": "tesseract"}
_VERSION = 3
"""Raise this when an engine's results change, so that cached ones are left behind."""


class Scanner:
    """Reads the pages of one file. Results are cached under the file's content, never its name."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        if options.ocr not in _MODULES:
            raise UsageError(f"no OCR engine {options.ocr!r}; choose {' or '.join(get_args(OcrEngine))}")
        self._path, self._options = path, options

    def read(self, frame: int, load: Callable[[], Image]) -> Page:
        """The upright page in the pixels of `load()`, which is called only if the cache lacks it."""
        begin_page(frame)
        if not self._options.cache:
            return self._run(load())
        key = f"ocr:{_VERSION}:{self._options.ocr}:{self._digest}:{frame}"
        store = _store(cache_home().absolute() / "ocr")
        if kept := store.get(key):
            return msgspec.msgpack.decode(kept, type=Page)
        page = self._run(load())
        store.set(key, msgspec.msgpack.encode(page))
        return page

    def _run(self, picture: Image) -> Page:
        with loading():
            engine = import_module(f"{__name__}.{_MODULES[self._options.ocr]}")
        return engine.read_page(picture)

    @cached_property
    def _digest(self) -> str:
        with self._path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _store(folder: Path) -> DiskCache:
    return DiskCache(folder, max_bytes=1 << 30)
