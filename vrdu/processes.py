"""Processes that start quickly, and workers that end with the job."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def settling() -> Iterator[None]:
    """For loading what stays to the end of a process of our own: the garbage collector never looks at it.

    Walking torch's objects, as they are made and again at exit, takes a quarter of a one-page command.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def follow_parent(parent: int) -> None:
    """A pool's initializer: leave Ctrl-C to the process `parent`, and end when it does, even by SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # On Windows an orphan keeps its parent's id.
        threading.Thread(target=watch, daemon=True).start()
