"""Who may ask and how much: the checks that come before any route."""

import asyncio
import hmac
import ipaddress
import time
from dataclasses import dataclass, field
from typing import Any

import msgspec
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

OPEN_PATHS = ("/", "/health", "/openapi.json")


@dataclass(frozen=True, kw_only=True)
class Access:
    """With `api_key`, all but OPEN_PATHS need it. A body that stalls for `patience` seconds is given up."""

    host: str = "127.0.0.1"
    port: int = 0
    api_key: str | None = field(default=None, repr=False)
    max_megabytes: float = 50
    patience: float = 30

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.host)


class Refusal(msgspec.Struct):
    """One line: the cause and the cure."""

    error: str


def refusal(status: int, message: str, headers: Any = None) -> Response:
    body = msgspec.json.encode(Refusal(" ".join(message.splitlines())))
    return Response(body, status, headers, "application/json")


class Gate:
    """Refuses a request before its body is read, and times every one."""

    def __init__(self, app: ASGIApp, *, access: Access, seconds: Any) -> None:
        self._app, self._access, self._seconds = app, access, seconds
        self._is_local = access.is_loopback
        self._max_bytes = access.max_megabytes * 1e6
        self._too_large = (
            f"the request is over the limit of {access.max_megabytes:g} MB; "
            "split it, or raise --max-megabytes"
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), None

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await (self._refuse(scope) or self._app)(scope, self._limited(receive), send_noted)
        except asyncio.CancelledError:
            # The server is stopping and has waited long enough. It would print this as a crash.
            if status is None:
                await refusal(503, "the server is stopping; send this again")(scope, receive, send_noted)
        finally:
            # The route's pattern, as a path is the caller's text and would make series without end.
            route = getattr(scope.get("route"), "path", "other")
            self._seconds.labels(route, status or 500).observe(time.perf_counter() - started)

    def _limited(self, receive: Receive) -> Receive:
        n_bytes, is_whole = 0, False

        async def limited() -> Message:
            nonlocal n_bytes, is_whole
            try:
                async with asyncio.timeout(None if is_whole else self._access.patience):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the request stopped part-way; send it again") from None
            n_bytes += len(message.get("body", b""))
            is_whole = not message.get("more_body")
            if n_bytes > self._max_bytes:
                raise HTTPException(413, self._too_large)
            return message

        return limited

    def _refuse(self, scope: Scope) -> Response | None:
        headers, key = Headers(scope=scope), self._access.api_key
        if key:
            if scope["path"] not in OPEN_PATHS and not _bears(headers, key):
                message = "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'"
                return refusal(401, message, {"WWW-Authenticate": "Bearer"})
        # With no key, any site that the user visits could otherwise reach this server through the browser:
        # by pointing its own name at 127.0.0.1, or by posting a form.
        elif self._is_local and not _names_this_machine(headers.get("host", "localhost")):
            return refusal(
                403, "with no API key, this server answers only to localhost; use that, or set VRDU_API_KEY"
            )
        elif scope["method"] not in ("GET", "HEAD") and _is_from_another_site(headers):
            return refusal(403, "a page of another site sent this; use this server's own page, or a program")
        length = headers.get("content-length", "")
        return refusal(413, self._too_large) if length.isdecimal() and int(length) > self._max_bytes else None


def _bears(headers: Headers, key: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode("latin-1"), key.encode())


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"


def _names_this_machine(authority: str) -> bool:
    return _is_loopback(authority[1:].partition("]")[0] if "[" in authority else authority.partition(":")[0])


def _is_from_another_site(headers: Headers) -> bool:
    """Programs send neither header. Browsers send the first only to localhost and over TLS."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
