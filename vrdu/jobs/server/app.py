"""The routes of `vrdu-prompt serve`, and their description."""

import asyncio
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from vrdu.jobs.server.catalogue import Catalogue, TaskInfo
from vrdu.jobs.server.checkup import Checkup
from vrdu.jobs.server.desk import Desk, Handled
from vrdu.jobs.server.page import render_page
from vrdu.jobs.server.queueing import Queue
from vrdu.jobs.server.schema import LINES, upload_route
from vrdu.records import Entry, Result, render_review
from vrdu.serving import Access, describe_body, json_response, make_server


def make_app(catalogue: Catalogue, queue: Queue, access: Access) -> FastAPI:
    checkup = Checkup(queue, len(catalogue.tasks))
    app = make_server("vrdu-prompt", access, status=checkup.status)
    desk = Desk(catalogue, queue, checkup, app.state.registry)
    page, policy = render_page()
    drawing = asyncio.Lock()

    @app.post("/predict", **upload_route(app, Result))
    async def predict(request: Request) -> Response:
        """One task's record for the document, as `vrdu-prompt predict` prints it."""
        async with desk.handle(request) as handled:
            return _records(handled, [outcome.results[0] for outcome in handled.outcomes])

    @app.post("/predict-many", **upload_route(app, dict[str, Result], many=True))
    async def predict_many(request: Request) -> Response:
        """Each task's record under its name. The document is read once, and shares the lower layers."""
        async with desk.handle(request, many=True) as handled:
            by_name = [dict(zip(handled.names, each.results, strict=True)) for each in handled.outcomes]
            return _records(handled, by_name)

    @app.post("/review", response_class=HTMLResponse, **upload_route(app, None))
    async def review(request: Request) -> Response:
        """The review page of the document, as one self-contained file."""
        async with desk.handle(request, to_review=True) as handled:
            if handled.has_failed:
                return json_response(handled.outcomes[0].results[0], 422)
            entries = [Entry(each.document, each.results[0], each.mentions) for each in handled.outcomes]
            # One at a time, as a page's picture can take hundreds of megabytes.
            async with drawing:
                pieces = render_review(entries, reading=handled.reading, picture_paths=False)
                return HTMLResponse(await run_in_threadpool("".join, pieces))

    @app.get("/tasks", responses={200: describe_body(app, list[TaskInfo])})
    async def tasks() -> Response:
        """The tasks that are served."""
        return json_response(catalogue.describe())

    @app.get("/", response_class=HTMLResponse)
    async def home() -> Response:
        """A page to drop a document on."""
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    return app


def _records(handled: Handled, records: list[Any]) -> Response:
    """JSON Lines, of which one alone is plain JSON."""
    return Response(
        msgspec.json.Encoder().encode_lines(records),
        422 if handled.has_failed else 200,
        media_type="application/json" if len(records) == 1 else LINES,
    )
