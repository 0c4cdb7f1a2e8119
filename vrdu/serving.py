"""What every vrdu server shares: an API key, a size limit, health, metrics, JSON routes and workers."""

import hmac
import inspect
import ipaddress
import logging
import os
import socket
import time
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, get_type_hints

import msgspec
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException as RoutingError
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.supervisors import Multiprocess

from vrdu import __version__
from vrdu.errors import UsageError, VrduError

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
MAX_MEGABYTES = 50
_METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_OPEN_PATHS = ("/health", "/openapi.json")

Handler = TypeVar("Handler", bound=Callable[..., Any])


def make_server(title: str, *, api_key: str | None = None, max_megabytes: float = MAX_MEGABYTES) -> FastAPI:
    """An app with /health, /metrics and /openapi.json, whose errors are `{"error": one line}`.

    With `api_key`, every path but /health and /openapi.json needs `Authorization: Bearer KEY`.
    """
    # Imported here, as it decides at import whether counts are shared between workers.
    import prometheus_client as prometheus
    from prometheus_client.multiprocess import MultiProcessCollector

    # The interactive pages would load their scripts from the internet.
    app = FastAPI(title=title, version=__version__, docs_url=None, redoc_url=None)
    registry = prometheus.CollectorRegistry()
    labels = ("route", "status")
    seconds = prometheus.Histogram(
        "vrdu_request_seconds", "Time to answer a request.", labels, registry=registry
    )
    if _METRICS_FOLDER in os.environ:
        registry = prometheus.CollectorRegistry()
        MultiProcessCollector(registry)
    app.add_middleware(_Gate, api_key=api_key, max_megabytes=max_megabytes, seconds=seconds)
    app.add_exception_handler(RoutingError, lambda _, error: _refusal(error.status_code, error.detail))
    app.add_exception_handler(VrduError, lambda _, error: _refusal(400, str(error)))

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Counts and times by route and status, for Prometheus."""
        return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)

    app.state.components = {"schemas": {}}
    if api_key:
        app.state.components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    describe = app.openapi
    app.openapi = lambda: describe() | {"components": app.state.components}  # type: ignore[method-assign]
    return app


def json_route(app: FastAPI, path: str) -> Callable[[Handler], Handler]:
    """Serve a function at POST `path`, in a thread. Its one parameter and its result are msgspec types."""

    def add(handler: Handler) -> Handler:
        takes, returns = get_type_hints(handler, include_extras=True).values()
        decoder = msgspec.json.Decoder(takes)

        def answer(body: bytes) -> Response:
            try:
                request = decoder.decode(body)
            except (ValueError, RecursionError) as error:
                raise UsageError(f"the request is not what {path} takes: {error}") from error
            return json_response(handler(request))

        async def endpoint(request: Request) -> Response:
            return await run_in_threadpool(answer, await request.body())

        schemas, components = msgspec.json.schema_components(
            (takes, returns), ref_template="#/components/schemas/{name}"
        )
        app.state.components["schemas"] |= components
        body, reply = ({"content": {"application/json": {"schema": schema}}} for schema in schemas)
        extra = {"requestBody": body | {"required": True}, "responses": {"200": reply}}
        if "securitySchemes" in app.state.components:
            extra["security"] = [{"key": []}]
        app.post(path, name=handler.__name__, description=inspect.getdoc(handler), openapi_extra=extra)(
            endpoint
        )
        return handler

    return add


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def serve(factory: Callable[[], FastAPI], *, host: str = LOOPBACK, port: int, workers: int = 1) -> None:
    """Answer until interrupted. Each worker calls `factory`, which must be picklable if there are several."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise VrduError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --port or --host"
        ) from error
    # Accepted sockets inherit this. Without it, a reply on a kept connection is held back for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(factory, factory=True, workers=workers, log_level="warning", access_log=False)
    log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
    with listener:
        if workers == 1:
            return uvicorn.Server(config).run([listener])
        with TemporaryDirectory() as metrics:
            os.environ[_METRICS_FOLDER] = metrics
            Multiprocess(config, sockets=[listener]).run()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _refusal(status: int, message: str) -> Response:
    response = json_response({"error": message}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


class _Gate:
    """Refuses a request before its body is read, and times every one."""

    def __init__(self, app: ASGIApp, *, api_key: str | None, max_megabytes: float, seconds: Any) -> None:
        self._app = app
        self._api_key = api_key
        self._max_bytes = max_megabytes * 1e6
        self._too_large = (
            f"the request is over the limit of {max_megabytes:g} MB; split it, or raise --max-megabytes"
        )
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, n_bytes = time.perf_counter(), 500, 0

        async def receive_counted() -> Message:
            nonlocal n_bytes
            message = await receive()
            n_bytes += len(message.get("body", b""))
            if n_bytes > self._max_bytes:
                raise HTTPException(413, self._too_large)
            return message

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await (self._refuse(Request(scope)) or self._app)(scope, receive_counted, send_noted)
        finally:
            # The route's pattern, as a path is the caller's text and would make series without end.
            route = getattr(scope.get("route"), "path", "other")
            self._seconds.labels(route, status).observe(time.perf_counter() - started)

    def _refuse(self, request: Request) -> Response | None:
        if self._api_key and request.scope["path"] not in _OPEN_PATHS:
            scheme, _, key = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                key.encode("latin-1"), self._api_key.encode()
            ):
                return _refusal(
                    401, "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'"
                )
        length = request.headers.get("content-length", "")
        return (
            _refusal(413, self._too_large) if length.isdecimal() and int(length) > self._max_bytes else None
        )
