"""An app with health, metrics and an OpenAPI description, and routes that speak msgspec types."""

import inspect
import os
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar, get_type_hints

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from vrdu import __version__
from vrdu.errors import UsageError, VrduError
from vrdu.serving.gate import OPEN_PATHS, Access, Gate, Refusal, refusal

METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

Handler = TypeVar("Handler", bound=Callable[..., Any])
Status = Literal["ok", "full", "failing"]


class Health(msgspec.Struct):
    """A server that is `full` works, but takes no more just now."""

    status: Status


async def _always_well() -> Status:
    return "ok"


def make_server(
    title: str, access: Access, *, status: Callable[[], Awaitable[Status]] = _always_well
) -> FastAPI:
    """An app with /health, /metrics and /openapi.json, whose errors are `{"error": one line}`.

    Metrics of its own go into `app.state.registry`.
    """
    # Imported here, as it decides at import whether counts are shared between workers.
    import prometheus_client as prometheus
    from prometheus_client.multiprocess import MultiProcessCollector

    # The interactive pages would load their scripts from the internet.
    app = FastAPI(title=title, version=__version__, docs_url=None, redoc_url=None)
    app.state.schemas = {}
    app.state.registry = registry = prometheus.CollectorRegistry()
    seconds = prometheus.Histogram(
        "vrdu_request_seconds", "Time to answer a request.", ("route", "status"), registry=registry
    )
    if METRICS_FOLDER in os.environ:
        registry = prometheus.CollectorRegistry()
        MultiProcessCollector(registry)
    app.add_middleware(Gate, access=access, seconds=seconds)
    app.add_exception_handler(HTTPException, _explain)
    app.add_exception_handler(VrduError, _explain)
    app.add_exception_handler(ClientDisconnect, _explain)

    state = describe_body(app, Health)

    @app.get("/health", responses={200: state, 503: state | {"description": "It cannot do its work."}})
    async def health() -> Response:
        now = await status()
        return json_response(Health(now), 503 if now == "failing" else 200)

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def metrics() -> Response:
        """Counts and times, for Prometheus."""
        return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)

    _complete_openapi(app, access)
    return app


def describe_body(app: FastAPI, kind: Any, media_type: str = "application/json") -> dict[str, Any]:
    """The OpenAPI description of a body of this msgspec type."""
    [schema], named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    app.state.schemas |= named
    return {"content": {media_type: {"schema": schema}}}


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

        @app.post(
            path,
            name=handler.__name__,
            description=inspect.getdoc(handler),
            responses={200: describe_body(app, returns)},
            openapi_extra={"requestBody": describe_body(app, takes) | {"required": True}},
        )
        async def endpoint(request: Request) -> Response:
            return await run_in_threadpool(answer, await request.body())

        return handler

    return add


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=499)  # Nobody reads it, but the metrics count it.
    if not isinstance(error, HTTPException):
        return refusal(400, str(error))
    if error.status_code not in (404, 405):
        return refusal(error.status_code, error.detail, error.headers)
    paths = request.app.openapi()["paths"]
    known = ", ".join(f"{method.upper()} {path}" for path in paths for method in paths[path])
    return refusal(error.status_code, f"there is no such route; use {known}", error.headers)


def _complete_openapi(app: FastAPI, access: Access) -> None:
    """Add what FastAPI cannot know: the msgspec schemas, the refusals and the key."""
    outline = app.openapi
    refused = describe_body(app, Refusal) | {"description": "The request was refused."}

    def openapi() -> dict[str, Any]:
        whole = outline() | {"components": {"schemas": app.state.schemas}}
        if access.api_key:
            whole["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in whole["paths"].items():
            for operation in operations.values():
                operation["responses"]["4XX"] = refused
                if access.api_key and path not in OPEN_PATHS:
                    operation["security"] = [{"key": []}]
        return whole

    app.openapi = openapi  # type: ignore[method-assign]
