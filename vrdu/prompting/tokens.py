"""Text to token ids, with a backbone's own tokenizer."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct, msgpack


class Specials(Struct, frozen=True):
    start: int
    end: int
    unknown: int


class Vocabulary:
    """Tokenizes words one by one, so that a word spelled like a special token stays a word."""

    def __init__(self, path: Path) -> None:
        from tokenizers import Tokenizer

        saved, specials, max_tokens = msgpack.decode(path.read_bytes(), type=tuple[str, Specials, int])
        tokenizer = Tokenizer.from_str(saved)
        tokenizer.encode_special_tokens = True
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer = tokenizer
        added = tokenizer.get_added_tokens_decoder()
        self._reserved = {number for number, token in added.items() if token.special} - {specials.unknown}
        self.specials, self.max_tokens = specials, max_tokens
        self.encode = lru_cache(1 << 15)(self._encode)

    def encode_words(self, words: Sequence[str]) -> list[tuple[int, ...]]:
        """The ids of each word: at least one, and at most an eighth of a window.

        The model sees only the start of a longer word, such as an encoded key, but it comes out whole.
        """
        longest = self.max_tokens // 8
        return [ids[:longest] for ids in map(self.encode, words)]

    def _encode(self, text: str) -> tuple[int, ...]:
        # Byte-level vocabularies know a word by the space before it; the others drop that space.
        [encoding] = self._tokenizer.encode_batch_fast([f" {text.strip()}"], add_special_tokens=False)
        return tuple(self._plain(encoding.ids))

    def _plain(self, ids: list[int]) -> list[int]:
        """SentencePiece holds the special tokens as ordinary pieces too, so those are spelled out."""
        if self._reserved.isdisjoint(ids):
            return ids or [self.specials.unknown]
        pieces = (
            map(self._tokenizer.token_to_id, self._tokenizer.id_to_token(n) or "")
            if n in self._reserved
            else [n]
            for n in ids
        )
        return [self.specials.unknown if n is None else n for piece in pieces for n in piece]
