"""A cache in Redis, shared by any number of processes and machines."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import cast

from vrdu.errors import UsageError

log = logging.getLogger(__name__)


class RedisCache:
    """Waits at most `timeout` seconds for the server, and after a fault leaves it alone for `pause`."""

    def __init__(self, url: str, *, timeout: float = 0.25, pause: float = 10.0) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            self._client = redis.Redis.from_url(
                url, socket_timeout=timeout, socket_connect_timeout=timeout, retry=Retry(NoBackoff(), 0)
            )
        except ValueError:
            # The URL may hold a password, so neither it nor the parser's message is repeated.
            raise UsageError("the Redis URL is not valid; write it as redis://HOST:PORT/DB") from None
        self._faults = (redis.RedisError, OSError)
        self._pause = pause
        self._resume_at = 0.0
        self._reported = threading.Lock()

    def get(self, key: str) -> bytes | None:
        return cast(bytes | None, self._attempt(lambda: self._client.get(key)))

    def set(self, key: str, value: bytes, *, lifetime: float | None = None) -> None:
        milliseconds = None if lifetime is None else math.ceil(lifetime * 1000)
        self._attempt(lambda: self._client.set(key, value, px=milliseconds))

    def _attempt(self, command: Callable[[], object]) -> object:
        if time.monotonic() < self._resume_at:
            return None
        try:
            return command()
        except self._faults as error:
            self._resume_at = time.monotonic() + self._pause
            if self._reported.acquire(blocking=False):
                log.warning("Redis cannot be used (%s); going on without it", str(error).rstrip("."))
            return None
