"""How a name is spelled for look-up, so that case, accents, spacing and OCR slips do not hide it."""

import re
import string
import unicodedata
from itertools import accumulate, pairwise

from xxhash import xxh3_64_intdigest as digest

MAX_TOKENS = 8
"""Longer names, such as the titles of articles, can be searched for but are not linked."""

STOP_WORDS = frozenset(
    """a about above after again against all also am an and any are as at be because been before being below
    between both but by can could did do does down during each few for from further had has have he her here
    him his how i if in into is it its just me might more most must my no nor not now of off on once one
    only or other our out over own per please same shall she should so some such than that the their them then
    there these they this those through to too under until up upon us very via was we were what when where
    which while who whom why will with within without would yes you your""".split()
)

_MARKS = r"\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xbf\xd7\xf7\u060c\u0964\u2000-\u2bff\u3000-\u303f\ufeff"
_MARKS += r"\uff01-\uff0f\uff1a-\uff20"
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"([^{_MARKS}{_UNSPACED}]+(?:\([sS]\))?|[#&+{_UNSPACED}])")
"""A word, or one character of a script that is written without spaces."""

_DROPPED = re.compile(rf"(?![#&+])[{_MARKS}\u0300-\u036f\ud800-\udfff]")
_ASCII_DROPPED = bytes(c for c in range(128) if chr(c) not in string.ascii_letters + string.digits + "#&+")
_LOOK_ALIKES = bytes.maketrans(b"l1058", b"iiosb")


def spelling(name: str) -> bytes:
    """`name` without case, accents, spaces or punctuation: "E-Mail" and "e mail" are both b"email"."""
    if name.isascii():
        letters = name.encode().lower().translate(None, _ASCII_DROPPED)
    else:
        letters = _DROPPED.sub("", unicodedata.normalize("NFKD", name).casefold()).encode()
    return letters.replace(b"&", b"and")


def outline(letters: bytes) -> bytes:
    """A spelling with the characters that OCR confuses made one. Outlines of parts join to the whole's."""
    return letters.translate(_LOOK_ALIKES).replace(b"m", b"rn").replace(b"w", b"vv")


_OUTLINE_WIDTHS = bytes(len(outline(bytes([letter]))) for letter in range(256))


def name_key(letters: bytes) -> int:
    return digest(outline(letters))


def id_key(entry_id: str) -> int:
    return digest(b"\0" + entry_id.encode(errors="replace"))


def children_key(entry_id: str) -> int:
    return digest(b"\1" + entry_id.encode(errors="replace"))


def check(letters: bytes) -> int:
    """Sixteen bits that tell a spelling from others with the same outline."""
    return digest(letters) & 0xFFFF


def near_keys(letters: bytes) -> list[int]:
    """Keys with a letter left out. Spellings one typing error apart share one, or one is the other's."""
    # A letter's outline is one or two bytes, so the keys are cut from that of the whole.
    whole, ends = outline(letters), list(accumulate(letters.translate(_OUTLINE_WIDTHS)))
    return list(dict.fromkeys([digest(whole[:start] + whole[stop:]) for start, stop in pairwise(ends)]))
