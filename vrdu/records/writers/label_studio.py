"""Pre-annotations for Label Studio's OCR template: a task a page, with its picture inside."""

import base64
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vrdu.documents import Document, Page, ReadOptions
from vrdu.files import replacing
from vrdu.records.results import Result, Span, lowest_score
from vrdu.records.review import Entry
from vrdu.records.review.page import picture_uri
from vrdu.records.writers.text import Add, json_records

log = logging.getLogger(__name__)


def config_path(path: Path) -> Path:
    return path.with_suffix(".xml")


@contextmanager
def write_label_studio(path: Path, reading: ReadOptions | None) -> Iterator[Add]:
    labels: dict[str, None] = {}
    with json_records(path) as append, replacing(config_path(path)) as config:

        def add(entry: Entry) -> None:
            if entry.document is None or entry.result.error:
                log.warning("%s: has no task in %s, as it could not be read", entry.result.source, path)
                return
            labels.update(dict.fromkeys(span.label for span in entry.result.entities or ()))
            labels.update(dict.fromkeys(entry.result.fields or ()))
            for task in _tasks(entry.document, entry.result, reading):
                append(task)

        yield add
        config.write_text(_config(list(labels)), encoding="utf-8")


def _tasks(document: Document, result: Result, reading: ReadOptions | None) -> Iterator[dict[str, object]]:
    for number, page in enumerate(document.pages, 1):
        ids = {span: f"e{n}" for n, span in enumerate(result.entities or ()) if span.page == number}
        regions = [part for span, name in ids.items() for part in _region(span, name, page)]
        regions += [
            {"type": "relation", "from_id": ids[pair.key], "to_id": ids[pair.value], "direction": "right"}
            for pair in result.pairs or ()
            if pair.key in ids and pair.value in ids
        ]
        yield {
            "data": {
                "ocr": picture_uri(page, reading) or _drawn(page),
                "source": result.source,
                "page": number,
            },
            "predictions": [{"model_version": "vrdu", "score": lowest_score(result) or 0, "result": regions}],
        }


def _region(span: Span, name: str, page: Page) -> Iterator[dict[str, object]]:
    """Label Studio takes a region as three results with one id, in per cent of the page."""
    left, top, right, bottom = (
        100 * edge / size for edge, size in zip(span.box, (page.width, page.height) * 2, strict=True)
    )
    box = {"x": left, "y": top, "width": right - left, "height": bottom - top, "rotation": 0}
    size = {"original_width": round(page.width), "original_height": round(page.height), "image_rotation": 0}
    parts: list[tuple[str, str, dict[str, object]]] = [
        ("bbox", "rectangle", {}),
        ("label", "labels", {"labels": [span.label]}),
        ("transcription", "textarea", {"text": [span.text]}),
    ]
    for control, kind, value in parts:
        names = {"id": name, "from_name": control, "to_name": "image", "type": kind}
        yield {**names, **size, "value": {**box, **value}, "score": span.score}


def _drawn(page: Page) -> str:
    """A picture of a page that has none, made from its words."""
    scale = 1000 / page.width
    picture = Element(
        "svg", xmlns="http://www.w3.org/2000/svg", width="1000", height=f"{page.height * scale:.0f}"
    )
    SubElement(picture, "rect", width="100%", height="100%", fill="white")
    for word in page.words:
        left, top, right, bottom = (edge * scale for edge in word.box)
        place = {
            "x": left,
            "y": top + 0.8 * (bottom - top),
            "font-size": bottom - top,
            "textLength": right - left,
        }
        text = SubElement(picture, "text", {name: f"{size:.1f}" for name, size in place.items()})
        text.set("lengthAdjust", "spacingAndGlyphs")
        text.text = "".join(filter(str.isprintable, word.text))
    return "data:image/svg+xml;base64," + base64.b64encode(tostring(picture)).decode()


def _config(labels: list[str]) -> str:
    view = Element("View")
    SubElement(view, "Image", name="image", value="$ocr")
    choices = SubElement(view, "Labels", name="label", toName="image")
    for label in labels:
        SubElement(choices, "Label", value=label)
    SubElement(view, "Rectangle", name="bbox", toName="image")
    SubElement(view, "TextArea", name="transcription", toName="image", editable="true", perRegion="true")
    indent(view)
    return tostring(view, encoding="unicode") + "\n"
