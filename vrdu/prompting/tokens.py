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
        self.specials, self.max_tokens = specials, max_tokens

    def encode_words(self, words: Sequence[str]) -> list[list[int]]:
        """The ids of each word: at least one, and at most an eighth of a window.

        The model sees only the start of a longer word, such as an encoded key, but it comes out whole.
        """
        # Byte-level vocabularies know a word by the space before it; the others drop that space.
        spaced = [f" {word.strip()}" for word in words]
        encodings = self._tokenizer.encode_batch_fast(spaced, add_special_tokens=False)
        return [encoding.ids[: self.max_tokens // 8] or [self.specials.unknown] for encoding in encodings]

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(f" {text.strip()}", add_special_tokens=False).ids or [
            self.specials.unknown
        ]
