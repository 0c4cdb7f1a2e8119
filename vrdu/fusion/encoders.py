"""Soft prompts on a frozen backbone: at the input, as published, or part-way up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vrdu.fusion.backbones import Backbone, States
from vrdu.fusion.inputs import View
from vrdu.fusion.knowledge import KnowledgeAttention
from vrdu.fusion.spec import Spec
from vrdu.prompting.prompts import Prompt
from vrdu.prompting.windows import N_KNOWLEDGE_TOKENS, N_TASK_TOKENS, Frame, frame

PREFIX_LENGTH = 8
DROPOUT = 0.1
_FAR_SLOT = 1000


class Reading(NamedTuple):
    """What a head sees of one window: its owned words, the start token, and each tag's or option's ends."""

    words: Tensor
    start: Tensor
    firsts: Tensor
    lasts: Tensor


class Encoder(nn.Module):
    """The soft task and tag tokens and the knowledge attention, which every method has."""

    def __init__(self, spec: Spec, backbone: Backbone, n_choices: int) -> None:
        super().__init__()
        self.spec, self.backbone = spec, backbone
        self.task = nn.Parameter(torch.zeros(N_TASK_TOKENS, backbone.width))
        self.choices = nn.Parameter(torch.zeros(n_choices, backbone.width))
        self.knowledge = KnowledgeAttention(backbone.width) if "pooled" in spec.knowledge else None

    def _knowledge_tokens(self, view: View) -> Tensor:
        if self.knowledge is None:
            return self.task.new_zeros(N_KNOWLEDGE_TOKENS, self.backbone.width)
        meanings = view.page.meanings
        return self.knowledge(meanings.spelled[view.words], meanings.descriptions(view.window.words))


class InputEncoder(Encoder):
    """The whole prompt enters at the bottom, so every block runs for every question and every step."""

    def forward(self, views: Sequence[View], prompt: Prompt, rows: Sequence[int] = ()) -> list[Reading]:
        """`rows` picks the soft tokens of the prompt's tags."""
        tokens = frame(prompt, self.backbone.vocabulary)
        hard = self.backbone.look_up(tokens.ids)
        firsts, lasts = (self.backbone.integers([own[end] for own in tokens.choices]) for end in (0, -1))
        hard = hard.index_add(0, self.backbone.integers(tokens.task), self.task)
        if rows:
            hard = hard.index_add(0, lasts, self.choices[list(rows)])
        slots = self.backbone.integers(tokens.knowledge)
        sequences = [
            _embed(
                self.backbone, hard.index_add(0, slots, self._knowledge_tokens(view)), tokens.passage, view
            )
            for view in views
        ]
        readings = []
        for view, states in zip(views, self.backbone.run(sequences, 0, self.spec.exit), strict=True):
            before, passage, after = states.hidden.tensor_split(
                [tokens.passage, tokens.passage + len(view.ids)]
            )
            around = torch.cat([before, after]).float()
            readings.append(
                Reading(view.gather(passage, mean=False), around[0], around[firsts], around[lasts])
            )
        return readings


class DeepEncoder(Encoder):
    """The passage runs alone up to the entry block, where layout cues and the prompt join it.

    Nothing tuned touches the blocks below, so a page passes them once for all steps, questions and tasks.
    """

    def __init__(self, spec: Spec, backbone: Backbone, n_choices: int, n_cues: int) -> None:
        super().__init__(spec, backbone, n_choices)
        shape = spec.exit - spec.entry, 2, backbone.n_heads, PREFIX_LENGTH, backbone.width // backbone.n_heads
        self.prefixes = nn.Parameter(0.3 * torch.randn(shape))
        self.cues = nn.Parameter(torch.zeros(n_cues, backbone.width))
        self.first_token = nn.Parameter(torch.zeros(1, backbone.width))

    @torch.no_grad()
    def raise_prompts(self, prompts: Sequence[Prompt]) -> list[tuple[Frame, States]]:
        """Each prompt without a passage, as it arrives at the entry block."""
        frames = [frame(prompt, self.backbone.vocabulary) for prompt in prompts]
        sequences = [_embed(self.backbone, self.backbone.look_up(tokens.ids), 0, None) for tokens in frames]
        return list(zip(frames, self.backbone.run(sequences, 0, self.spec.entry), strict=True))

    def forward(
        self, views: Sequence[View], cues: Sequence[Tensor], guests: Sequence[States]
    ) -> list[Reading]:
        """For each view, its words' `cues` and its `guests`, the prompt as `invite` returns it."""
        sequences, passages = [], raise_passages(views, self.spec.entry)
        for view, passage, flags, guest in zip(views, passages, cues, guests, strict=True):
            hidden = functional.dropout(passage.hidden.float(), DROPOUT, self.training)
            sequences.append(both := States.join([replace(passage, hidden=hidden), guest]))
            added = view.spread(flags @ self.cues)
            added.index_add_(0, view.firsts, self.first_token.expand(len(view.firsts), -1))
            soft = torch.cat([self.task, self._knowledge_tokens(view), self.choices])
            both.hidden[1 : 1 + len(added)].add_(added)
            both.hidden[-len(soft) :].add_(soft)
        readings = []
        risen = self.backbone.run(sequences, self.spec.entry, self.spec.exit, prefixes=self.prefixes)
        for view, states in zip(views, risen, strict=True):
            words = view.gather(states.hidden[1 : 1 + len(view.ids)], mean=True)
            choices = states.hidden[len(states) - len(self.choices) :].float()
            readings.append(Reading(words, states.hidden[0].float(), choices, choices))
        return readings

    def invite(self, tokens: Frame, states: States, choices: Tensor | None = None) -> States:
        """The raised prompt's question, task and knowledge tokens, or with `choices`, a token for each."""
        question = tokens.question if choices is None else ()
        kept = [*question, *tokens.task, *tokens.knowledge, *[0] * len(self.choices)]
        guests = states[self.backbone.integers(kept)]
        hidden = guests.hidden.float()
        if choices is not None:
            hidden = torch.cat([hidden[: -len(choices)], choices])
        return replace(guests, hidden=hidden, slots=guests.slots + _FAR_SLOT)


@torch.no_grad()
def raise_passages(views: Sequence[View], depth: int) -> list[States]:
    """Each view's passage alone after `depth` blocks. The page keeps the result for the next caller."""
    backbone = views[0].page.backbone
    if new := [view for view in dict.fromkeys(views) if (view.window, depth) not in view.page.lower]:
        ends = backbone.look_up([backbone.vocabulary.specials.start, backbone.vocabulary.specials.end])
        risen = backbone.run([_embed(backbone, ends, 1, view) for view in new], 0, depth)
        for view, states in zip(new, risen, strict=True):
            view.page.lower[view.window, depth] = states
    return [view.page.lower[view.window, depth] for view in views]


def _embed(backbone: Backbone, around: Tensor, cut: int, view: View | None) -> States:
    """The vectors `around`, with the view's passage put in before number `cut`."""
    boxes = backbone.integers([(0, 0, 0, 0)] * (len(around) - 1) + [backbone.end_box])
    if view is None:
        return backbone.embed(around, boxes)
    vectors = torch.cat([around[:cut], backbone.look_up(view.ids), around[cut:]])
    boxes = torch.cat([boxes[:cut], view.spread(view.page.boxes[view.words]), boxes[cut:]])
    return backbone.embed(vectors, boxes, view.page.pixels)


def pool(states: States, runs: Sequence[range]) -> Tensor:
    """The mean state of each run of tokens."""
    return torch.stack([states.hidden[run.start : run.stop].float().mean(0) for run in runs])
