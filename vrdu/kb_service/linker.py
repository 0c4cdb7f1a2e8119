"""Choosing an entry for each spot, or none, by the odds of its senses and their fit to the text around."""

import math
import re
from functools import lru_cache, partial

from vrdu.kb_service import spotting as s
from vrdu.kb_service import tables as t
from vrdu.kb_service.odds import Reading, read_spot
from vrdu.kb_service.spotting import Spotter
from vrdu.kb_service.store import Store

Link = tuple[int, int, int, float]
"""Start, end, the entry's row and the score."""

_Candidate = tuple[int, int, int, list[Reading]]
"""A spot and its readings."""

# Context is taken from a passage of about a page, cut at a line or sentence end if there is any.
_PASSAGE = re.compile(
    r".{1,4000}(?:\n|\Z)|.{1,4000}\w{4}[.!?]\s|.{1,100000}?(?:\n|\w{4}[.!?]\s|\Z)|.{1,100000}\s|.{1,100000}",
    re.DOTALL,
)
# A long line of plain text that ends in a word was wrapped, and a name may go on in the next.
_WRAP = re.compile(r"\r?\n(?:(?<=[^\n:\t]{50}\w\n)|(?<=[^\n:\t]{50}\w\r\n))(?=[^\W\d_][^\n:]*(?:\n|\Z))")

_CONTEXT_WEIGHT = 12.0
_USUAL_SIMILARITY = 0.2
_SETTLED = 3.0
"""Log odds that context is not expected to overturn."""


class Linker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._spotter = Spotter(store)
        self._readings = lru_cache(1 << 16)(partial(read_spot, store))

    def link(self, text: str, *, is_prose: bool) -> list[Link]:
        """Links that do not overlap, in order, unlikely ones too. Unless `is_prose`, lines stand apart."""
        if is_prose:
            text = _WRAP.sub(lambda wrap: " " * len(wrap[0]), text)
        cast = _Cast()
        return [
            (passage.start() + start, passage.start() + end, row, score)
            for passage in _PASSAGE.finditer(text)
            for start, end, row, score in self._link_passage(passage[0], is_prose, cast)
        ]

    def _link_passage(self, text: str, is_prose: bool, cast: "_Cast") -> list[Link]:
        spots, words = self._spotter.find(text, is_prose)
        candidates: list[_Candidate] = []
        settled_end = 0
        for start, end, standing in sorted(spots, key=lambda spot: (spot[0], -spot[1])):
            if standing & s.AFTER_NAME:
                cast.surnames.add(text[start:end])
            if end > settled_end and (readings := self._readings(text[start:end], standing, is_prose)):
                candidates.append((start, end, standing, readings))
                if readings[0][0] > _SETTLED - 1:
                    settled_end = end  # No part of it need be read.
        candidates.sort(key=lambda candidate: candidate[0] - candidate[1])
        fit = self._fit(words, candidates, is_prose)
        choices = [
            (start, end, *cast.choose(text[start:end], standing, readings, fit))
            for start, end, standing, readings in candidates
        ]
        # The longest likely name takes its words, even if it is unclear which of its namesakes is meant.
        choices.sort(key=lambda choice: not choice[4])
        links, taken = [], bytearray(len(text))
        for start, end, row, score, _ in choices:
            if taken.find(1, start, end) < 0:
                taken[start:end] = b"\1" * (end - start)
                links.append((start, end, row, round(score, 2)))
        return sorted(links)

    def _fit(self, words: list[str], candidates: list[_Candidate], is_prose: bool) -> dict[int, float]:
        """What the passage's `words` add to the log odds of each row that is in doubt."""
        rows = [
            sense.row
            for *_, readings in candidates
            if _is_in_doubt(readings, is_prose)
            for _, sense in readings
        ]
        if not rows or self._store.encoder is None:
            return {}
        rows = list(dict.fromkeys(rows))
        similarity = self._store.vectors(rows) @ self._store.encoder.embed(" ".join(dict.fromkeys(words)))
        return dict(zip(rows, (_CONTEXT_WEIGHT * (similarity - _USUAL_SIMILARITY)).tolist(), strict=True))


def _is_in_doubt(readings: list[Reading], is_prose: bool) -> bool:
    odds, sense = readings[0]
    if sense.traits & t.COMMON_NOUNS:
        return odds > 0 and len(readings) > 1 and odds - readings[1][0] < _SETTLED
    return odds > (-2 if is_prose else -1) and (
        odds < _SETTLED or (len(readings) > 1 and odds - readings[1][0] < 2 * _SETTLED)
    )


class _Cast:
    """The people of one text: their surnames, and for those who were linked the row and score."""

    def __init__(self) -> None:
        self.surnames: set[str] = set()
        self._linked: dict[str, tuple[int, float]] = {}

    def choose(
        self, name: str, standing: int, readings: list[Reading], fit: dict[int, float]
    ) -> tuple[int, float, bool]:
        """The best row, its share of the odds, and whether `name` is likely to mean any of the rows."""
        if name in self._linked and not standing & s.IN_NAME:
            return (*self._linked[name], True)
        # Where the text has a Mary Jones, "Jones" is not someone else.
        elsewhere = 4.0 * (name in self.surnames)
        best, total, chosen = 0.0, 0.0, readings[0][1]
        for odds, sense in readings:
            weight = math.exp(odds + fit.get(sense.row, 0) - (elsewhere if sense.traits & t.PERSON else 0))
            total += weight
            if weight > best:
                best, chosen = weight, sense
        score = best / (1 + total)
        if chosen.traits & t.PERSON and " " in name and score > 0.5:
            self._linked.setdefault(name.split()[-1], (chosen.row, 0.9 * score))
        return chosen.row, score, total > 1
