"""Embedding text without a transformer: the sum of a vector for each of its tokens."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vrdu.kb_service.records import Entry

if TYPE_CHECKING:
    from tokenizers import Tokenizer

TABLE, TOKENIZER = "table.npy", "tokenizer.json"


class Encoder:
    """Computes what sentence-transformers' StaticEmbedding does, with numpy and from a mapped table."""

    def __init__(self, folder: Path) -> None:
        self.table = np.asarray(np.load(folder / TABLE, mmap_mode="r"))
        # Read now, since a later build may remove the folder while this base is still in use.
        self._tokenizer_json = (folder / TOKENIZER).read_text(encoding="utf-8")

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self._tokenizer_json)

    def embed(self, text: str) -> np.ndarray:
        """A unit vector, (width,), or zeros for a text with no tokens."""
        [encoding] = self.tokenizer.encode_batch_fast(
            [text.encode(errors="replace").decode()], add_special_tokens=False
        )
        counts = Counter(encoding.ids)
        return unit(np.array(list(counts.values()), np.float32) @ self.table[list(counts)])

    def embed_all(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, (len(texts), width)."""
        from scipy.sparse import csr_array

        ids = [each.ids for each in self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)]
        tokens = np.fromiter(chain.from_iterable(ids), np.int32)
        starts = np.cumsum([0, *map(len, ids)])
        counts = csr_array((np.ones(len(tokens), np.float32), tokens, starts), (len(ids), len(self.table)))
        return unit(counts @ self.table)


def entry_text(entry: Entry) -> str:
    return f"{entry.label}: {entry.description}"


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def to_bytes(vectors: np.ndarray) -> np.ndarray:
    """A signed byte for each value. Every vector gets the full range, as only its direction counts."""
    return np.rint(vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9))).astype(
        np.int8
    )
