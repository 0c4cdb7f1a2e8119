"""Text to token ids, with a backbone's own tokenizer."""

from collections.abc import Sequence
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

    def encode_words(self, words: Sequence[str]) -> list[list[int]]:
        """The ids of each word: at least one, and at most an eighth of a window.

        The model sees only the start of a longer word, such as an encoded key, but it comes out whole.
        """
        # Byte-level vocabularies know a word by the space before it; the others drop that space.
        spaced = [f" {word.strip()}" for word in words]
        encodings = self._tokenizer.encode_batch_fast(spaced, add_special_tokens=False)
        return [self._plain(encoding.ids)[: self.max_tokens // 8] for encoding in encodings]

    def encode(self, text: str) -> list[int]:
        return self._plain(self._tokenizer.encode(f" {text.strip()}", add_special_tokens=False).ids)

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
