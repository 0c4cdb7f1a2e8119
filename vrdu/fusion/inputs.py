"""A document as tensors. Nothing here depends on a task, so several tasks can share one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vrdu.documents import Document, ReadOptions
from vrdu.fusion.backbones import Backbone, States
from vrdu.fusion.meanings import Meanings
from vrdu.kb_service import Mention
from vrdu.prompting.cues import word_cues
from vrdu.prompting.links import find_links
from vrdu.prompting.matches import match_cues
from vrdu.prompting.passage import Passage, read_passages
from vrdu.prompting.windows import Window, cut_windows


class EncodedPage:
    """A passage with its tokens and cues. A word's position is its place in the passage."""

    def __init__(
        self, passage: Passage, mentions: Sequence[Mention], backbone: Backbone, reading: ReadOptions | None
    ) -> None:
        self.passage, self.backbone, self._reading = passage, backbone, reading
        self.tokens = backbone.vocabulary.encode_words(passage.texts)
        self.meanings = Meanings(passage, self.tokens, mentions, backbone)
        self.lower: dict[tuple[Window, int], States] = {}
        self._seen: list[Tensor | None] = []
        self._matches: tuple[str, Tensor] | None = None

    @property
    def pixels(self) -> Tensor | None:
        # Python 3.11's cached_property has one lock for all pages, so a slow picture would stop every lane.
        if not self._seen:
            self._seen = [self.backbone.see(self.passage.page, self._reading)]
        return self._seen[0]

    @cached_property
    def boxes(self) -> Tensor:
        return self.backbone.integers(self.passage.grid_boxes(by_line=self.backbone.line_boxes))

    @cached_property
    def cues(self) -> Tensor:
        """(words, cues), 1 where a word has the cue: those of the layout, then those of mentions."""
        return self._flags(np.hstack([word_cues(self.passage), self.meanings.cues()]))

    @cached_property
    def links(self) -> tuple[Tensor, Tensor]:
        """The cues of each word's two links, (words, 2, cues), and the position of the word above."""
        cues, above = find_links(self.passage)
        return self._flags(cues), self.backbone.integers(above)

    @cached_property
    def line_starts(self) -> Tensor:
        """The position at which each word's line starts."""
        return self.backbone.integers(self.passage.lines.starts[self.passage.lines.of_word])

    def find_cues(self) -> None:
        """Do now what would be done on first use."""
        _ = self.boxes, self.cues, self.links, self.meanings.keys

    def matches(self, question: str) -> Tensor:
        """(words, cues), 1 where a word has the cue from `question`. The latest are kept."""
        if self._matches is None or self._matches[0] != question:
            self._matches = question, self._flags(match_cues(question, self.passage))
        return self._matches[1]

    def views(self, room: int) -> list["View"]:
        """Windows of `room` tokens over every word."""
        return [View(self, window) for window in cut_windows(list(map(len, self.tokens)), room)]

    def _flags(self, table: np.ndarray) -> Tensor:
        # Bytes turn into floats several times faster than booleans do.
        return torch.from_numpy(table.view(np.uint8)).to(self.backbone.device)


@dataclass(frozen=True)
class View:
    """One window on a page."""

    page: EncodedPage
    window: Window

    def __len__(self) -> int:
        """Its tokens, with the start and the end."""
        return len(self.ids) + 2

    @property
    def words(self) -> slice:
        return slice(self.window.words.start, self.window.words.stop)

    @property
    def owned(self) -> slice:
        return slice(self.window.owned.start, self.window.owned.stop)

    @cached_property
    def ids(self) -> list[int]:
        return list(chain.from_iterable(self.page.tokens[self.words]))

    @cached_property
    def lengths(self) -> Tensor:
        return self.page.backbone.integers(list(map(len, self.page.tokens[self.words])))

    @cached_property
    def firsts(self) -> Tensor:
        """Where each word's first token is among `ids`."""
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def _word_of_each_token(self) -> Tensor:
        return torch.repeat_interleave(self.lengths, output_size=len(self.ids))

    def spread(self, of_words: Tensor) -> Tensor:
        """A row for each of the window's words, repeated for each of its tokens."""
        return of_words.index_select(0, self._word_of_each_token)

    def gather(self, of_tokens: Tensor, *, mean: bool) -> Tensor:
        """A row for each owned word: its first token's, or the mean of its tokens'."""
        if mean and self.ids:
            tokens = torch.arange(len(of_tokens), device=of_tokens.device)
            of_words = functional.embedding_bag(tokens, of_tokens.float(), self.firsts)
        else:
            of_words = of_tokens[self.firsts].float()
        return of_words[self.owned.start - self.words.start : self.owned.stop - self.words.start]


def encode(
    document: Document,
    backbone: Backbone,
    mentions: Sequence[Mention] = (),
    *,
    gold_segments: bool = False,
    reading: ReadOptions | None = None,
) -> Iterator[EncodedPage]:
    """The document's pages, one at a time, so that a long one is never all in memory as tensors."""
    on_page = defaultdict(list)
    for mention in mentions:
        on_page[mention.page].append(mention)
    for passage in read_passages(document, gold_segments=gold_segments):
        yield EncodedPage(passage, on_page[passage.number], backbone, reading)


def extent(views: Sequence[View]) -> slice:
    """The positions that consecutive views of one page own."""
    return slice(views[0].owned.start, views[-1].owned.stop)
