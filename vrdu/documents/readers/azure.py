"""Azure Document Intelligence, formerly Form Recognizer: its OCR results and its label files."""

from typing import Any

from vrdu.documents.geometry import Polygon, flatten, upright_page
from vrdu.documents.labels import Labels, Region
from vrdu.documents.model import Document


def read(data: dict[str, Any]) -> Document:
    """Version 2 lists words under lines, and later ones under pages. SDKs drop `analyzeResult`."""
    result = data.get("analyzeResult", data)
    pages = []
    for page in result.get("readResults") or result["pages"]:
        words = page.get("words") or [word for line in page.get("lines") or () for word in line["words"]]
        quads = [(word["content"] if "content" in word else word["text"], _quad(word)) for word in words]
        pages.append(upright_page(page["width"], page["height"], quads))
    return Document(pages=tuple(pages))


def read_labels(data: dict[str, Any]) -> Labels:
    """A cell is named `table/row/column`. A table with named rows is a set of fields, not line items."""
    regions = []
    rows: dict[tuple[str, str], int] = {}
    for label in data["labels"]:
        # Names escape their slashes as in a JSON pointer.
        parts = [part.replace("~1", "/").replace("~0", "~") for part in label["label"].split("/")]
        name, row = ".".join(parts), None
        if len(parts) == 3 and parts[1].isdigit():
            name, row = f"{parts[0]}.{parts[2]}", rows.setdefault((parts[0], parts[1]), len(rows))
        values = label["value"] or ()
        shapes = tuple((value["page"] - 1, quad) for value in values for quad in value["boundingBoxes"])
        if shapes:
            text = " ".join(value.get("text") or "" for value in values)
            # These describe a tick box, and are not words on the page.
            regions.append(Region(name, shapes, "" if text in ("selected", "unselected") else text, row))
    return Labels(regions=tuple(regions))


def _quad(word: dict[str, Any]) -> Polygon:
    points = word.get("polygon") or word["boundingBox"]
    return flatten((point["x"], point["y"]) for point in points) if isinstance(points[0], dict) else points
