"""The senses that are spelled like some words, allowing for plurals, OCR slips and typing errors."""

import re

from vrdu.kb_service import tables as t
from vrdu.kb_service.names import check, name_key, near_keys, spelling
from vrdu.kb_service.segment import Sense
from vrdu.kb_service.store import Store
from vrdu.kb_service.usage import STOP_WORDS

Match = tuple[Sense, float, bool]
"""A sense, what the difference in spelling takes off its log odds, and whether the words are its plural."""

_PLURAL_DOUBT, _MISREAD_DOUBT, _MISTYPED_DOUBT = 0.3, 0.7, 2.0
_COMMON_NOUNS = t.CURATED | t.TERM | t.PROPERTY
# A digit inside a word, a small l among capitals or before a consonant, or a capital I after a small letter.
_MISREAD = re.compile(
    r"[A-Za-z]{2}\d|\d[A-Za-z]{2}|[A-Z]l[A-Z]|[A-Z]{2}l|\bl[A-Zbcdfgkmnpqrstvwxz]|[a-z]I|vv"
)
_INITIALS = re.compile(r"(?:\w\. ?)+\w\.?")


def find_matches(store: Store, text: str, words: list[str], is_label: bool) -> list[Match]:
    """`words` are the tokens of `text`. More is forgiven in a key or heading, where a term is expected."""
    letters = spelling(text)
    senses = store.senses(name_key(letters), _COMMON_NOUNS if text.islower() else 0)
    exact = _spelled(senses, letters, 0.0, False)
    if (
        len(letters) > 3
        and letters.endswith(b"s")
        and not any(match[0].traits & t.CURATED for match in exact)
    ):
        exact += _spelled(
            store.senses(name_key(letters[:-1]), _COMMON_NOUNS), letters[:-1], _PLURAL_DOUBT, True
        )
    # A word that the base itself uses is taken as written: "fall" is not "fail", nor "contact" "contract".
    if (len(senses) > len(exact) or (is_label and not exact)) and not all(
        word.lower() in store.usage or word.title() in store.usage for word in words
    ):
        is_misread = _MISREAD.search(text)
        if (is_misread or not exact) and len(letters) >= (4 if is_misread else 5 if is_label else 7):
            exact += [(sense, _MISREAD_DOUBT, False) for sense in senses if not sense.traits & t.NEAR]
        if is_label and not exact and letters.isalpha():
            exact = [(sense, _MISTYPED_DOUBT, False) for sense in _mistyped(store, letters, senses)]
    if len(words) == 1:
        return [match for match in exact if match[0].words == 1 or match[0].traits & t.CURATED]
    return [match for match in exact if _is_parted_alike(match[0], text, words, is_label)]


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


def _is_parted_alike(sense: Sense, text: str, words: list[str], is_label: bool) -> bool:
    """Keys ignore spaces and punctuation, so that "sub-total" is "subtotal"; but "in come" is not "income"."""
    if not sense.traits & t.PUNCTUATED and t.PUNCTUATION.search(text.lower().replace("(s)", "")):
        return False
    if _INITIALS.fullmatch(text):
        return not sense.traits & (t.LOWER | t.TERM | t.PROPERTY)
    if sense.words in (len(words), len(text.split())):
        return True
    return bool(sense.traits & t.CURATED) and (
        is_label or "." in text or STOP_WORDS.isdisjoint(map(str.lower, words))
    )
