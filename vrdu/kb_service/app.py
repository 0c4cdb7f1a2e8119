"""A knowledge base over HTTP."""

from dataclasses import dataclass, field

from fastapi import FastAPI, Response

from vrdu.documents import Document, Failure, ReadOptions, read_all
from vrdu.errors import VrduError
from vrdu.kb_service.base import LocalBase
from vrdu.kb_service.messages import (
    About,
    ChildrenRequest,
    DescribeRequest,
    Linked,
    LinkRequest,
    SearchRequest,
)
from vrdu.kb_service.opening import Location, open_local
from vrdu.kb_service.records import Entry, Hit
from vrdu.serving import Access, describe_body, json_response, json_route, make_server


@dataclass(frozen=True, kw_only=True)
class AppFactory:
    """Called in each worker, which maps the same files as the others."""

    folder: Location = None
    redis: str | None = field(default=None, repr=False)
    min_score: float | None = None
    online: bool = False
    access: Access

    def open(self) -> LocalBase:
        return open_local(self.folder, redis=self.redis, min_score=self.min_score, online=self.online)

    def __call__(self) -> FastAPI:
        base = self.open()
        # Now, so that the base can be rebuilt in place while this one is still being served.
        if base.store.encoder:
            base.open_indexes()
        app = make_server("vrdu-kb", self.access)
        _add_routes(app, base)
        return app


def _add_routes(app: FastAPI, base: LocalBase) -> None:
    @app.get("/about", responses={200: describe_body(app, About)})
    async def about() -> Response:
        """The base's name, its number of entries and its fingerprint."""
        return json_response(About(base.name, base.store.starts[-1], base.store.fingerprint))

    @json_route(app, "/link")
    def link(request: LinkRequest | list[LinkRequest]) -> Linked | list[Linked]:
        """The mentions in one document or text, or in each of a list, where a bad one gets an error."""
        if isinstance(request, LinkRequest):
            return _link(base, request)
        return [_link_or_fail(base, each) for each in request]

    @json_route(app, "/describe")
    def describe(request: DescribeRequest) -> list[Entry | None]:
        """An entry for each id, or null."""
        return base.describe(request.ids)

    @json_route(app, "/children")
    def children(request: ChildrenRequest) -> list[Entry]:
        """The best-known instances and subclasses of an id."""
        return base.children(request.id)

    @json_route(app, "/search")
    def search(request: SearchRequest) -> list[Hit]:
        """The entries nearest in meaning to a text."""
        return base.search(request.text, limit=request.limit)


def _link(base: LocalBase, request: LinkRequest) -> Linked:
    base = base if request.min_score is None else base.with_min_score(request.min_score)
    if request.text is not None and request.pages is None:
        return Linked(request.source, base.link_text(request.text))
    if request.pages is None or request.text is not None:
        raise VrduError("give either 'pages' or 'text' to link")
    [document] = read_all(Document(source=request.source, pages=request.pages), ReadOptions(isolated=True))
    if isinstance(document, Failure):
        raise VrduError(document.error)
    return Linked(request.source, base.link(document))


def _link_or_fail(base: LocalBase, request: LinkRequest) -> Linked:
    try:
        return _link(base, request)
    except VrduError as error:
        return Linked(request.source, error=str(error))
