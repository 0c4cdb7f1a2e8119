"""One small protocol for keeping bytes: in memory, on disk or in Redis."""

from vrdu.cache.disk import DiskCache, cache_home
from vrdu.cache.memory import MemoryCache
from vrdu.cache.protocol import Cache
from vrdu.cache.shared import RedisCache

__all__ = ["Cache", "DiskCache", "MemoryCache", "RedisCache", "cache_home"]
