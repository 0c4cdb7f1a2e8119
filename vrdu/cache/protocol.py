"""What every cache offers."""

from typing import Protocol


class Cache(Protocol):
    """Safe to share between threads. A cache that fails says so once in the log and then only misses."""

    def get(self, key: str) -> bytes | None:
        """The value last set, or None if there is none, or it has expired or been evicted."""

    def set(self, key: str, value: bytes, *, lifetime: float | None = None) -> None:
        """Keep `value` for `lifetime` seconds, or with None for as long as there is room."""
