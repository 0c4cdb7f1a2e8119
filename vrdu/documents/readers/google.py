"""Google Document AI and Cloud Vision. Their JSON leaves out every zero, and may use snake case."""

import re
from typing import Any

from vrdu.documents.geometry import Polygon, bounds, flatten, upright_page
from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError


def read_document_ai(data: dict[str, Any]) -> Document:
    data = data.get("document", data)
    pages = []
    for page in data["pages"]:
        size = page.get("dimension") or {"width": 1, "height": 1}
        quads = []
        for token in page.get("tokens", ()):
            spans = _get(_get(token["layout"], "textAnchor", {}), "textSegments", ())
            parts = (data["text"][int(_get(s, "startIndex", 0)) : int(_get(s, "endIndex", 0))] for s in spans)
            if text := "".join(parts).strip():
                quads.append((text, _quad(_get(token["layout"], "boundingPoly", {}), size)))
        pages.append(upright_page(size["width"], size["height"], quads))
    return Document(pages=tuple(pages))


def read_vision(data: Any) -> Document:
    return Document(pages=tuple(page for response in _responses(data) for page in _vision_pages(response)))


def _responses(data: Any) -> list[dict[str, Any]]:
    """The answer for a PDF nests one response a page inside the response for the file."""
    inner = data if isinstance(data, list) else data.get("responses")
    return [data] if inner is None else [response for item in inner for response in _responses(item)]


def _vision_pages(response: dict[str, Any]) -> list[Page]:
    if response.get("error"):
        raise VrduError(f"holds an error from Google Vision ({response['error']}); run the OCR again")
    pages = []
    for page in _get(response, "fullTextAnnotation", {}).get("pages", ()):
        paragraphs = (part for block in page.get("blocks", ()) for part in block.get("paragraphs", ()))
        quads = [
            (
                "".join(symbol["text"] for symbol in word["symbols"]),
                _quad(_get(word, "boundingBox", {}), page),
            )
            for paragraph in paragraphs
            for word in paragraph["words"]
        ]
        pages.append(upright_page(page["width"], page["height"], quads))
    if pages:
        return pages
    # The first annotation is the whole text.
    words = _get(response, "textAnnotations", ())[1:]
    boxed = (Word(word["description"], bounds(_quad(_get(word, "boundingPoly", {}), {}))) for word in words)
    return [Page(0, 0, tuple(boxed))]


def _quad(outline: dict[str, Any], size: dict[str, Any]) -> Polygon:
    if outline.get("vertices"):
        return flatten((point.get("x", 0), point.get("y", 0)) for point in outline["vertices"])
    points = _get(outline, "normalizedVertices", ())
    return flatten(
        (point.get("x", 0) * size["width"], point.get("y", 0) * size["height"]) for point in points
    )


def _get(data: dict[str, Any], key: str, default: Any) -> Any:
    return data.get(key) or data.get(re.sub("([A-Z])", r"_\1", key).lower()) or default
