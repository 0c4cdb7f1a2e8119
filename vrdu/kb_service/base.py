"""A knowledge base on this machine."""

import copy
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import astuple

from vrdu import __version__
from vrdu.cache import Cache
from vrdu.documents import Document, Page, enclose, find_lines
from vrdu.errors import UsageError, VrduError
from vrdu.kb_service.index import Index
from vrdu.kb_service.linker import Link, Linker
from vrdu.kb_service.names import check, children_key, name_key, spelling
from vrdu.kb_service.records import MIN_SCORE, Entry, Hit, Mention
from vrdu.kb_service.store import Store
from vrdu.kb_service.tables import CURATED, NEAR

if TYPE_CHECKING:
    from vrdu.kb_service.online import WikidataApi

LIFETIME = 7 * 24 * 3600
"""Seconds for which a result is cached."""
MAX_HITS = 1000
# A shorter text is linked too quickly to be worth a round trip.
_MIN_CACHED_CHARACTERS = 300

_LINKS = msgspec.msgpack.Decoder(list[Link])
_RANKING = msgspec.msgpack.Decoder(list[tuple[int, float]])


class LocalBase:
    """The cache is given digests for keys, and row numbers, offsets and scores for values: never text."""

    def __init__(
        self,
        name: str,
        store: Store,
        cache: Cache,
        *,
        min_score: float | None = None,
        online: "WikidataApi | None" = None,
    ) -> None:
        self.name, self.fingerprint = name, store.fingerprint
        self.store = store
        self._cache = cache
        self._online = online
        self._linker = Linker(store)
        self._entry = lru_cache(1 << 14)(store.entry)
        self._prefix = f"vrdu:{__version__}:{store.fingerprint}"
        self._min_score = MIN_SCORE if min_score is None else min_score
        self._indexes: list[Index] = []
        self._opening_indexes = threading.Lock()

    def link(self, document: Document) -> list[Mention]:
        firsts = accumulate((len(page.words) for page in document.pages), initial=0)
        return [
            mention
            for number, (page, first) in enumerate(zip(document.pages, firsts, strict=False), 1)
            for mention in self._link_page(page, number, first)
        ]

    def link_text(self, text: str) -> list[Mention]:
        return [
            Mention(
                text=text[start:end],
                start=start,
                end=end,
                id=entry.id,
                label=entry.label,
                description=entry.description,
                score=score,
            )
            for start, end, row, score in self._link(text, is_prose=True)
            for entry in [self._entry(row)]
        ]

    def describe(self, ids: Iterable[str]) -> list[Entry | None]:
        ids = [ids] if isinstance(ids, str) else list(ids)
        entries = [self.store.find(each) or self.store.find(each.upper()) for each in ids]
        if self._online is None:
            return entries
        fetched = self._online.fetch(
            each.upper() for each, entry in zip(ids, entries, strict=True) if not entry
        )
        return [entry or fetched.get(each.upper()) for each, entry in zip(ids, entries, strict=True)]

    def children(self, entry_id: str) -> list[Entry]:
        senses = sorted(self.store.senses(children_key(entry_id)), key=lambda sense: -sense.prior)
        return list(dict.fromkeys(self._entry(sense.row) for sense in senses))

    def search(self, text: str, *, limit: int = 10) -> list[Hit]:
        if not 1 <= limit <= MAX_HITS:
            raise UsageError(f"the limit is {limit}; choose one from 1 to {MAX_HITS}")
        ranking = self._cached(f"search:{limit}", text, _RANKING, lambda: self._rank(text, limit))
        return [Hit(*astuple(self._entry(row)), score) for row, score in ranking]  # type: ignore[call-arg]

    def with_min_score(self, min_score: float) -> Self:
        """The same base and caches, with another threshold."""
        other = copy.copy(self)
        other._min_score = min_score
        return other

    def open_indexes(self) -> Sequence[Index]:
        """Done by the first search, as linking has no use for FAISS."""
        with self._opening_indexes:
            if not self._indexes:
                self._indexes = [Index(segment.folder) for segment in self.store.segments if segment.folder]
        return self._indexes

    def _link_page(self, page: Page, number: int, first_word: int) -> Iterable[Mention]:
        lines = find_lines(page)
        texts, order = [word.text for word in page.words], list(chain.from_iterable(lines))
        text = "\n".join([" ".join(map(texts.__getitem__, line)) for line in lines])
        starts = list(accumulate([len(texts[index]) + 1 for index in order], initial=0))
        for start, end, row, score in self._link(text, is_prose=False):
            words = order[bisect_right(starts, start) - 1 : bisect_right(starts, end - 1)]
            boxes, entry = [page.words[index].box for index in words], self._entry(row)
            yield Mention(
                text=text[start:end],
                page=number,
                words=tuple([first_word + index for index in words]),
                box=enclose(boxes) if len(boxes) > 1 else boxes[0],
                id=entry.id,
                label=entry.label,
                description=entry.description,
                score=score,
            )

    def _link(self, text: str, *, is_prose: bool) -> list[Link]:
        link = partial(self._linker.link, text, is_prose=is_prose)
        if len(text) < _MIN_CACHED_CHARACTERS:
            links = link()
        else:
            links = self._cached("text" if is_prose else "page", text, _LINKS, link)
        return [each for each in links if each[3] >= self._min_score]

    def _rank(self, text: str, limit: int) -> list[tuple[int, float]]:
        if self.store.encoder is None:
            raise VrduError(f"{self.name}: has no index to search; build it again without --no-index")
        query = self.store.encoder.embed(text)
        best = {self.store.identity(row): (row, 1.0) for row in self._named(text)}
        if not query.any():
            return list(best.values())[:limit]
        starts = zip(self.store.starts, self.open_indexes(), strict=False)
        rows = sorted(start + row for start, index in starts for row in index.candidates(query, limit))
        scores = self.store.vectors(rows) @ query
        for number in (-scores).argsort(kind="stable").tolist():
            best.setdefault(
                self.store.identity(rows[number]), (rows[number], round(float(scores[number]), 3))
            )
        return list(best.values())[:limit]

    def _named(self, text: str) -> list[int]:
        """The glossary rows that `text` names. Vectors hold no aliases, and long glosses drown labels."""
        letters = spelling(text)
        senses = self.store.glossary_senses([name_key(letters)], CURATED)
        rows = (sense.row for sense in senses if sense.check == check(letters) and not sense.traits & NEAR)
        return sorted(rows, key=lambda row: spelling(self._entry(row).label) != letters)

    def _cached(
        self, kind: str, text: str, decoder: msgspec.msgpack.Decoder, compute: Callable[[], Any]
    ) -> Any:
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
        key = f"{self._prefix}:{kind}:{digest}"
        if (stored := self._cache.get(key)) is not None:
            with suppress(msgspec.DecodeError):
                return decoder.decode(stored)
        result = compute()
        self._cache.set(key, msgspec.msgpack.encode(result), lifetime=LIFETIME)
        return result
