"""A cache inside the process."""

import math
import threading
import time
from collections import OrderedDict


class MemoryCache:
    """Holds up to `max_bytes` of keys and values, and drops the least recently used first."""

    def __init__(self, *, max_bytes: int = 64 << 20) -> None:
        self._room = max_bytes
        self._entries: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            value, deadline = self._entries.get(key, (None, 0.0))
            if value is None or deadline <= time.monotonic():
                return None
            self._entries.move_to_end(key)
            return value

    def set(self, key: str, value: bytes, *, lifetime: float | None = None) -> None:
        with self._lock:
            if key in self._entries:
                self._drop(key)
            self._entries[key] = value, math.inf if lifetime is None else time.monotonic() + lifetime
            self._room -= len(key) + len(value)
            while self._room < 0:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: str) -> None:
        self._room += len(key) + len(self._entries.pop(key)[0])
