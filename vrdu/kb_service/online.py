"""Entries from the Wikidata API, by its etiquette: one call at a time, a named operator, and backing off."""

import logging
import os
import threading
import time
from collections.abc import Iterable, Sequence
from email.utils import parsedate_to_datetime

import httpx
import msgspec

from vrdu import __version__
from vrdu.cache import Cache
from vrdu.errors import UsageError, VrduError
from vrdu.kb_service.records import Entry
from vrdu.kb_service.sources.wikidata import WIKIDATA_ID, EntityReader

log = logging.getLogger(__name__)

IDS_A_CALL = 50
MAXLAG = 5
_TRIES = 5
_LONGEST_WAIT = 120
_LIFETIME = 24 * 3600


class _Problem(msgspec.Struct):
    code: str
    id: str = ""


class _Reply(msgspec.Struct):
    entities: dict[str, msgspec.Raw] = {}
    error: _Problem | None = None


class _Presence(msgspec.Struct):
    missing: str | bool | None = None


class WikidataApi:
    """Sends nothing but ids. $VRDU_USER_AGENT names the operator; $VRDU_WIKIDATA_API can name a mirror."""

    def __init__(self, languages: Sequence[str], cache: Cache) -> None:
        operator = os.environ.get("VRDU_USER_AGENT", "").strip()
        if not (operator and operator.isascii() and operator.isprintable()):
            raise UsageError(
                "Wikidata asks who is calling; set VRDU_USER_AGENT, in ASCII, "
                "to something like 'acme-invoices/1.0 (it@acme.example)'"
            )
        self._url = os.environ.get("VRDU_WIKIDATA_API") or "https://www.wikidata.org/w/api.php"
        self._http = httpx.Client(headers={"User-Agent": f"{operator} vrdu/{__version__}"}, timeout=30)
        self._languages = "|".join([*languages, "mul"])
        self._reader = EntityReader(languages)
        self._cache = cache
        self._calling = threading.Lock()
        self._resume_at = 0.0

    def fetch(self, ids: Iterable[str]) -> dict[str, Entry | None]:
        """A merged item's id gives the entry that it was merged into. Raises VrduError."""
        keys = {
            each: f"vrdu:{__version__}:online:{self._languages}:{each}"
            for each in filter(WIKIDATA_ID.fullmatch, ids)
        }
        stored = {each: self._cache.get(key) for each, key in keys.items()}
        found = {
            each: msgspec.json.decode(value, type=Entry | None) for each, value in stored.items() if value
        }
        wanted = [each for each in keys if each not in found]
        for start in range(0, len(wanted), IDS_A_CALL):
            batch = wanted[start : start + IDS_A_CALL]
            with self._calling:
                entities = self._entities(batch)
            for each in batch:
                is_there = (
                    each in entities and msgspec.json.decode(entities[each], type=_Presence).missing is None
                )
                found[each] = self._reader.read(entities[each]) if is_there else None
                self._cache.set(keys[each], msgspec.json.encode(found[each]), lifetime=_LIFETIME)
        return found

    def _entities(self, ids: list[str]) -> dict[str, msgspec.Raw]:
        reply = self._call(ids)
        if reply.error is None:
            return reply.entities
        # One id that Wikidata has never given out fails the whole call.
        if reply.error.code == "no-such-entity" and reply.error.id in ids:
            rest = [each for each in ids if each != reply.error.id]
            return self._entities(rest) if rest else {}
        raise VrduError(f"Wikidata refused the request ({reply.error.code}); try without --online")

    def _call(self, ids: list[str]) -> _Reply:
        parameters = {
            "action": "wbgetentities",
            "format": "json",
            "ids": "|".join(ids),
            "languages": self._languages,
            "props": "labels|descriptions|aliases|claims|sitelinks",
            "maxlag": str(MAXLAG),
        }
        for _ in range(_TRIES):
            if (wait := self._resume_at - time.monotonic()) > _LONGEST_WAIT:
                break
            if wait > 0:
                log.info("Wikidata is busy; waiting %.0f s", wait)
                time.sleep(wait)
            try:
                response = self._http.get(self._url, params=parameters)
                if response.status_code not in (429, 503):
                    reply = msgspec.json.decode(response.raise_for_status().content, type=_Reply)
                    if reply.error is None or reply.error.code != "maxlag":
                        return reply
            except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                cause = (
                    f"status {error.response.status_code}"
                    if isinstance(error, httpx.HTTPStatusError)
                    else error
                )
                raise VrduError(
                    f"Wikidata gave no answer ({cause}); try again, or without --online"
                ) from error
            self._resume_at = time.monotonic() + _seconds(response.headers.get("Retry-After", ""))
        raise VrduError("Wikidata is too busy to answer; try again later, or without --online")


def _seconds(retry_after: str) -> float:
    """The header is a number of seconds or a date."""
    try:
        return (
            int(retry_after)
            if retry_after.isdecimal()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return MAXLAG
