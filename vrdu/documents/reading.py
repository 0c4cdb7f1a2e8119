"""From a source to its documents."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from vrdu.documents.checks import checked
from vrdu.documents.formats import NATIVE, Entry, check_readable, entries, explained, parsed
from vrdu.documents.geometry import resized
from vrdu.documents.guard import guarded
from vrdu.documents.kinds import PICTURES, Kind, head_of, kind_of
from vrdu.documents.labels import Labels, labelled
from vrdu.documents.model import Document, Failure, Page, enclose
from vrdu.documents.naming import LINES_SUFFIXES, absolute, class_of
from vrdu.documents.options import ReadOptions
from vrdu.documents.pictures import count_pages, picture_sizes
from vrdu.documents.sources import Source
from vrdu.errors import VrduError

log = logging.getLogger(__name__)

_MANY = re.compile(
    rb'\[\s*\{|\{[^\n]*\}\s*\n\s*\{|\{.{0,200}?"(data|documents)"\s*:\s*\[|[^\t\n]+\t\[', re.DOTALL
)
"""How a list, JSON Lines, a data set and PPOCRLabel's file begin."""
_LARGE = 1_000_000
"""A file of more bytes is looked into for many documents, whatever its name and first bytes say."""


def read_source(source: Source, options: ReadOptions | None = None) -> Iterator[Document | Failure]:
    """The documents of one source: one, unless it is a file of many. Bad input is a Failure, not raised."""
    options = options or ReadOptions()
    try:
        if source.failure is not None:
            yield source.failure
        elif source.document is not None:
            with _blamed(source.name or "a document"):
                yield checked(source.document, options)
        elif source.entry is not None:
            yield from _read_members(source.entry, source, options)
        else:
            pictures = _pictures(source.files)
            for part in _parts(source, pictures, options):
                if isinstance(part, Entry):
                    yield from _read_members(part, source, options)
                else:
                    yield _read_own(part, source, pictures, options)
    except VrduError as error:
        yield _failure(source, error)


def split_sources(sources: Iterable[Source], options: ReadOptions | None = None) -> Iterator[Source]:
    """`sources` with each file of many documents as one source a document, so that they can be shared out.

    Reading these gives what reading `sources` gives. JSON Lines are streamed, and other sources are not read.
    """
    for source in sources:
        if source.linked or any(map(_may_hold_many, source.files[: source.n_given])):
            yield from _split(source, options or ReadOptions())
        else:
            yield source


def read_text(path: str | os.PathLike[str], options: ReadOptions | None = None) -> str:
    """A plain text file, with its line ends as they are. Raises VrduError."""
    with _blamed(path), explained("text"):
        (options or ReadOptions()).check_file(Path(path))
        return Path(path).read_bytes().decode("utf-8-sig")


@contextmanager
def _blamed(name: object) -> Iterator[None]:
    """Put the file's name before an error."""
    try:
        yield
    except VrduError as error:
        raise VrduError(f"{name}: {error}") from error


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _entries(path: Path, options: ReadOptions) -> Iterator[Entry]:
    with _blamed(path):
        yield from entries(path, options)


def _pictures(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if kind_of(path) in PICTURES]


def _failure(source: Source, error: VrduError) -> Failure:
    return Failure(_printable(source.name), _printable(str(error)))


def _may_hold_many(path: Path) -> bool:
    head = head_of(path)
    try:
        return bool(head) and (
            path.suffix.lower() in LINES_SUFFIXES
            or bool(_MANY.match(head))
            or (head.startswith(b"{") and path.stat().st_size > _LARGE)
        )
    except OSError:
        return False


def _split(source: Source, options: ReadOptions) -> Iterator[Source]:
    if not source.files or source.is_text:
        yield source
        return
    pictures, is_split = _pictures(source.files), False
    try:
        for part in _parts(source, pictures, options):
            if isinstance(part, Entry):
                is_split = True
                # Only a parsed line says which picture it needs.
                for entry in parsed(part, options) if source.linked else [part]:
                    linked = {name: source.linked[name] for name in [entry.picture] if name in source.linked}
                    name = _member_name(entry, source)
                    yield Source(name, linked=linked, class_=source.class_, entry=entry)
            elif is_split:
                yield Source(source.name, document=_read_own(part, source, pictures, options))
            else:
                yield source
    except VrduError as error:
        yield Source(source.name, failure=_failure(source, error))


def _parts(source: Source, pictures: list[Path], options: ReadOptions) -> Iterator[Entry | list[Entry]]:
    """Each entry of a file of many; then, in a list, those of the source's own document, if it has one."""
    if _printable(source.name) != source.name:
        raise VrduError(f"{source.name}: its name is not valid Unicode; rename it")
    given = source.files[: source.n_given]
    own: list[Entry] = []
    n_collections = 0
    for path in (path for path in source.files if path not in pictures):
        stream = _entries(path, options)
        head = list(islice(stream, 2))
        is_alone = len(head) == 1 and len(source.files) > 1 and head[0].picture not in source.linked
        if is_alone or (len(head) == 1 and head[0].name is None):
            own += head
        elif path in given:
            n_collections += 1
            yield from chain(head, stream)
    linked = {path for files in source.linked.values() for path in files}
    if not n_collections or ({entry.path for entry in own} | set(pictures)) & set(given) - linked:
        yield own


def _read_own(own: list[Entry], source: Source, pictures: list[Path], options: ReadOptions) -> Document:
    given = source.files[: source.n_given]
    for path in pictures:
        if path in given and str(path) != source.name:
            log.warning("skipped %s, which shares its stem with %s", path, source.name)
    own.sort(key=lambda entry: (entry.path not in given, entry.format != NATIVE))
    picture = min(pictures, key=lambda path: str(path) != source.name, default=None)
    document = _assemble(source.name, own, picture, options)
    is_converted = Path(source.name).suffix.lower() in LINES_SUFFIXES
    return _classed(document, source.name, source.class_, is_converted)


def _member_name(entry: Entry, source: Source) -> str:
    files = source.linked.get(entry.picture or "", ())
    return str((_pictures(files) or files)[0]) if files else f"{entry.path}#{entry.name}"


def _read_members(entry: Entry, source: Source, options: ReadOptions) -> Iterator[Document | Failure]:
    return (_read_member(member, source, options) for member in parsed(entry, options))


def _read_member(entry: Entry, source: Source, options: ReadOptions) -> Document | Failure:
    """One document of a file of many."""
    files = source.linked.get(entry.picture or "", ())
    pictures, name = _pictures(files), _member_name(entry, source)
    try:
        others = (path for path in files if path not in pictures and path != entry.path)
        beside = [other for path in others for other in _entries(path, options) if other.name is None]
        document = _assemble(name, [entry, *beside], next(iter(pictures), None), options)
        return _classed(document, str(entry.path), source.class_, entry.format == NATIVE)
    except VrduError as error:
        return Failure(name, str(error))


def _classed(document: Document, file: str, class_: str | None, is_converted: bool) -> Document:
    """Converted documents have left their folders, but still name them."""
    if class_ is None or document.class_ is not None:
        return document
    moved = is_converted and not document.source.startswith(file)
    return replace(document, class_=class_of(Path(document.source)) if moved else class_)


def _assemble(name: str, parts: Sequence[Entry], picture: Path | None, options: ReadOptions) -> Document:
    """Words from the first part that has any, else from the picture; labels from every part."""
    document, labels = None, []
    for entry in parts:
        with _blamed(entry.path if entry.name is None else f"{entry.path}#{entry.name}"):
            content = entry.read()
            if isinstance(content, Labels):
                labels.append(content)
            elif document is None:
                if any(earlier.regions is not None for earlier in labels):
                    # The marks were asked for by name, so they replace what this file holds.
                    content = replace(content, entities=None, pairs=None)
                document = checked(_placed(content, entry, picture, options), options)
    if document is None and picture is not None:
        with _blamed(picture), explained("PDF or image"):
            check_readable(picture, options)
            document = guarded("vrdu.documents.scanning:read_picture", picture, options)
    with _blamed(name):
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
                with _blamed(picture):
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
