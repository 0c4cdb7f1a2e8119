"""Scores that the heads of the default method are put together from."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vrdu.fusion.backbones import Backbone
from vrdu.fusion.inputs import EncodedPage, View
from vrdu.fusion.meanings import MENTION_CUES, embed_texts
from vrdu.fusion.spans import NEVER
from vrdu.fusion.spec import Spec
from vrdu.prompting.cues import WORD_CUES
from vrdu.prompting.links import link_priors

N_CUES = WORD_CUES.n_rows + MENTION_CUES.n_rows


class LinkScores(nn.Module):
    """Whether each word begins something, continues the previous word, or continues the line above."""

    N_TERMS = 4
    """A word's own scores: to follow and to be followed along a line, then the same across lines."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.cue_weights = nn.Parameter(torch.tensor(link_priors(gold_segments=spec.gold_segments)))

    def forward(self, page: EncodedPage, stretch: slice, terms: Tensor) -> Tensor:
        """Log-probabilities, (words, 3), for a stretch of a page."""
        cues, above = page.links[0][stretch].float(), (page.links[1][stretch] - stretch.start).clamp(min=0)
        own = torch.stack([terms[:, 0] + terms[:, 1].roll(1), terms[:, 2] + terms[:, 3][above]], 1)
        scores = (own + cues @ self.cue_weights).masked_fill(cues.sum(2) == 0, NEVER)
        return functional.pad(scores, (1, 0)).log_softmax(1)


class KeyScores(nn.Module):
    """Type scores from what a word and its keys mean, and from how well each matches the label's name.

    The match needs no example, so a value under `Amount due` can be a `total` on a layout never seen.
    """

    _SCALE = 6.0
    """Unit vectors are far shorter than hidden states, and would hardly learn at the same rate."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__()
        self._linked = "keys" in spec.knowledge
        self._names = embed_texts(spec.names, backbone)
        if self._linked:
            self._names = functional.normalize(self._names + embed_texts(spec.terms, backbone), dim=1)
        self.free = nn.Parameter(torch.zeros(3, backbone.width, len(spec.labels) + 1))
        self.match_weights = nn.Parameter(torch.tensor([0.0, 3.0, 1.5]))

    def forward(self, view: View) -> Tensor:
        """(owned words, types)."""
        words, keys, which = view.page.meanings.with_keys(view.owned, linked=self._linked)
        [own], (left, above) = self._scores(words, slice(0, 1)), self._scores(keys, slice(1, 3))
        return own + left.index_select(0, which[0]) + above.index_select(0, which[1])

    def _scores(self, vectors: Tensor, roles: slice) -> Tensor:
        """(roles, vectors, types), where the roles are the word, its key to the left and its key above."""
        matches = (vectors @ self._names.T).clamp(min=0).square() * self.match_weights[roles, None, None]
        return self._SCALE * narrow_product(vectors, self.free[roles]) + functional.pad(matches, (1, 0))


def narrow_product(rows: Tensor, weights: Tensor) -> Tensor:
    """`rows @ weights`. With few columns in `weights`, a CPU does it up to four times faster transposed."""
    return (weights.mT @ rows.T).mT


def cues_of(page: EncodedPage, spec: Spec) -> Tensor:
    if "cues" in spec.knowledge:
        return page.cues
    return functional.pad(page.cues[:, : WORD_CUES.n_rows], (0, MENTION_CUES.n_rows))


def line_means(view: View, rows: Tensor) -> Tensor:
    """For each word that the view owns, the mean of `rows` over its line."""
    starts = view.page.line_starts[view.owned]
    together = (starts[:, None] == starts).float()
    return together @ rows / together.sum(1, keepdim=True)
