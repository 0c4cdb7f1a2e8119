"""The parent's side: children that are kept for the next call, watched, and replaced when they fail."""

import atexit
import logging
import mmap
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from weakref import WeakSet

from vrdu.documents.guard.child import READY, Call, Message
from vrdu.documents.options import ReadOptions
from vrdu.errors import VrduError
from vrdu.processes import affinity, count_cores

abandoning: ContextVar[threading.Event | None] = ContextVar("abandoning", default=None)
"""Once this event is set, the calls of its context raise CancelledError."""

_START = "import sys; sys.path[:] = sys.argv[1:]; from vrdu.documents.guard.child import serve; serve()"
_MAX_LANES = 16
_TICK = 0.25
_LOADING_SECONDS = 120
_BASE_BYTES, _BYTES_A_PIXEL = 2 * 10**9, 16
_CURE = "print it to a new PDF, or scan it again"


class _DeathError(VrduError):
    """The child ended in the middle of a call."""


def is_abandoned() -> bool:
    event = abandoning.get()
    return event is not None and event.is_set()


def count_lanes() -> int:
    """How many files are worth reading at once. Each takes a process, with its own copy of the OCR models."""
    return min(count_cores(), _MAX_LANES)


def guarded(function: str, path: Path, options: ReadOptions, *arguments: object) -> Any:
    """`function(path, options, *arguments)` in a child process, where `function` is `module:name`.

    Raises VrduError, without naming the file, also if the child crashes, hangs or fills the memory.
    """
    pool = _pool
    child, is_alone = pool.take()
    try:
        call = _call(function, (path, options, *arguments), is_alone)
        if child is not None:
            # It may have died while idle, or of harm that an earlier file did, so its death proves nothing.
            with suppress(_DeathError):
                return child.run(call, options)
        child = _Child()
        pool.children.add(child)
        return child.run(call, options)
    finally:
        pool.give_back(child)


def _call(function: str, arguments: tuple[object, ...], is_alone: bool) -> Call:
    n_threads = count_cores() if is_alone else count_cores() // count_lanes()
    folder = None
    with suppress(OSError):
        folder = str(Path.cwd())
    # Nothing in the child multiplies with numpy, whose BLAS would start a thread for each core.
    environment = os.environ.copy() | {"OMP_NUM_THREADS": str(n_threads), "OPENBLAS_NUM_THREADS": "1"}
    return Call(function, arguments, folder, environment, affinity())


class _Child:
    def __init__(self) -> None:
        self._is_loading = True
        self._messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        started: Future[subprocess.Popen[bytes]] = Future()
        threading.Thread(target=self._attend, args=[started], name="vrdu-guard", daemon=True).start()
        try:
            self.process = started.result()
        except OSError as error:
            raise VrduError(
                f"no process could be started to read it ({error.strerror}); try again"
            ) from error

    def _attend(self, started: "Future[subprocess.Popen[bytes]]") -> None:
        """Linux ties a child to the thread that started it, so that must be one that lives as long."""
        try:
            paths = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[3])]
            process = subprocess.Popen(
                [sys.executable, "-c", _START, *paths],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # Ctrl-C is for the parent.
                start_new_session=True,
            )
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(process)
        assert process.stdout is not None
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError), process:
                # Whatever Python's start-up hooks print comes first.
                any(line.endswith(READY) for line in process.stdout)
                while True:
                    self._messages.put(pickle.load(process.stdout))
        finally:
            self._messages.put(None)

    def run(self, call: Call, options: ReadOptions) -> Any:
        assert self.process.stdin is not None
        try:
            # A child that has died shows as the end of its messages.
            with suppress(OSError, ValueError):
                self.process.stdin.write(pickle.dumps(call))
                self.process.stdin.flush()
            kind, value = self._watch(options)
        except BaseException:
            self.kill()
            raise
        self._is_loading = False
        if kind == "error":
            raise value
        return value

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def count_bytes(self) -> int:
        """Its resident memory, where the system tells."""
        with suppress(OSError, IndexError):
            return int(Path(f"/proc/{self.process.pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
        return 0

    def _watch(self, options: ReadOptions) -> tuple[str, Any]:
        """Time is counted in ticks, so that a job which was suspended does not wake to a time-out."""
        place, seconds = "opening it", 0.0
        max_bytes = _BASE_BYTES + _BYTES_A_PIXEL * options.max_megapixels * 10**6
        while not is_abandoned():
            try:
                message: tuple[str, Any] | None = self._messages.get(timeout=_TICK)
            except queue.Empty:
                seconds += _TICK
                if seconds >= max(options.max_seconds, _LOADING_SECONDS if self._is_loading else 0):
                    raise VrduError(
                        f"{place} took over the limit of {options.max_seconds:,} seconds; "
                        "print it to a new PDF, or raise the limit with --max-seconds"
                    ) from None
                if self.count_bytes() > max_bytes:
                    raise VrduError(
                        f"{place} took over {max_bytes / 1e9:.1f} GB of memory; {_CURE}"
                    ) from None
                continue
            if message is None:
                raise _DeathError(_explain_death(place, self.process.wait()))
            kind, value = message
            if kind == "page":
                place, seconds = f"reading page {value}", 0.0
            elif kind == "loading":
                self._is_loading, seconds = value, 0.0
            elif kind == "log":
                logging.getLogger(value[0]).log(value[1], "%s", value[2])
            else:
                return message
        raise CancelledError


def _explain_death(place: str, status: int) -> str:
    if status == -9:
        return f"{place} was killed, most likely for lack of memory; free some, or {_CURE}"
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"{place} crashed the PDF, image or OCR library ({cause}); {_CURE}"


class _Pool:
    """A child for each thread that is reading, up to one more than the lanes: a hang holds nobody up."""

    def __init__(self) -> None:
        self.children: WeakSet[_Child] = WeakSet()
        self._idle: list[_Child] = []
        self._n_busy = 0
        self._changed = threading.Condition()

    def take(self) -> tuple[_Child | None, bool]:
        """Leave to run a call: an idle child if there is one, and whether no other call is running."""
        with self._changed:
            self._changed.wait_for(lambda: self._n_busy <= count_lanes())
            self._n_busy += 1
            return self._idle.pop() if self._idle else None, self._n_busy == 1

    def give_back(self, child: _Child | None) -> None:
        if child is not None and child.count_bytes() > _BASE_BYTES / 2:
            child.kill()
        with self._changed:
            if child is not None and child.process.poll() is None:
                self._idle.append(child)
            self._n_busy -= 1
            self._changed.notify()


_pool = _Pool()


@atexit.register
def _kill_children() -> None:
    for child in list(_pool.children):
        child.kill()


def _disown_children() -> None:
    """A forked copy of this process must not talk to its parent's children."""
    global _pool
    _pool = _Pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_children)
