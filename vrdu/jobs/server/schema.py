"""How OpenAPI describes the routes that take an upload."""

from typing import Any

from fastapi import FastAPI

from vrdu.jobs.server.uploads import UNNAMED
from vrdu.records import Result
from vrdu.serving import describe_body
from vrdu.serving.gate import Refusal

LINES = "application/x-ndjson"


def upload_route(app: FastAPI, record: Any, *, many: bool = False) -> dict[str, Any]:
    """FastAPI's arguments for a route that gives `record`. Anyone may read this, so it names no task."""
    text = {"type": "string"}
    texts, file = {"type": "array", "items": text}, text | {"format": "binary"}
    parameters = {
        "task": (texts, "The tasks to run. Default: all.")
        if many
        else (text, "The task to run. It may be left out if only one is served."),
        "question": (texts, "Questions for a qa task."),
        "name": (text, f"What results call the document. Default: a form's file name, or else '{UNNAMED}'."),
    }
    fields = {"file": file} | {name: schema for name, (schema, _) in parameters.items()}
    bodies = {
        "multipart/form-data": {"type": "object", "properties": fields, "required": ["file"]},
        "application/octet-stream": file,
        "application/json": {
            "type": "object",
            "description": "A native document, or an OCR engine's output.",
        },
    }
    retry = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
    responses = {
        422: describe_body(app, record or Result) | {"description": "Nothing in the file could be read."},
        429: describe_body(app, Refusal) | {"description": "The queue is full.", "headers": retry},
        "5XX": describe_body(app, Refusal) | {"description": "The server is failing or stopping."},
    }
    if record:
        responses[200] = describe_body(app, record) | {
            "description": "The document's record, or JSON Lines if the file holds several documents."
        }
        for status in 200, 422:
            responses[status]["content"] |= describe_body(app, record, LINES)["content"]
    return {
        "responses": responses,
        "openapi_extra": {
            "parameters": [
                {"name": name, "in": "query", "schema": schema, "description": summary}
                for name, (schema, summary) in parameters.items()
            ],
            "requestBody": {
                "required": True,
                "content": {kind: {"schema": schema} for kind, schema in bodies.items()},
            },
        },
    }
