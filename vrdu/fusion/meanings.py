"""What a page's words mean, as vectors from the backbone's word embeddings and the linked entries."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from vrdu.fusion.backbones import Backbone
from vrdu.kb_service import Mention
from vrdu.prompting.facts import Facts
from vrdu.prompting.keys import Keys, find_keys
from vrdu.prompting.lines import NONE
from vrdu.prompting.passage import Passage
from vrdu.prompting.prompts import knowledge_text

MENTION_CUES = Facts(is_item=2, begins=2, ends=2, fills_line=2)


class Meanings:
    def __init__(
        self,
        passage: Passage,
        tokens: Sequence[Sequence[int]],
        mentions: Sequence[Mention],
        backbone: Backbone,
    ) -> None:
        self._passage, self._tokens, self._backbone = passage, tokens, backbone
        self._mentions = [(mention, words) for mention in mentions if (words := passage.place(mention.words))]

    def cues(self) -> np.ndarray:
        """(words, `MENTION_CUES`), true where a word has the cue. One that is not linked has none."""
        facts, lines = np.zeros((len(self._passage), 4), np.intp), self._passage.lines
        for mention, words in self._mentions:
            for word in words:
                facts[word] = mention.id.startswith("Q"), word == words[0], word == words[-1], len(words)
        is_item, begins, ends, lengths = facts.T
        fills_line = lengths == lines.counts[lines.of_word]
        return MENTION_CUES.flags(
            lengths > 0, is_item=is_item, begins=begins, ends=ends, fills_line=fills_line
        )

    def descriptions(self, words: range) -> Tensor:
        """A vector for each entry that is linked among `words`, (entries, width)."""
        texts = {knowledge_text(mention) for mention, own in self._mentions if own[0] in words}
        return self._look_up(sorted(texts))

    def with_keys(self, words: slice, *, linked: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Unit vectors for some words and for their keys, which many share.

        The last is (2, words): which of the keys is to the left of each word, and which is above it.
        """
        lasts, which = np.unique(self.keys.lasts[:, words], return_inverse=True)
        own = np.arange(words.start, words.stop)
        starts = np.concatenate([own, np.where(lasts == NONE, 0, self.keys.starts[lasts])])
        lengths = np.concatenate([own, lasts]) + 1 - starts
        offsets = lengths.cumsum() - lengths
        members = np.arange(lengths.sum()) + (starts - offsets).repeat(lengths)
        vectors = _unit(_means(members, offsets, self.linked if linked else self.spelled, self._backbone))
        return vectors[: len(own)], vectors[len(own) :], self._backbone.integers(which.reshape(2, -1))

    @cached_property
    def keys(self) -> Keys:
        return find_keys(self._passage)

    @cached_property
    def spelled(self) -> Tensor:
        """A unit vector for each word; zero for one without letters, which names nothing."""
        lettered = self._backbone.integers(self._passage.spellings.lettered[:, None])
        return self._vectors[: len(self._tokens)].mul_(lettered)

    @cached_property
    def linked(self) -> Tensor:
        """`spelled`, with each linked word moved halfway to its entry's label, so that synonyms meet."""
        labels = [mention.label for mention, own in self._mentions for _ in own]
        words = self._backbone.integers([word for _, own in self._mentions for word in own])
        return self.spelled.index_add(0, words, self._look_up(labels))

    @cached_property
    def _rows(self) -> dict[str, int]:
        """The row of `_vectors` for each label and description."""
        texts = {text for mention, _ in self._mentions for text in (mention.label, knowledge_text(mention))}
        return {text: row for row, text in enumerate(texts, len(self._tokens))}

    @cached_property
    def _vectors(self) -> Tensor:
        """The words, and then the entries' texts. On a short page, a call costs more than its arithmetic."""
        return _embed([*self._tokens, *map(self._backbone.vocabulary.encode, self._rows)], self._backbone)

    def _look_up(self, texts: Sequence[str]) -> Tensor:
        return self._vectors.index_select(0, self._backbone.integers([self._rows[text] for text in texts]))


def embed_texts(texts: Sequence[str], backbone: Backbone) -> Tensor:
    """A unit vector for each text, (texts, width)."""
    return _embed(list(map(backbone.vocabulary.encode, texts)), backbone)


def _embed(groups: Sequence[Sequence[int]], backbone: Backbone) -> Tensor:
    if not groups:
        return torch.zeros(0, backbone.width, device=backbone.device)
    # All of a vocabulary's embeddings lean one way, which would make every text resemble every other.
    offsets = [0, *accumulate(map(len, groups[:-1]))]
    means = _means(list(chain.from_iterable(groups)), offsets, backbone.word_embeddings, backbone)
    return _unit(means.sub_(backbone.mean_embedding))


def _means(rows: ArrayLike, offsets: ArrayLike, table: Tensor, backbone: Backbone) -> Tensor:
    """The mean of each group of `table`'s `rows`, where groups begin at `offsets`; zero for an empty one."""
    return functional.embedding_bag(backbone.integers(rows), table, backbone.integers(offsets))


def _unit(vectors: Tensor) -> Tensor:
    return vectors.div_(torch.linalg.vector_norm(vectors, dim=1, keepdim=True).clamp_(min=1e-12))
