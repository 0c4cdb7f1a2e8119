"""A knowledge base that `vrdu-kb serve` holds."""

import os
from collections.abc import Iterable
from typing import Any

import httpx
import msgspec

from vrdu.documents import Document, Page
from vrdu.errors import UsageError, VrduError
from vrdu.kb_service.messages import (
    About,
    ChildrenRequest,
    DescribeRequest,
    Linked,
    LinkRequest,
    SearchRequest,
)
from vrdu.kb_service.records import Entry, Hit, Mention


class _Refusal(msgspec.Struct):
    error: str


class RemoteBase:
    """Sends words and boxes, and never a document's name, pictures or labels."""

    def __init__(self, url: str, *, min_score: float | None) -> None:
        key = os.environ.get("VRDU_API_KEY")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            raise UsageError("the URL of the base is not valid; write it as http://HOST:PORT") from None
        self._shown = str(address.copy_with(userinfo=b"", query=None))
        self._http = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {key}".encode()} if key else {},
            timeout=httpx.Timeout(300, connect=5),
            # A proxy set for the internet must not be handed documents that are meant for this machine.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
            # Under the server's five seconds, so that no request is sent on a connection as it is closed.
            limits=httpx.Limits(keepalive_expiry=2),
        )
        self._min_score = min_score
        about = self._ask("about", None, About)
        self.name: str = about.name
        self.fingerprint: str = about.fingerprint

    def link(self, document: Document) -> list[Mention]:
        pages = tuple(Page(page.width, page.height, page.words) for page in document.pages)
        return self._ask("link", LinkRequest(pages=pages, min_score=self._min_score), Linked).mentions

    def link_text(self, text: str) -> list[Mention]:
        text = text.encode(errors="replace").decode()
        return self._ask("link", LinkRequest(text=text, min_score=self._min_score), Linked).mentions

    def describe(self, ids: Iterable[str]) -> list[Entry | None]:
        return self._ask(
            "describe", DescribeRequest([ids] if isinstance(ids, str) else list(ids)), list[Entry | None]
        )

    def children(self, entry_id: str) -> list[Entry]:
        return self._ask("children", ChildrenRequest(entry_id), list[Entry])

    def search(self, text: str, *, limit: int = 10) -> list[Hit]:
        return self._ask("search", SearchRequest(text, limit), list[Hit])

    def _ask(self, path: str, request: object, reply: Any) -> Any:
        try:
            if request is None:
                response = self._http.get(path)
            else:
                headers = {"Content-Type": "application/json"}
                response = self._http.post(path, content=msgspec.json.encode(request), headers=headers)
        except httpx.HTTPError as error:
            cause = type(error).__name__
            raise VrduError(
                f"{self._shown}: no answer ({cause}); check that vrdu-kb serve runs there"
            ) from None
        if response.status_code == 401:
            raise VrduError(f"{self._shown}: the API key is missing or wrong; set VRDU_API_KEY")
        try:
            answer = msgspec.json.decode(response.content, type=reply if response.is_success else _Refusal)
        except ValueError as error:
            raise VrduError(
                f"{self._shown}: gave an unknown reply (status {response.status_code}); check the URL"
            ) from error
        if isinstance(answer, _Refusal):
            raise VrduError(f"{self._shown}: {answer.error}")
        return answer
