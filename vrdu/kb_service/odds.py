"""The log odds, against no link at all, that a spot means each of its senses, before context is looked at.

The weights were set on FUNSD's training pages and on the development part of the prose benchmarks.
"""

import math

from vrdu.kb_service import spotting as s
from vrdu.kb_service import tables as t
from vrdu.kb_service.matching import find_matches
from vrdu.kb_service.names import TOKEN
from vrdu.kb_service.segment import Sense
from vrdu.kb_service.store import Store
from vrdu.kb_service.usage import STOP_WORDS, commonness, frequency

Reading = tuple[float, Sense]

_NEVER = -math.inf
_HOPELESS = -3.0
_ALONE = s.KEY | s.CELL


def read_spot(store: Store, text: str, standing: int, is_prose: bool) -> list[Reading]:
    """One reading for each entry, best first. Where a glossary has a likely one, Wikidata is not heard."""
    words = TOKEN.findall(text)
    matches = find_matches(store, text, words, bool(standing & _ALONE))
    if not matches:
        return []
    spot = _Spot(store, text, words, standing, is_prose)
    curated = [
        (spot.as_curated(sense, is_plural) - doubt, sense)
        for sense, doubt, is_plural in matches
        if sense.traits & t.CURATED
    ]
    for kind in (t.OWN, t.KEY_ONLY, t.CURATED) if curated else ():
        if readings := [(odds, sense) for odds, sense in curated if sense.traits & kind and odds > 0]:
            break
    else:
        readings = curated + [
            (spot.as_wikidata(sense) - doubt, sense)
            for sense, doubt, _ in matches
            if not sense.traits & t.CURATED
        ]
        readings = [reading for reading in readings if reading[0] > _HOPELESS]
    if len(readings) < 2:
        return readings
    best: dict[int, Reading] = {}
    for reading in sorted(readings, key=lambda reading: -reading[0]):
        best.setdefault(store.identity(reading[1].row), reading)
    return list(best.values())


class _Spot:
    def __init__(self, store: Store, text: str, words: list[str], standing: int, is_prose: bool) -> None:
        self.usage, self.text, self.words, self.standing, self.is_prose = (
            store.usage,
            text,
            words,
            standing,
            is_prose,
        )
        self.in_sentence = is_prose and not standing & (_ALONE | s.IN_LABEL)
        self._as_any_name: tuple[float, float, bool] | None = None

    def as_curated(self, sense: Sense, is_plural: bool) -> float:
        text, standing = self.text, self.standing
        if standing & s.KEY:
            return 3.5
        if sense.traits & t.KEY_ONLY:
            # Without its colon, "No" is more often an answer than "number".
            return (
                2.0
                if standing & s.CELL and not (is_plural or text.islower() or text.lower() == "no")
                else _NEVER
            )
        if standing & s.CELL:
            return 3.5
        if not sense.traits & t.LOWER:
            # A vendor called Target is not in every sentence that has the word.
            return -1.0 if text.islower() and len(self.words) == 1 else 3.0
        if sense.traits & t.OWN:
            return 3.0
        odds = 2.5 if len(self.words) > 1 else 2.0 if standing & s.IN_LABEL else 1.5
        if self.in_sentence:
            odds -= 0.5 * math.log1p(min(frequency(word, self.usage) for word in self.words))
        return odds - 2.5 * bool(standing & s.IN_WORD)

    def as_wikidata(self, sense: Sense) -> float:
        if not sense.traits & (t.PROPERTY | t.TERM):
            return self._as_name(sense)
        if self.words[0].lower() in STOP_WORDS:
            return _NEVER
        return self._as_property(sense) if sense.traits & t.PROPERTY else self._as_term(sense)

    def _as_property(self, sense: Sense) -> float:
        if not self.standing & _ALONE:
            return _NEVER
        odds = sense.prior / 255 + 3.0 * bool(sense.traits & t.LABEL) + (len(self.words) > 1)
        return odds - 3.0 * bool(self.standing & s.CELL)

    def _as_term(self, sense: Sense) -> float:
        text, standing, is_label = self.text, self.standing, sense.traits & t.LABEL
        if len(text) < 4 or self.words[-1].lower() in STOP_WORDS or not (is_label or len(self.words) > 1):
            return _NEVER
        odds = 1.5 * sense.prior / 255 - 2.0 * bool(sense.traits & t.BARE) - 1.5 * bool(standing & s.IN_WORD)
        if len(self.words) > 1:
            odds += 1.5 if is_label else -0.8
        else:
            # Short and frequent words have many meanings, and a base seldom holds them all.
            odds += 0.35 * min(len(text), 10) - 0.5 * math.log1p(frequency(text, self.usage)) - 3.0
            odds -= 2.0 * bool(standing & s.AFTER_NAME and text[0].isupper())
        # Prose is made of common nouns, and its reader wants the names.
        return odds + 0.5 * bool(standing & _ALONE) - 3.5 * self.in_sentence

    def _as_name(self, sense: Sense) -> float:
        self._as_any_name = self._as_any_name or self._weigh_words()
        odds, common, is_one_word = self._as_any_name
        traits = sense.traits
        odds += 5.0 * sense.prior / 255 - bool(traits & t.BARE)
        if not traits & t.LABEL:
            odds -= (3.5 if traits & t.PART else 1.0) + 2.5 * (is_one_word and not self.is_prose)
        if traits & t.WORK:
            odds -= 2.5 + 2.0 * common
        elif traits & t.PERSON:
            odds -= is_one_word
        elif is_one_word:
            # The names that the base's own descriptions use, mostly places, are the well-known ones.
            uses = self.usage.get(self.text.title(), 0) + self.usage.get(self.text, 0)
            odds += 0.5 * min(3.0, math.log1p(uses)) * (1 - common)
            odds += 7.0 * bool(self.standing & s.IN_ADDRESS and len(self.text) <= 3)
            odds -= 3.0 * bool(traits & t.PEOPLE and self.standing & (s.BEFORE_WORD | s.IN_TITLE | s.IN_NAME))
        return odds - 4.5 * bool(traits & t.UPPER and not self.text.isupper())

    def _weigh_words(self) -> tuple[float, float, bool]:
        """The odds of any name being written so, how everyday its rarest word is, and if it has just one."""
        text, words, standing = self.text, self.words, self.standing
        content = [word for word in words if word.lower() not in STOP_WORDS]
        if not content or words[0] in STOP_WORDS or words[-1] in STOP_WORDS:
            return _NEVER, 0.0, True
        common = min(commonness(word, self.usage) for word in content)
        is_one_word = len(content) == 1 or len(text) <= 6
        capital_tells = self.is_prose and not (standing & s.OPENING or text.isupper())
        odds = -0.5 - common * (2.0 if capital_tells else 5.0 if is_one_word else 4.0)
        if is_one_word:
            odds -= not self.is_prose
        else:
            odds += -4.0 * common if text[1:].islower() else 1.5
        if words[0] == "The" and standing & s.OPENING:
            odds -= 3.0
        if text.isascii() and sum(map(len, words)) <= 3:
            odds -= 2.0 if self.is_prose else 4.0
        odds -= 4.5 if standing & s.IN_NAME else 4.0 if standing & s.IN_TITLE else 0.0
        return odds - 1.5 * bool(standing & s.IN_WORD), common, is_one_word
