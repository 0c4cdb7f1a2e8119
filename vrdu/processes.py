"""The cores that a process may use, starting quickly, and children that end with the job."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

_PR_SET_PDEATHSIG = 1


def affinity() -> set[int] | None:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


def count_cores() -> int:
    """As many as the CPU affinity, a container's quota and OMP_NUM_THREADS allow."""
    import loky

    allowed = loky.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed, int(asked))) if asked.isdigit() else allowed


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


@cache
def end_with_parent() -> Callable[[], object] | None:
    """On Linux, a function that has its caller killed when the thread that started it ends.

    Unlike `follow_parent` it ends a program that is not Python, or is stuck in a library with the GIL.
    """
    if sys.platform != "linux":
        return None
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
