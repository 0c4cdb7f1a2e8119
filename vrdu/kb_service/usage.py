"""How a base's own texts write each word, which tells everyday words from names in any cased language."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from vrdu.kb_service.segment import Segment

FILE = "usage.json"

Usage = Mapping[str, int]
"""How often each word, as it is cased, occurs in a sample of at most 250,000 entries."""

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
    (folder / FILE).write_bytes(msgspec.json.encode({word: n for word, n in counts.items() if n > 1}))


def read_usage(folder: Path) -> Usage:
    return msgspec.json.decode((folder / FILE).read_bytes(), type=dict[str, int])


def frequency(word: str, usage: Usage) -> int:
    """How often the word or its singular occurs in lower case."""
    word = word.lower()
    return usage.get(word, 0) + (usage.get(word[:-1], 0) if word.endswith("s") else 0)


def commonness(word: str, usage: Usage) -> float:
    """From 0 for a name or an unknown word, to 1 for one that is always written in lower case."""
    lower = frequency(word, usage)
    return lower and lower / (lower + usage.get(word.title(), 0) + usage.get(word.upper(), 0) + 1)
