"""Amazon Textract's responses: text detection, and analysis of documents and expenses."""

from typing import Any

from vrdu.documents.geometry import Polygon, corners, flatten, upright_page
from vrdu.documents.model import Document
from vrdu.errors import VrduError


def read(data: Any) -> Document:
    """A long job answers in several responses, which people save as a list."""
    responses = data if isinstance(data, list) else [data]
    if responses[-1].get("NextToken"):
        raise VrduError("is only part of a Textract result; save all of its responses as one JSON list")
    parts = [part for response in responses for part in response.get("ExpenseDocuments", [response])]
    pages: dict[int, dict[object, tuple[str, Polygon]]] = {}
    number = 0
    for index, block in enumerate(block for part in parts for block in part["Blocks"]):
        if block["BlockType"] == "PAGE":
            number = block.get("Page") or number + 1
            pages.setdefault(number, {})
        elif block["BlockType"] == "WORD":
            # Two expenses on one page may both list its words.
            words = pages.setdefault(block.get("Page") or number, {})
            words[block.get("Id", index)] = block["Text"], _quad(block["Geometry"])
    return Document(pages=tuple(upright_page(1, 1, list(pages[page].values())) for page in sorted(pages)))


def _quad(geometry: dict[str, Any]) -> Polygon:
    if geometry.get("Polygon"):
        return flatten((point["X"], point["Y"]) for point in geometry["Polygon"])
    box = geometry["BoundingBox"]
    return corners((box["Left"], box["Top"], box["Left"] + box["Width"], box["Top"] + box["Height"]))
