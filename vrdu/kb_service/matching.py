"""The senses that are spelled like some words, allowing for plurals, OCR slips and typing errors."""

import re

from vrdu.kb_service import tables as t
from vrdu.kb_service.names import STOP_WORDS, check, name_key, near_keys, spelling
from vrdu.kb_service.segment import Sense
from vrdu.kb_service.spotting import CELL, KEY
from vrdu.kb_service.store import Store
from vrdu.kb_service.usage import UNKNOWN, use_of

Match = tuple[Sense, float, bool]
"""A sense, what the difference in spelling takes off its log odds, and whether the words are its plural."""

_PLURAL_DOUBT, _MISREAD_DOUBT, _MISTYPED_DOUBT = 0.3, 0.7, 2.0
# A digit inside a word, a small l among capitals or before a consonant, or a capital I after a small letter.
_MISREAD = re.compile(
    r"[A-Za-z]{2}\d|\d[A-Za-z]{2}|[A-Z]l[A-Z]|[A-Z]{2}l|\bl[A-Zbcdfgkmnpqrstvwxz]|[a-z]I|vv"
)
_INITIALS = re.compile(r"(?:\w\. ?)+\w\.?")


def find_matches(store: Store, text: str, words: list[str], traits: int, standing: int) -> list[Match]:
    """Senses with one of `traits`. `words` are the tokens of `text`. A key or heading is forgiven more."""
    letters, is_label = spelling(text), bool(standing & (KEY | CELL))
    senses = store.senses(name_key(letters), traits)
    matches = _spelled(senses, letters, 0.0, False) if senses else []
    n_exact = len(matches)
    if letters.endswith(b"s") and len(letters) > 3 and not (matches and matches[0][0].traits & t.CURATED):
        singulars = store.senses(name_key(letters[:-1]), traits & (t.COMMON_NOUNS | t.OWN))
        matches += _spelled(singulars, letters[:-1], _PLURAL_DOUBT, True)
    # A word that the base itself uses is taken as written: "fall" is not "fail", nor "contact" "contract".
    if (len(senses) > n_exact or (is_label and not matches)) and any(
        use_of(word, store.usage) is UNKNOWN for word in words
    ):
        is_misread = senses and _MISREAD.search(text)
        if (is_misread or not matches) and len(letters) >= (4 if is_misread else 5 if is_label else 7):
            matches += [(sense, _MISREAD_DOUBT, False) for sense in senses if not sense.traits & t.NEAR]
        # Many brands and surnames are one letter off a short term, but they are seldom keys.
        is_expected = standing & KEY or (is_label and len(letters) >= 9)
        if is_expected and not matches and letters.isalpha() and min(map(len, words)) > 1:
            matches = [(sense, _MISTYPED_DOUBT, False) for sense in _mistyped(store, letters, senses)]
    if len(words) == 1:
        return [match for match in matches if match[0].words == 1 or match[0].traits & t.CURATED]
    return _parted_alike(matches, text, words, is_label) if matches else []


def _spelled(senses: list[Sense], letters: bytes, doubt: float, is_plural: bool) -> list[Match]:
    wanted = check(letters)
    return [
        (sense, doubt, is_plural) for sense in senses if sense.check == wanted and not sense.traits & t.NEAR
    ]


def _mistyped(store: Store, letters: bytes, senses: list[Sense]) -> list[Sense]:
    """A glossary's names that are one letter longer, one shorter, or differ in one."""
    found = [sense for sense in senses if sense.traits & t.NEAR]
    if len(letters) >= t.MIN_NEAR_LETTERS:
        wanted = t.NEAR if len(letters) == t.MIN_NEAR_LETTERS else t.CURATED
        found += store.glossary_senses(near_keys(letters), wanted)
    return found


def _parted_alike(matches: list[Match], text: str, words: list[str], is_label: bool) -> list[Match]:
    """Keys ignore spaces and punctuation, so that "sub-total" is "subtotal"; but "in come" is no "income"."""
    if t.PUNCTUATION.search(text.lower().replace("(s)", "")):
        matches = [match for match in matches if match[0].traits & t.PUNCTUATED]
    if _INITIALS.fullmatch(text):
        return [match for match in matches if not match[0].traits & (t.LOWER | t.TERM | t.PROPERTY)]
    counts = (len(words), len(text.split()))
    forgiven = t.CURATED if is_label or "." in text or STOP_WORDS.isdisjoint(map(str.lower, words)) else 0
    return [match for match in matches if match[0].words in counts or match[0].traits & forgiven]
