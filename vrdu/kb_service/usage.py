"""How a base's own texts write each word, which tells everyday words from names in any cased language."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from vrdu.kb_service.segment import Segment

FILE = "usage.json"


class Use(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How often a word is written in lower case and with a capital, in at most 250,000 entries."""

    lower: int
    capital: int
    commonness: float
    """From 0 for a name or an unknown word, to 1 for an everyday one."""


Usage = Mapping[str, Use]
UNKNOWN = Use(0, 0, 0.0)

_SAMPLE = 250_000
_WORD = re.compile(r"[^\W\d_]{2,}")


def write_usage(folder: Path) -> None:
    counts: Counter[str] = Counter()
    size = Segment.open(folder).size
    rows = np.arange(0, size, -(-size // _SAMPLE))
    for part in np.array_split(rows, size // 100_000 + 1):
        segment = Segment.open(folder)  # Afresh, to let go of the pages that have been read.
        for entry in map(segment.entry, part.tolist()):
            words = _WORD.findall(entry.description)
            # A first word, or one in a title, has a capital whatever it is.
            counts.update(words[1:] if words and not words[0].islower() else words)
            counts.update(filter(str.islower, _WORD.findall(" ".join((entry.label, *entry.aliases[:3])))))
    uses = {}
    for word in sorted({word.lower() for word, count in counts.items() if count > 1}):
        lower = counts[word] + (counts[word[:-1]] if word.endswith("s") else 0)
        capital = counts[word.title()] + counts[word.upper()]
        uses[word] = Use(lower, capital, round(lower / (lower + capital + 1), 2))
    (folder / FILE).write_bytes(msgspec.json.encode(uses))


def read_usage(folder: Path) -> Usage:
    return msgspec.json.decode((folder / FILE).read_bytes(), type=dict[str, Use])


def use_of(word: str, usage: Usage) -> Use:
    word = word.lower()
    return usage.get(word) or (usage.get(word[:-1], UNKNOWN) if word[-1] == "s" else UNKNOWN)
