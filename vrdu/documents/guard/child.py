"""The child's side: it takes pickled calls on stdin, and sends pickled messages on what was its stdout."""

import logging
import os
import pickle
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from vrdu.errors import VrduError
from vrdu.processes import end_with_parent

READY = b"vrdu is ready\n"
Message = tuple[Literal["page", "loading", "log", "result", "error"], object]

_IDLE_SECONDS = 300

_replies: BinaryIO | None = None
_sending = threading.Lock()
_inherited = set(os.environ)
"""The variables that came from the parent. Those that a library sets here must outlast the call."""


class Call(NamedTuple):
    """`function` is `module:name`, so that the parent need not import it. The rest is the caller's state."""

    function: str
    arguments: tuple[object, ...]
    folder: str | None
    environment: dict[str, str]
    cores: set[int] | None


def begin_page(frame: int) -> None:
    """Start the time limit afresh."""
    _send(("page", frame + 1))


@contextmanager
def loading() -> Iterator[None]:
    """Time spent here, on a library or a model, is not the page's."""
    _send(("loading", True))
    yield
    _send(("loading", False))


def serve() -> None:
    global _replies
    if bind := end_with_parent():
        bind()
    # When memory runs out, the kernel should end this process and not the job.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    _replies = os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    log = logging.getLogger("vrdu")
    log.handlers, log.propagate = [_Forwarder()], False
    log.setLevel(logging.DEBUG)
    calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[calls], daemon=True).start()
    with suppress(queue.Empty, BrokenPipeError):
        _replies.write(READY)
        while True:
            _send(_answer(calls.get(timeout=_IDLE_SECONDS)))
    os._exit(0)


def _listen(calls: "queue.SimpleQueue[Call]") -> None:
    """Stdin closes when the parent dies, on any system."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(call: Call) -> Message:
    try:
        _follow(call)
        module, name = call.function.split(":")
        with loading():
            function = getattr(import_module(module), name)
        return "result", function(*call.arguments)
    except VrduError as error:
        return "error", error
    except MemoryError:
        return "error", VrduError(
            "needs more memory than there is; split it, or scan it at a lower resolution"
        )
    except Exception as error:
        # The libraries raise many types of their own on a malformed file.
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        return "error", VrduError(f"cannot be read ({cause}); print it to a new PDF, or scan it again")


def _follow(call: Call) -> None:
    global _inherited
    if call.folder is not None:
        with suppress(OSError):
            os.chdir(call.folder)
    for name in _inherited - call.environment.keys():
        os.environ.pop(name, None)
    _inherited = set(call.environment)
    os.environ.update(call.environment.items() - os.environ.items())
    if call.cores is not None:
        with suppress(OSError):
            os.sched_setaffinity(0, call.cores)


def _send(message: Message) -> None:
    if _replies is not None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with _sending:
            _replies.write(data)
            _replies.flush()


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send(("log", (record.name, record.levelno, record.getMessage())))
