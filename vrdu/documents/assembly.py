"""Putting one document together from its words, its picture and its labels."""

import logging
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from vrdu.documents.checks import checked
from vrdu.documents.formats import NATIVE, Entry, blamed, check_readable, explained
from vrdu.documents.geometry import resized
from vrdu.documents.guard import guarded
from vrdu.documents.kinds import Kind, kind_of
from vrdu.documents.labels import Labels, labelled
from vrdu.documents.model import Document, Page, enclose
from vrdu.documents.naming import absolute
from vrdu.documents.options import ReadOptions
from vrdu.documents.pictures import count_pages, picture_sizes
from vrdu.errors import VrduError

log = logging.getLogger(__name__)


def assemble(name: str, parts: Sequence[Entry], picture: Path | None, options: ReadOptions) -> Document:
    """Words from the first part that has any, else from the picture; labels from every part."""
    document, labels = None, []
    for entry in parts:
        with blamed(entry.path if entry.name is None else f"{entry.path}#{entry.name}"):
            content = entry.read()
            if isinstance(content, Labels):
                labels.append(content)
            elif document is None:
                if any(earlier.regions is not None for earlier in labels):
                    # The marks were asked for by name, so they replace what this file holds.
                    content = replace(content, entities=None, pairs=None)
                document = checked(_placed(content, entry, picture, options), options)
    if document is None and picture is not None:
        with blamed(picture), explained("PDF or image"):
            check_readable(picture, options)
            document = guarded("vrdu.documents.scanning:read_picture", picture, options)
    with blamed(name):
        document = document or _without_words(parts, labels)
        document = replace(document, source=document.source or name)
        for more in labels:
            with explained("labels"):
                document = labelled(document, more)
        return checked(document, options) if labels or picture else document


def _without_words(parts: Sequence[Entry], labels: Sequence[Labels]) -> Document:
    for more in labels:
        if more.size and any(region.text for region in more.regions or ()):
            return Document(pages=(Page(*more.size, ()),))
    if parts and parts[0].picture:
        raise VrduError(
            f"found no single file named {parts[0].picture!r}; put that document beside this file"
        )
    raise VrduError(
        "has no pages and is in no known format; if it holds labels or values, put its document beside it"
    )


def _placed(document: Document, entry: Entry, picture: Path | None, options: ReadOptions) -> Document:
    """`document` with each page pointing to its picture, and with the sizes that its file left out."""
    options.check_pages(len(document.pages))
    if picture is not None and not any(page.image or page.frame for page in document.pages):
        _check_whole(len(document.pages), picture, options)
    pages = list(document.pages)
    sizes: list[tuple[float, float]] | None = None
    for frame, page in enumerate(pages):
        if page.image is not None:
            image = None if options.isolated else str(absolute(entry.path.parent / page.image))
            page = replace(page, image=image)
        elif picture is not None:
            page = replace(page, image=str(absolute(picture)), frame=page.frame or frame)
        if entry.format != NATIVE and (page.width, page.height) in ((0, 0), (1, 1)):
            if sizes is None:
                with blamed(picture):
                    sizes = picture_sizes(picture, options) if picture else []
            size = sizes[frame] if frame < len(sizes) else None
            is_pdf = picture is not None and kind_of(picture) is Kind.PDF
            page = _sized(page, None if is_pdf and not page.width else size)
        pages[frame] = page
    return replace(document, pages=tuple(pages))


def _check_whole(n_pages: int, picture: Path, options: ReadOptions) -> None:
    """OCR services may stop after a few pages, and few of their files say which pages those were."""
    try:
        n_pictured = count_pages(picture, options)
    except VrduError as error:
        log.warning("%s: %s; using the words beside it, which may lack some of its pages", picture, error)
        return
    if n_pages < n_pictured:
        raise VrduError(
            f"has only {n_pages} of the {n_pictured} pages of {picture.name}; export them all, "
            f"or move this file away so that {picture.name} itself is read"
        )


def _sized(page: Page, size: tuple[float, float] | None) -> Page:
    if page.width:
        width, height = size or (1000.0, 1000.0)
        return resized(page, height, width) if page.turn % 180 else resized(page, width, height)
    left, top, right, bottom = enclose([word.box for word in page.words] or [(0.0, 0.0, 1000.0, 1000.0)])
    if size is None or right > 1.2 * size[0] or bottom > 1.2 * size[1]:
        # The best guess at the margins on the right and below is those on the left and above.
        return replace(page, width=right + max(left, 0), height=bottom + max(top, 0), image=None, frame=0)
    return replace(page, width=float(size[0]), height=float(size[1]))
