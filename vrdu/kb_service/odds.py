"""The log odds, against no link at all, that a spot means each of its senses, before context is looked at.

The weights were set on FUNSD's training pages and on the development part of the prose benchmarks.
"""

import math
from operator import itemgetter

from msgspec import Struct

from vrdu.kb_service import spotting as s
from vrdu.kb_service import tables as t
from vrdu.kb_service.matching import find_matches
from vrdu.kb_service.names import STOP_WORDS, TOKEN
from vrdu.kb_service.segment import Sense
from vrdu.kb_service.store import Store
from vrdu.kb_service.usage import Usage, use_of

Reading = tuple[float, Sense]

_NEVER = -math.inf
_HOPELESS = -3.0
_ALONE = s.KEY | s.CELL


class _Spot(Struct, gc=False):
    text: str
    words: list[str]
    standing: int
    is_prose: bool
    usage: Usage


def read_spot(store: Store, text: str, standing: int, is_prose: bool) -> list[Reading]:
    """One reading for each entry, best first. The first glossary with a likely one has the last word."""
    spot = _Spot(text, TOKEN.findall(text), standing, is_prose, store.usage)
    traits = t.OWN if store.has_own and s.is_code(text) else _kinds_possible(spot)
    matches = find_matches(store, text, spot.words, traits, standing)
    readings: list[Reading] = []
    as_any_name = None
    for sense, doubt, is_plural in matches:
        if sense.traits & t.CURATED:
            odds = _as_curated(spot, sense, is_plural)
        elif readings and readings[0][0] > 0 and readings[0][1].traits & t.CURATED:
            continue
        elif sense.traits & t.PROPERTY:
            odds = _as_property(spot, sense)
        elif sense.traits & t.TERM:
            odds = _as_term(spot, sense)
        else:
            as_any_name = as_any_name or _as_any_name(spot)
            odds = _as_name(spot, sense, *as_any_name)
        if odds - doubt > _HOPELESS:
            readings.append((odds - doubt, sense))
    if len(readings) < 2:
        return readings
    for kind in (t.OWN, t.KEY_ONLY, t.CURATED):
        if preferred := [reading for reading in readings if reading[1].traits & kind and reading[0] > 0]:
            first = min(store.segment_number(sense.row) for _, sense in preferred)
            readings = [reading for reading in preferred if store.segment_number(reading[1].row) == first]
            break
    best: dict[int, Reading] = {}
    for reading in sorted(readings, key=itemgetter(0), reverse=True):
        best.setdefault(store.identity(reading[1].row), reading)
    return list(best.values())


def _kinds_possible(spot: _Spot) -> int:
    """Senses of other kinds would be hopeless, so they are not even read."""
    traits = t.CURATED | t.TERM | (t.PROPERTY if spot.standing & _ALONE else 0)
    if spot.text.islower():
        return traits
    if spot.is_prose:
        return traits | t.NAMED | t.PART
    return (
        traits
        if len(spot.words) == 1 and use_of(spot.text, spot.usage).commonness > 0.9
        else traits | t.NAMED
    )


def _as_curated(spot: _Spot, sense: Sense, is_plural: bool) -> float:
    text, standing = spot.text, spot.standing
    if standing & s.KEY:
        return 3.5
    if sense.traits & t.KEY_ONLY:
        # Without its colon, "No" is more often an answer than "number".
        is_heading = standing & (s.CELL | s.BEFORE_NUMBER) and not (
            is_plural or text.islower() or text.lower() == "no"
        )
        return 2.0 if is_heading else _NEVER
    if standing & s.CELL:
        return 3.5
    if not sense.traits & t.LOWER:
        # A vendor called Target is not in every sentence that has the word.
        return -1.0 if text.islower() and len(spot.words) == 1 else 3.0
    if sense.traits & t.OWN:
        return 3.0
    odds = 2.5 if len(spot.words) > 1 else 2.0 if standing & s.IN_LABEL else 1.5
    if spot.is_prose and not standing & s.IN_LABEL:
        odds -= 0.5 * math.log1p(min(use_of(word, spot.usage).lower for word in spot.words))
    return odds - 2.5 * bool(standing & s.IN_WORD)


def _as_property(spot: _Spot, sense: Sense) -> float:
    odds = sense.prior / 255 + 3.0 * bool(sense.traits & t.LABEL) + (len(spot.words) > 1)
    return odds - 3.0 * bool(spot.standing & s.CELL)


def _as_term(spot: _Spot, sense: Sense) -> float:
    text, standing = spot.text, spot.standing
    odds = 1.5 * sense.prior / 255 - 2.0 * bool(sense.traits & t.BARE) - 1.5 * bool(standing & s.IN_WORD)
    if len(spot.words) > 1:
        odds += 1.5 if sense.traits & t.LABEL else -0.8
    else:
        # Short and frequent words have many meanings, and a base seldom holds them all.
        odds += 0.35 * min(len(text), 10) - 0.5 * math.log1p(use_of(text, spot.usage).lower) - 3.0
        odds -= 2.0 * bool(standing & s.AFTER_NAME and text[0].isupper())
    if standing & _ALONE:
        return odds + 0.5
    # Prose is made of common nouns, and its reader wants the names.
    return odds - 3.5 * (spot.is_prose and not standing & s.IN_LABEL)


def _as_any_name(spot: _Spot) -> tuple[float, float, bool]:
    """The odds of a name being written so, how everyday its rarest word is, and if it has just one."""
    text, words, standing = spot.text, spot.words, spot.standing
    content = [word for word in words if word.lower() not in STOP_WORDS]
    if not content or words[0] in STOP_WORDS or words[-1] in STOP_WORDS:
        return _NEVER, 0.0, True
    common = min([use_of(word, spot.usage).commonness for word in content])
    is_one_word = len(content) == 1 or len(text) <= 6
    capital_tells = spot.is_prose and not (standing & s.OPENING or text.isupper())
    odds = -0.5 - common * (2.0 if capital_tells else 5.0 if is_one_word else 4.0)
    if is_one_word:
        odds -= not spot.is_prose
    else:
        odds += -4.0 * common if text[1:].islower() else 1.5
    if words[0] == "The" and standing & s.OPENING:
        odds -= 3.0
    if text.isascii() and sum(map(len, words)) <= 3:
        odds -= 2.0 if spot.is_prose else 4.0
    odds -= 4.5 if standing & s.IN_NAME else 4.0 if standing & s.IN_TITLE else 0.0
    return odds - 1.5 * bool(standing & s.IN_WORD), common, is_one_word


def _as_name(spot: _Spot, sense: Sense, odds: float, common: float, is_one_word: bool) -> float:
    text, traits = spot.text, sense.traits
    odds += 5.0 * sense.prior / 255 - bool(traits & t.BARE)
    if not traits & t.LABEL:
        odds -= (3.5 if traits & t.PART else 1.0) + 2.5 * (is_one_word and not spot.is_prose)
    if traits & t.WORK:
        odds -= 2.5 + 2.0 * common
    elif traits & t.PERSON:
        odds -= is_one_word
    elif is_one_word:
        # The names that the base's own descriptions use, mostly places, are the well-known ones.
        odds += 0.5 * min(3.0, math.log1p(use_of(text, spot.usage).capital)) * (1 - common)
        odds += 7.0 * bool(spot.standing & s.IN_ADDRESS and len(text) <= 3)
        odds -= 3.0 * bool(traits & t.PEOPLE and spot.standing & (s.BEFORE_WORD | s.IN_TITLE | s.IN_NAME))
    return odds - 4.5 * bool(traits & t.UPPER and not text.isupper())
