"""Label Studio's JSON export: rectangles or polygons with labels, transcriptions and relations."""

from collections.abc import Iterator
from math import cos, radians, sin
from typing import Any
from urllib.parse import unquote

from vrdu.documents.geometry import Polygon, flatten, scale
from vrdu.documents.kinds import IMAGE_SUFFIXES
from vrdu.documents.labels import Labels, Region


def split(data: Any) -> Iterator[tuple[str, str | None, Any]]:
    for number, task in enumerate(data if isinstance(data, list) else [data], 1):
        yield task.get("id", number), _picture(task["data"]), task


def read(task: dict[str, Any]) -> Labels:
    """Reads the newest annotation. Predictions count as labels only in a file made for import."""
    annotations = [
        annotation for annotation in task.get("annotations", ()) if not annotation.get("was_cancelled")
    ]
    if annotations:
        chosen = max(annotations, key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at") or ""))
    elif "annotations" not in task and task["predictions"]:
        chosen = task["predictions"][-1]
    else:
        return Labels()
    # A region's outline, label and text are separate results that share an id.
    marks: dict[object, dict[str, Any]] = {}
    class_, size = None, None
    for number, result in enumerate(chosen["result"]):
        value = result.get("value", {})
        if "x" in value or "points" in value:
            mark = marks.setdefault(result.get("id", number), {})
            mark |= {key: item for key, item in (result | value).items() if item is not None}
        elif value.get("choices"):
            class_ = value["choices"][0]
    regions: list[Region] = []
    position = {}
    for identifier, mark in marks.items():
        size = float(mark.get("original_width", 1000)), float(mark.get("original_height", 1000))
        shapes = ((mark.get("item_index", 0), _outline(mark, *size)),)
        text = mark.get("text", "")
        position[identifier] = len(regions)
        for label in mark.get("labels") or mark.get("rectanglelabels") or mark.get("polygonlabels") or [None]:
            regions.append(Region(label, shapes, text if isinstance(text, str) else " ".join(text)))
    pairs = (
        (position[result["from_id"]], position[result["to_id"]])[
            :: -1 if result.get("direction") == "left" else 1
        ]
        for result in chosen["result"]
        if result.get("type") == "relation"
    )
    return Labels(
        regions=tuple(regions), pairs=tuple((key, value) for key, value in pairs), size=size, class_=class_
    )


def _picture(data: dict[str, Any]) -> str | None:
    """The path in an address such as /data/local-files/?d=scans/a.png or s3://bucket/a.png?token."""
    names = [
        unquote(value.rpartition("?d=")[2].partition("?")[0])
        for value in data.values()
        if isinstance(value, str)
    ]
    pictures = (name for name in names if name.lower().endswith((*IMAGE_SUFFIXES, ".pdf")))
    return next(pictures, next(iter(names), None))


def _outline(mark: dict[str, Any], width: float, height: float) -> Polygon:
    """Percentages become fractions. A rectangle turns clockwise, in pixels, about its top left corner."""
    if "points" in mark:
        return scale(flatten(mark["points"]), 0.01, 0.01)
    x, y, across, down = scale(
        [mark[key] for key in ("x", "y", "width", "height")], width / 100, height / 100
    )
    angle = radians(mark.get("rotation", 0))
    points = (
        (x + right * cos(angle) - below * sin(angle), y + right * sin(angle) + below * cos(angle))
        for right, below in ((0, 0), (across, 0), (across, down), (0, down))
    )
    return scale(flatten(points), 1 / width, 1 / height)
