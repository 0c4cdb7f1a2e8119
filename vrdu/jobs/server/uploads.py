"""From a request to a file that the readers can open, and from that file's path back to the upload's name."""

import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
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


class Upload:
    """A request's parameters and file. `name` is the caller's text, and is only ever shown."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.name, self.n_bytes = "", 0
        self.tasks: list[str] = []
        self.questions: list[str] = []
        self._cleanup = cleanup

    @property
    def source(self) -> Source:
        return Source(str(self._path), (self._path,), 1)

    def named(self, result: Result) -> Result:
        """`result` as it would be for a file of the upload's name."""
        source, error = (
            (text or "").replace(str(self._path), self._path.name).replace(self._path.name, self.name)
            for text in (result.source, result.error)
        )
        return replace(result, source=source, error=" ".join(error.splitlines()) or None)

    async def store(self, request: Request) -> None:
        self._take(request.query_params.multi_items())
        # No other type is trusted: curl calls any raw body a URL-encoded form.
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        try:
            await (self._store_form if is_form else self._store_body)(request)
        except OSError as error:
            raise HTTPException(507, f"the server cannot store the upload ({error.strerror})") from error

    async def _store_body(self, request: Request) -> None:
        with self._create() as file:
            async for chunk in request.stream():
                self.n_bytes += file.write(chunk)
        if not self.n_bytes:
            raise UsageError(f"the request holds no document; {_HOW}")

    async def _store_form(self, request: Request) -> None:
        async with request.form() as form:
            parts = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
            self._take((key, value) for key, value in form.multi_items() if isinstance(value, str))
            if len(parts) != 1:
                raise UsageError(f"the request holds {len(parts)} files; {_HOW}")
            self.name = self.name or parts[0].filename or ""
            with self._create() as file:
                shutil.copyfileobj(parts[0].file, file)
                self.n_bytes = file.tell()

    def _take(self, parameters: Iterable[tuple[str, str]]) -> None:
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

    def _create(self) -> BinaryIO:
        """The suffix is kept, since it tells the readers what a damaged file was meant to be."""
        self.name = self.name or UNNAMED
        suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", self.name)
        descriptor, path = tempfile.mkstemp(suffix[0] if suffix else "", "vrdu-upload-")
        self._path = Path(path)
        self._cleanup.callback(self._path.unlink, missing_ok=True)
        return os.fdopen(descriptor, "wb")


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Upload]:
    """The request's document, which is on disk only while this block runs."""
    with ExitStack() as cleanup:
        upload = Upload(cleanup)
        await upload.store(request)
        yield upload
