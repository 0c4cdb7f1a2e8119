"""From the place that a user names to a knowledge base."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vrdu.cache import Cache, MemoryCache, RedisCache, cache_home
from vrdu.errors import UsageError
from vrdu.kb_service.base import LocalBase
from vrdu.kb_service.manifest import FILE, VERSION, read_manifest
from vrdu.kb_service.names import digest
from vrdu.kb_service.records import Hit, KnowledgeBase
from vrdu.kb_service.segment import Segment
from vrdu.kb_service.sources.glossary import STARTER, read_starter
from vrdu.kb_service.store import Store

if TYPE_CHECKING:
    from vrdu.kb_service.online import WikidataApi

Location = str | os.PathLike[str] | None


def open_kb(
    location: Location = None,
    *,
    redis: str | None = None,
    min_score: float | None = None,
    online: bool = False,
) -> KnowledgeBase:
    """The base in a folder or at a URL; by default $VRDU_KB, or else the starter glossary. Raises VrduError.

    Results are cached in Redis at `redis` or $VRDU_REDIS_URL, and otherwise in memory. Mentions that
    score under `min_score`, by default 0.5, are left out. With `online`, `describe` asks Wikidata for
    the ids that the base lacks. A server is sent $VRDU_API_KEY, and has its own cache and threshold.
    """
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"the lowest score is {min_score}; choose one from 0 to 1")
    location = location or os.environ.get("VRDU_KB") or None
    if isinstance(location, str) and location.lower().startswith(("http://", "https://")):
        from vrdu.kb_service.client import RemoteBase

        if online:
            raise UsageError("a server decides whether it goes online; pass --online to vrdu-kb serve")
        return RemoteBase(location, min_score=min_score)
    return open_local(location, redis=redis, min_score=min_score, online=online)


def open_local(
    folder: Location, *, redis: str | None = None, min_score: float | None = None, online: bool = False
) -> LocalBase:
    redis = redis or os.environ.get("VRDU_REDIS_URL")
    cache: Cache = RedisCache(redis) if redis else MemoryCache()
    manifest = None if folder is None else read_manifest(Path(folder))
    api: WikidataApi | None = None
    if online:
        from vrdu.kb_service import online as wikidata

        api = wikidata.WikidataApi(manifest.languages if manifest else ("en",), cache)
    if folder is None or manifest is None:
        fingerprint = f"{digest(STARTER.read_bytes(), VERSION):016x}"
        store = Store([Segment.from_entries(read_starter())], fingerprint)
        return _Starter("starter", store, cache, min_score=min_score, online=api)
    return LocalBase(
        manifest.name, Store.open(Path(folder), manifest), cache, min_score=min_score, online=api
    )


class _Starter(LocalBase):
    """Links with no download. Its index needs the encoder, so the first search builds that, and keeps it."""

    def search(self, text: str, *, limit: int = 10) -> list[Hit]:
        return self._indexed.search(text, limit=limit)

    @cached_property
    def _indexed(self) -> LocalBase:
        import filelock

        from vrdu.kb_service.building.assembly import build
        from vrdu.kb_service.building.options import BuildOptions, default_encoder

        encoder = default_encoder()
        name = f"starter-{digest((self.store.fingerprint + encoder).encode()):016x}"
        folder = cache_home() / name
        with filelock.FileLock(folder.with_suffix(".lock")):
            if not (folder / FILE).exists():
                build([read_starter()], folder, BuildOptions(encoder=encoder), name=self.name, starter=False)
        return LocalBase(self.name, Store.open(folder, read_manifest(folder)), self._cache)
