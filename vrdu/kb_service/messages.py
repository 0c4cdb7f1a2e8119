"""The JSON that passes between the HTTP app and its client."""

from typing import Annotated

from msgspec import Meta, Struct

from vrdu.documents import Page
from vrdu.kb_service.records import Mention


class LinkRequest(Struct, omit_defaults=True):
    """A native document, or plain `text`. Without `min_score`, the server's own applies."""

    source: str = ""
    pages: tuple[Page, ...] | None = None
    text: str | None = None
    min_score: Annotated[float, Meta(ge=0, le=1)] | None = None


class Linked(Struct, omit_defaults=True):
    """Has `mentions`, or else the `error` that prevented them."""

    source: str
    mentions: list[Mention] | None = None
    error: str | None = None


class DescribeRequest(Struct):
    ids: list[str]


class ChildrenRequest(Struct):
    id: str


class SearchRequest(Struct):
    text: str
    limit: int = 10


class About(Struct):
    name: str
    entries: int
    fingerprint: str
