"""Filling the page's template. Users' text goes in only as JSON, which the script shows only as text."""

import base64
import hashlib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from vrdu.documents import Box, Document, Page, ReadOptions, page_image, to_json
from vrdu.records.results import Result, list_flags, lowest_score
from vrdu.records.review.slots import make_slots
from vrdu.records.text import Layout

PICTURE_WIDTH = 1200
SCRIPTS = ("state.js", "edits.js", "pages.js", "panels.js", "start.js")


class Mention(Protocol):
    """A linked entity, as the knowledge base returns it."""

    @property
    def text(self) -> str: ...
    @property
    def page(self) -> int | None: ...
    @property
    def box(self) -> Box | None: ...
    @property
    def id(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def description(self) -> str: ...


class Entry(NamedTuple):
    """`document` is None for an input that failed. A result with only a source is a fresh page to label."""

    document: Document | None
    result: Result
    mentions: Sequence[Mention] = ()


def render_review(
    entries: Sequence[Entry],
    *,
    total: int | None = None,
    reading: ReadOptions | None = None,
    picture_paths: bool = True,
) -> Iterator[str]:
    """The HTML of a page that shows `entries` in their order, in pieces. `total` counts all inputs.

    Without `picture_paths`, the page shows its pictures but does not say where their files lie.
    """
    script = review_script()
    head, tail = _part("page.html").split("{{data}}")
    yield head.replace("{{hash}}", script_hash(script)).replace("{{style}}", _part("page.css"))
    yield _data("summary", {"total": total or len(entries)})
    for document, result, mentions in entries:
        if document is None or result.error:
            yield _data("failure", {"source": result.source, "error": result.error})
        else:
            yield _data("document", _describe(document, result, mentions, picture_paths))
            yield _data("pictures", [picture_uri(page, reading) for page in document.pages])
    yield tail.replace("{{script}}", script)


def review_script() -> str:
    return "\n".join(map(_part, SCRIPTS))


def script_hash(script: str) -> str:
    """What allows an inline script in a Content-Security-Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def picture_uri(page: Page, reading: ReadOptions | None) -> str | None:
    """The page's picture as a data URI, if it has one."""
    # A long receipt is sized by its width, up to the longest side that WebP allows.
    longest = min(PICTURE_WIDTH * max(page.height / page.width, 1.4), 16000)
    picture = page_image(page, reading, longest=round(longest))
    if picture is None:
        return None
    file = io.BytesIO()
    picture.save(file, "WEBP", quality=60, method=1)
    return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()


def _part(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _describe(
    document: Document, result: Result, mentions: Sequence[Mention], picture_paths: bool
) -> dict[str, object]:
    pages = tuple(page if picture_paths else replace(page, image=None, frame=0) for page in document.pages)
    slots = make_slots(document, result)
    numbers = {(slot.label, slot.place.words): n for n, slot in enumerate(slots) if slot.place}
    ends = [[numbers.get((end.label, end.words)) for end in (p.key, p.value)] for p in result.pairs or ()]
    shown = ("text", "page", "box", "id", "label", "description")
    return {
        "native": msgspec.Raw(to_json(Document(source=result.source, pages=pages, ocr=document.ocr))),
        "order": [word for line in Layout(document).lines for word in line],
        "score": lowest_score(result),
        "flagged": bool(list_flags(result)),
        "hasEntities": result.entities is not None,
        "hasRows": result.rows is not None,
        "slots": slots,
        "pairs": [pair for pair in ends if None not in pair],
        "mentions": [{name: getattr(mention, name) for name in shown} for mention in mentions],
    }


def _data(kind: str, content: object) -> str:
    text = msgspec.json.encode(content).decode().replace("<", "\\u003c")
    return f'<script type="application/json" class="{kind}">{text}</script>\n'
