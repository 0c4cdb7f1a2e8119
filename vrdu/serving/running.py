"""Starting and stopping a server."""

import logging
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from vrdu.errors import VrduError
from vrdu.serving.app import METRICS_FOLDER
from vrdu.serving.gate import Access

log = logging.getLogger(__name__)

_GRACE_SECONDS = 7
"""How long a stopping server goes on with the requests in hand. Docker kills after ten."""


@contextmanager
def listening(access: Access) -> Iterator[socket.socket]:
    """The server's socket. Inside, a signal to stop unwinds the block, so that it can clean up."""
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, access.port), family=family, backlog=2048)
    except OSError as error:
        raise VrduError(
            f"cannot listen on {access.host}:{access.port} ({error.strerror}); "
            "choose another --port or --host"
        ) from error
    # Accepted sockets inherit this. Without it, a reply on a kept connection is held back for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not access.api_key and not access.is_loopback:
        log.warning(
            "anyone who can reach %s can use this server; set VRDU_API_KEY to prevent that", access.host
        )
    with listener, _interruptible():
        yield listener


def serve(factory: Callable[[], FastAPI], listener: socket.socket, *, workers: int = 1) -> None:
    """Answer until interrupted. Each worker calls `factory`, which must be picklable if there are several."""
    config = uvicorn.Config(
        factory,
        factory=True,
        workers=workers,
        lifespan="off",
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    host, port, *_ = listener.getsockname()
    log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    if workers == 1:
        return uvicorn.Server(config).run([listener])
    with TemporaryDirectory() as metrics:
        os.environ[METRICS_FOLDER] = metrics
        Multiprocess(config, sockets=[listener]).run()


@contextmanager
def _interruptible() -> Iterator[None]:
    """uvicorn raises its signal again once it has stopped, and SIGTERM would then end the process at once."""
    handlers = {signal.SIGTERM: signal.default_int_handler}
    # A closed terminal stops the server too, unless it runs under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        handlers[signal.SIGHUP] = lambda *_: signal.raise_signal(signal.SIGTERM)  # type: ignore[assignment]
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
