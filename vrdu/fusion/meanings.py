"""What a page's words mean, as vectors from the backbone's word embeddings and the linked entries."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain

import torch
from torch import Tensor
from torch.nn import functional

from vrdu.fusion.backbones import Backbone
from vrdu.kb_service import Mention
from vrdu.prompting.facts import Facts
from vrdu.prompting.keys import find_keys
from vrdu.prompting.passage import Passage
from vrdu.prompting.prompts import knowledge_text

MENTION_CUES = Facts(is_item=2, begins=2, ends=2, fills_line=2)


class Meanings:
    def __init__(
        self, passage: Passage, tokens: list[list[int]], mentions: Sequence[Mention], backbone: Backbone
    ) -> None:
        self._passage, self._tokens, self._backbone = passage, tokens, backbone
        self._mentions = [(mention, words) for mention in mentions if (words := passage.place(mention.words))]

    def cues(self) -> list[list[int]]:
        """Each word's rows of `MENTION_CUES`; none if it is not linked."""
        lines = self._passage.line_of_each_word()
        cues: list[list[int]] = [[] for _ in lines]
        for mention, words in self._mentions:
            for word in words:
                cues[word] = MENTION_CUES.rows(
                    is_item=mention.id.startswith("Q"),
                    begins=word == words[0],
                    ends=word == words[-1],
                    fills_line=len(words) == lines[word].stop - lines[word].start,
                )
        return cues

    def descriptions(self, words: range) -> Tensor:
        """A vector for each entry that is linked among `words`, (entries, width)."""
        texts = {knowledge_text(mention) for mention, own in self._mentions if own[0] in words}
        return embed_texts(sorted(texts), self._backbone)

    def with_keys(self, words: slice, *, linked: bool) -> Tensor:
        """Unit vectors for some words, their keys to the left and their keys above, (3, words, width)."""
        vectors = self.linked if linked else self.spelled
        keys = [key for side in zip(*self._keys[words], strict=True) for key in side]
        pooled = _means(keys, vectors, self._backbone).unflatten(0, (2, -1))
        return functional.normalize(torch.cat([vectors[None, words], pooled]), dim=2)

    @cached_property
    def _keys(self) -> list[tuple[range, range]]:
        return find_keys(self._passage)

    @cached_property
    def spelled(self) -> Tensor:
        """A unit vector for each word; zero for one without letters, which names nothing."""
        lettered = [any(map(str.isalpha, text)) for text in self._passage.texts]
        return _embed(self._tokens, self._backbone) * self._backbone.integers(lettered)[:, None]

    @cached_property
    def linked(self) -> Tensor:
        """`spelled`, with each linked word moved halfway to its entry's label, so that synonyms meet."""
        labels = embed_texts([mention.label for mention, _ in self._mentions], self._backbone)
        vectors = self.spelled.clone()
        for label, (_, words) in zip(labels, self._mentions, strict=True):
            vectors[words] += label
        return vectors


def embed_texts(texts: Sequence[str], backbone: Backbone) -> Tensor:
    """A unit vector for each text, (texts, width)."""
    return _embed([_tokenize(text, backbone) for text in texts], backbone)


@lru_cache(maxsize=10_000)
def _tokenize(text: str, backbone: Backbone) -> list[int]:
    return backbone.vocabulary.encode(text)


def _embed(groups: Sequence[Sequence[int]], backbone: Backbone) -> Tensor:
    if not groups:
        return torch.zeros(0, backbone.width, device=backbone.device)
    # All of a vocabulary's embeddings lean one way, which would make every text resemble every other.
    return functional.normalize(
        _means(groups, backbone.word_embeddings, backbone) - backbone.mean_embedding, dim=1
    )


def _means(groups: Sequence[Sequence[int]], table: Tensor, backbone: Backbone) -> Tensor:
    """The mean of each group of `table`'s rows; zero for an empty group."""
    starts = backbone.integers([0, *accumulate(map(len, groups[:-1]))])
    return functional.embedding_bag(backbone.integers(list(chain.from_iterable(groups))), table, starts)
