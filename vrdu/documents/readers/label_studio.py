"""Label Studio's JSON export: rectangles or polygons with labels, transcriptions and relations."""

from collections.abc import Iterator
from math import cos, radians, sin
from typing import Any
from urllib.parse import unquote

from vrdu.documents.geometry import Polygon, flatten, scale
from vrdu.documents.labels import Labels, Region
from vrdu.documents.naming import IMAGE_SUFFIXES

Task = dict[str, Any]


def split(data: Any) -> Iterator[tuple[str, str | None, Any]]:
    """The tasks that `predict` writes, one a page, are joined again by their `source`."""
    groups: dict[str | int, list[Task]] = {}
    for number, task in enumerate(data if isinstance(data, list) else [data], 1):
        groups.setdefault(task["data"]["source"] if _is_ours(task) else number, []).append(task)
    for number, (key, tasks) in enumerate(groups.items(), 1):
        yield tasks[0].get("id", number), key if isinstance(key, str) else _picture(tasks[0]["data"]), tasks


def read(tasks: list[Task]) -> Labels:
    done = [(task, results) for task in tasks if (results := _results(task)) is not None]
    regions: list[Region] = []
    pairs = []
    sizes = {}
    for task, results in done:
        position = {}
        for identifier, mark in _marks(results).items():
            page = task["data"]["page"] - 1 if _is_ours(task) else mark.get("item_index", 0)
            sizes[page] = float(mark.get("original_width", 1000)), float(mark.get("original_height", 1000))
            shapes, text = ((page, _outline(mark, *sizes[page])),), mark.get("text", "")
            position[identifier] = len(regions)
            labels = mark.get("labels") or mark.get("rectanglelabels") or mark.get("polygonlabels")
            for label in labels or [None]:
                regions.append(Region(label, shapes, text if isinstance(text, str) else " ".join(text)))
        for result in results:
            if result.get("type") == "relation":
                start, end = position[result["from_id"]], position[result["to_id"]]
                pairs.append((end, start) if result.get("direction") == "left" else (start, end))
    values = (result.get("value", {}) for _, results in done for result in results)
    is_ours = _is_ours(tasks[0])
    return Labels(
        regions=tuple(regions) if done else None,
        pairs=tuple(pairs),
        is_upright=is_ours,
        pages=frozenset(task["data"]["page"] - 1 for task, _ in done) if is_ours else None,
        # Our tasks box only the entities, which is too little to stand in for the page.
        size=None if is_ours else sizes.get(0),
        class_=next(
            (value["choices"][0] for value in values if value.get("choices") and "x" not in value), None
        ),
    )


def _is_ours(task: Task) -> bool:
    return {"ocr", "source", "page"} <= task["data"].keys() and task["data"]["ocr"].startswith("data:")


def _results(task: Task) -> list[dict[str, Any]] | None:
    """The newest annotation. Predictions count as labels only in a file made for import."""
    if "annotations" not in task:
        return task["predictions"][-1]["result"] if task["predictions"] else None
    finished = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    finished.sort(key=lambda one: (bool(one.get("ground_truth")), one.get("updated_at") or ""))
    return finished[-1]["result"] if finished else None


def _marks(results: list[dict[str, Any]]) -> dict[object, dict[str, Any]]:
    """A region's outline, label and text are separate results that share an id."""
    marks: dict[object, dict[str, Any]] = {}
    for number, result in enumerate(results):
        value = result.get("value", {})
        if "x" in value or "points" in value:
            mark = marks.setdefault(result.get("id", number), {})
            mark |= {key: item for key, item in (result | value).items() if item is not None}
    return marks


def _picture(data: dict[str, Any]) -> str | None:
    """The path in an address such as /data/local-files/?d=scans/a.png or s3://bucket/a.png?token."""
    addresses = (value for value in data.values() if isinstance(value, str) and len(value) < 4096)
    names = [unquote(address.rpartition("?d=")[2].partition("?")[0]) for address in addresses]
    pictures = (name for name in names if name.lower().endswith((*IMAGE_SUFFIXES, ".pdf")))
    return next(pictures, next(iter(names), None))


def _outline(mark: dict[str, Any], width: float, height: float) -> Polygon:
    """Percentages become fractions. A rectangle turns clockwise, in pixels, about its top left corner."""
    if "points" in mark:
        return scale(flatten(mark["points"]), 0.01, 0.01)
    percentages = [mark[key] for key in ("x", "y", "width", "height")]
    x, y, across, down = scale(percentages, width / 100, height / 100)
    angle = radians(mark.get("rotation", 0))
    points = (
        (x + right * cos(angle) - below * sin(angle), y + right * sin(angle) + below * cos(angle))
        for right, below in ((0, 0), (across, 0), (across, down), (0, down))
    )
    return scale(flatten(points), 1 / width, 1 / height)
