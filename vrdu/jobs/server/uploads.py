"""From a request to a file that the readers can open, and from that file's path back to the upload's name."""

import re
import secrets
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from fastapi import HTTPException, Request
from msgspec.structs import replace
from starlette.datastructures import UploadFile

from vrdu.documents import Source
from vrdu.errors import UsageError
from vrdu.records import Result

UNNAMED = "upload"
_HOW = "send one as the whole body, or as a form with -F file=@invoice.pdf"


@dataclass
class Upload:
    """`name` is the caller's text, and is only ever shown. `path` is the server's own choice."""

    path: Path
    name: str = ""
    n_bytes: int = 0
    tasks: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)

    @property
    def source(self) -> Source:
        return Source(str(self.path), (self.path,), 1)

    def named(self, result: Result) -> Result:
        """`result` as it would be for a file of the upload's name."""
        source, error = (self._named(text or "") for text in (result.source, result.error))
        return replace(result, source=source, error=" ".join(error.splitlines()) or None)

    def take(self, parameters: Iterable[tuple[str, str]]) -> None:
        for key, value in parameters:
            if key == "name":
                self.name = value
            elif key == "task":
                self.tasks.append(value)
            elif key == "question":
                self.questions.append(value)
            elif key == "file":
                raise UsageError(f"'file' is text, and no document; {_HOW}")
            else:
                raise UsageError(f"there is no parameter {key[:50]!r}; choose from task, question and name")

    def create(self) -> BinaryIO:
        """The suffix is kept, since it tells the readers what a damaged file was meant to be."""
        self.name = self.name or UNNAMED
        if suffix := re.search(r"\.[A-Za-z0-9]{1,8}\Z", self.name):
            self.path = self.path.with_suffix(suffix[0])
        return self.path.open("xb")

    def _named(self, text: str) -> str:
        return text.replace(str(self.path), self.path.name).replace(self.path.name, self.name)


@asynccontextmanager
async def received(request: Request, folder: Path) -> AsyncIterator[Upload]:
    """The request's document, which lies in `folder` only while this block runs."""
    upload = Upload(folder / secrets.token_hex(16))
    upload.take(request.query_params.multi_items())
    try:
        try:
            # No other type is trusted: curl calls any raw body a URL-encoded form.
            is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
            await (_store_form if is_form else _store_body)(request, upload)
        except OSError as error:
            raise HTTPException(507, f"the server cannot store the upload ({error.strerror})") from error
        yield upload
    finally:
        upload.path.unlink(missing_ok=True)


async def _store_body(request: Request, upload: Upload) -> None:
    with upload.create() as file:
        async for chunk in request.stream():
            upload.n_bytes += file.write(chunk)
    if not upload.n_bytes:
        raise UsageError(f"the request holds no document; {_HOW}")


async def _store_form(request: Request, upload: Upload) -> None:
    async with request.form() as form:
        parts = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        upload.take((key, value) for key, value in form.multi_items() if isinstance(value, str))
        if len(parts) != 1:
            raise UsageError(f"the request holds {len(parts)} files; {_HOW}")
        upload.name = upload.name or parts[0].filename or ""
        with upload.create() as file:
            shutil.copyfileobj(parts[0].file, file)
            upload.n_bytes = file.tell()
