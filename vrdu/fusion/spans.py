"""Every run of words that could be one value, so that a softmax can choose among them."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from vrdu.prompting.passage import Passage

MAX_WORDS = 64
NEVER = -1e4
"""A log-probability that stands for none, and unlike minus infinity leaves gradients finite."""


class Spans:
    """The spans of one stretch of a page, as a grid of (2, first word, length).

    A span follows either the reading order or its own column, from each line's end to the line below.
    Positions count from the start of the stretch.
    """

    def __init__(self, passage: Passage, stretch: slice, device: torch.device) -> None:
        n_words = stretch.stop - stretch.start
        down = list(range(1, len(passage) + 1))
        for line in passage.lines:
            down[line.stop - 1] = line.below.start if line.below else stretch.stop
        self._down = (torch.tensor([*down[stretch], stretch.stop], device=device) - stretch.start).clamp(
            max=n_words
        )
        steps = [torch.arange(n_words, device=device)]
        for _ in range(min(MAX_WORDS, n_words) - 1):
            steps.append(self._down[steps[-1]])
        column = torch.stack(steps, 1)
        reading = (steps[0][:, None] + torch.arange(len(steps), device=device)).clamp(max=n_words)
        self._words = torch.stack([reading, column])
        self._real = self._words < n_words
        self._real[1] &= column != reading

    def scores(
        self, starts: Tensor, ends: Tensor, inside: Tensor | None = None, links: Tensor | None = None
    ) -> Tensor:
        """Each span's score for each label, (spans, labels), from (words, labels) terms.

        With `links`, as `decode_links` takes them, a span also pays for each link that it keeps or cuts.
        """
        words = self._words.clamp(max=len(starts) - 1)

        def along(terms: Tensor) -> Tensor:
            return terms.index_select(0, words.flatten()).unflatten(0, words.shape)

        total = starts[None, :, None] + along(ends)
        if inside is not None:
            total = total + along(inside).cumsum(2)
        real = self._real
        if links is None:
            real = torch.stack([real[0], torch.zeros_like(real[1])])
        else:
            total = total + self._link_terms(links, words)[..., None]
        return total.masked_fill(~real[..., None], NEVER).flatten(0, 2)

    def find(self, places: Sequence[Sequence[int]]) -> list[int]:
        """The numbers of the spans that are exactly one of `places`."""
        _, n_words, longest = self._words.shape
        numbers = []
        for words in (list(words) for words in places if len(words) <= longest):
            for way in range(2):
                if self._words[way, words[0], : len(words)].tolist() == words:
                    numbers.append((way * n_words + words[0]) * longest + len(words) - 1)
                    break
        return numbers

    def best(self, scores: Tensor, count: int) -> Iterator[tuple[list[int], float]]:
        """The positions and scores of the `count` best spans of one label."""
        longest = self._words.shape[2]
        top = scores.topk(min(count, len(scores)))
        for number, score in zip(top.indices.tolist(), top.values.tolist(), strict=True):
            if score > NEVER:
                yield self._words.flatten(0, 1)[number // longest, : number % longest + 1].tolist(), score

    def _link_terms(self, links: Tensor, words: Tensor) -> Tensor:
        joined = links[:, 1:].logsumexp(1)
        # Past the end there is nothing to cut.
        padded = torch.cat([links, links.new_tensor([[0, NEVER, NEVER]])])
        following, below = padded[1:], padded[self._down[:-1]]
        cut = following[:, [0, 2]].logsumexp(1) + below[:, :2].logsumexp(1)
        kept = torch.stack([joined[words[0, :, 1:]], joined[words[1, :, 1:]]])
        skips = words[1, :, 1:] != words[1, :, :-1] + 1
        kept = torch.stack([kept[0], torch.where(skips, links[:, 2][words[1, :, 1:]], kept[1])])
        return links[None, :, :1] + torch.nn.functional.pad(kept.cumsum(2), (1, 0)) + cut[words]


def choice_loss(scores: Tensor, none: Tensor, right: Sequence[int]) -> Tensor:
    """The negative log-likelihood that one of the `right` spans is chosen, or if there are none, no span."""
    chosen = scores[list(right)].logsumexp(0) if right else none
    return torch.logaddexp(scores.logsumexp(0), none) - chosen
