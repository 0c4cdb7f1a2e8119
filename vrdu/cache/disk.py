"""A cache in a folder, shared by the processes of one user."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import diskcache

log = logging.getLogger(__name__)


def cache_home() -> Path:
    """Where vrdu keeps what it can make again: $VRDU_CACHE, or the user's cache folder."""
    import platformdirs

    return Path(os.environ.get("VRDU_CACHE") or platformdirs.user_cache_path("vrdu"))


class DiskCache:
    """Holds about `max_bytes` in a folder that only its owner can open, which is made on first use."""

    def __init__(self, folder: str | os.PathLike[str], *, max_bytes: int = 1 << 30) -> None:
        self._folder = Path(folder)
        self._max_bytes = max_bytes
        self._reported = False

    def get(self, key: str) -> bytes | None:
        with self._tolerating_faults():
            return self._store.get(key, retry=True)
        return None

    def set(self, key: str, value: bytes, *, lifetime: float | None = None) -> None:
        with self._tolerating_faults():
            self._store.set(key, value, expire=lifetime, retry=True)

    @cached_property
    def _store(self) -> "diskcache.Cache":
        import diskcache

        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        return diskcache.Cache(
            self._folder, size_limit=self._max_bytes, eviction_policy="least-recently-used"
        )

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if not self._reported:
                self._reported = True
                log.warning("%s: the cache cannot be used (%s); going on without it", self._folder, error)
