"""docTR's export, and the labels of DocILE, whose OCR files are docTR's."""

from typing import Any

from vrdu.documents.geometry import bounds, corners, flatten, scale
from vrdu.documents.labels import Labels, Region
from vrdu.documents.model import Document, Page, Word


def read(data: dict[str, Any]) -> Document:
    pages = []
    for page in data["pages"]:
        height, width = page["dimensions"]
        words = (
            Word(word["value"], bounds(scale(flatten(word["geometry"]), width, height)))
            for block in page["blocks"]
            for line in block["lines"]
            for word in line["words"]
        )
        pages.append(Page(width, height, tuple(words)))
    return Document(pages=tuple(pages))


def read_docile(data: dict[str, Any]) -> Labels:
    regions = (
        Region(
            field["fieldtype"],
            ((field["page"], corners(field["bbox"])),),
            field.get("text") or "",
            field.get("line_item_id"),
        )
        for field in (*data["field_extractions"], *data.get("line_item_extractions", ()))
    )
    return Labels(regions=tuple(regions))
