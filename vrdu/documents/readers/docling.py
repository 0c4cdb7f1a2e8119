"""Docling's documents. They box paragraphs and cells, so the words inside are placed by estimate."""

from typing import Any

from vrdu.documents.geometry import split_block
from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError


def read(data: dict[str, Any]) -> Document:
    sizes = {int(number): page["size"] for number, page in data.get("pages", {}).items()}
    if not sizes:
        raise VrduError("was made from a file with no page layout; convert a PDF of it instead")
    words: dict[int, list[Word]] = {number: [] for number in sizes}

    def add(text: str, number: int, box: dict[str, Any]) -> None:
        top, bottom = box["t"], box["b"]
        if box.get("coord_origin") == "BOTTOMLEFT":
            top, bottom = sizes[number]["height"] - top, sizes[number]["height"] - bottom
        words[number] += split_block(text, (box["l"], top, box["r"], bottom))

    for item in data.get("texts", ()):
        # A paragraph that runs over a column or a page has a place for each stretch of its characters.
        starts = [0, *(place["charspan"][0] for place in item["prov"][1:]), None]
        for index, place in enumerate(item["prov"]):
            add(item["text"][starts[index] : starts[index + 1]], place["page_no"], place["bbox"])
    for table in data.get("tables", ()):
        for cell in table["data"]["table_cells"]:
            place = table["prov"][0]
            add(cell["text"], place["page_no"], cell.get("bbox") or place["bbox"])
    pages = (
        Page(size["width"], size["height"], tuple(words[number])) for number, size in sorted(sizes.items())
    )
    return Document(pages=tuple(pages))
