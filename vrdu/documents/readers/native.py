"""vrdu's own format: the records of `model.py` as JSON, with a version."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from vrdu.documents.labels import Labels
from vrdu.documents.model import Document, Page
from vrdu.documents.readers.values import read_record
from vrdu.errors import VrduError

VERSION = 1
_PAGE_KEYS = set(Page.__struct_fields__)
"""A blank page may leave `words` out, but a page that misspells it must not pass for blank."""


def read(data: dict[str, Any]) -> Document:
    if (version := data.get("version", 1)) != VERSION:
        raise VrduError(f"has format version {version!r}, and this vrdu reads {VERSION}; upgrade vrdu")
    pages = [{"words": [], **page} if page.keys() <= _PAGE_KEYS else page for page in data["pages"]]
    return msgspec.convert(_with_text_values(data) | {"pages": pages}, Document, strict=False)


def read_labels(data: dict[str, Any]) -> Labels:
    """A native file with no pages, beside the document that it labels."""
    known: dict[str, Any] = {
        key: data[key] for key in ("fields", "rows", "class", "questions") if key in data
    }
    if data.get("entities"):
        raise VrduError(
            "has entities but no pages for them to point into; add the pages, or keep only fields"
        )
    return msgspec.convert(_with_text_values(known), Labels)


def _with_text_values(data: dict[str, Any]) -> dict[str, Any]:
    """People type amounts as JSON numbers, and leave unknown values empty."""
    data = dict(data)
    if isinstance(data.get("fields"), dict):
        data["fields"] = read_record(data["fields"])
    if isinstance(data.get("rows"), list):
        data["rows"] = [read_record(row) for row in data["rows"]]
    return data


def to_json(document: Document, *, folder: Path | None = None) -> bytes:
    """`document` as one line of native JSON, with no line break.

    Pictures are named relative to `folder`, where the file will lie, or else by absolute paths.
    """

    def name(image: str) -> str:
        path = Path(image).resolve()
        if folder is None or path.anchor != folder.resolve().anchor:
            return str(path)
        return Path(os.path.relpath(path, folder.resolve())).as_posix()

    pages = (replace(page, image=name(page.image)) if page.image else page for page in document.pages)
    return b'{"version":%d,%b' % (VERSION, msgspec.json.encode(replace(document, pages=tuple(pages)))[1:])
