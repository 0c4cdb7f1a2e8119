"""The one interface that prompts and heads see."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from operator import call

import numpy as np
import torch
from msgspec import Struct
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from vrdu.documents import Page, ReadOptions
from vrdu.fusion.backbones.attention import Attention
from vrdu.fusion.backbones.blocks import Stream
from vrdu.fusion.backbones.linear import Int8Linear, Linear, Weights
from vrdu.fusion.backbones.precision import FLOATS, for_floats
from vrdu.prompting.hub import first_position
from vrdu.prompting.tokens import Vocabulary


class Config(Struct, frozen=True):
    """The keys of a transformers configuration that matter here."""

    model_type: str
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    layer_norm_eps: float
    pad_token_id: int
    input_size: int = 224
    patch_size: int = 16


@dataclass(frozen=True)
class States:
    """One unpadded sequence between two blocks.

    `hidden` is (tokens, width), `boxes` (tokens, 4) on the 0-1000 scale, and `slots` each token's place
    for relative positions. `layout` is LiLT's second stream.
    """

    hidden: Tensor
    boxes: Tensor
    slots: Tensor
    layout: Tensor | None = None

    def __len__(self) -> int:
        return len(self.hidden)

    def __getitem__(self, rows: slice | Tensor) -> "States":
        layout = None if self.layout is None else self.layout[rows]
        return States(self.hidden[rows], self.boxes[rows], self.slots[rows], layout)

    @staticmethod
    def join(parts: Sequence["States"]) -> "States":
        layouts = [part.layout for part in parts if part.layout is not None]
        return States(
            torch.cat([part.hidden for part in parts]),
            torch.cat([part.boxes for part in parts]),
            torch.cat([part.slots for part in parts]),
            torch.cat(layouts) if layouts else None,
        )


running_blocks: ContextVar[Callable[[Callable[[], list[States]]], list[States]]] = ContextVar(
    "running_blocks", default=call
)
"""Calls the blocks' work for `Backbone.run`. A job may replace it, to give that work more cores."""


class Backbone:
    """A frozen layout model. Its weights are plain tensors, so no optimiser can reach them."""

    stream_kinds: tuple[str, ...] = ("",)
    line_boxes = True
    """Whether the model was pre-trained with each word given its line's box."""
    end_box = (0, 0, 0, 0)

    def __init__(
        self,
        *,
        name: str,
        fingerprint: str,
        config: Config,
        weights: Weights,
        vocabulary: Vocabulary,
        linear: type[Linear] = Linear,
    ) -> None:
        self.name, self.fingerprint, self.config = name, fingerprint, config
        self.weights, self.vocabulary = weights, vocabulary
        self.width, self.n_heads = config.hidden_size, config.num_attention_heads
        self.n_blocks = config.num_hidden_layers
        self.first_position = first_position(config.model_type, config.pad_token_id)
        self.word_embeddings = weights["embeddings.word_embeddings.weight"]
        products, sums = (weights[f"encoder.layer.0.output.dense.{part}"] for part in ("weight", "bias"))
        self.dtype, self.device = sums.dtype, sums.device
        self.attention_dtype = FLOATS[for_floats()] if linear is Int8Linear else self.dtype
        self.precision = f"{products.dtype} and {self.attention_dtype}"
        # Once glibc has freed a block this large, it keeps the blocks' scratch memory and does not hand it
        # back after each use. Faulting it in again took a sixth of the time.
        torch.empty(31 << 20, dtype=torch.uint8)
        self._linear = linear
        self.batch_tokens = 16_000 if self.device.type == "cuda" else 400
        self.blocks = [
            [
                Stream(
                    weights,
                    block,
                    kind=kind,
                    n_heads=self.n_heads,
                    epsilon=config.layer_norm_eps,
                    linear=linear,
                )
                for kind in self.stream_kinds
            ]
            for block in range(self.n_blocks)
        ]

    def with_weights(self, weights: Weights, linear: type[Linear]) -> "Backbone":
        """The same model with some weights replaced, and another way to multiply by them."""
        return type(self)(
            name=self.name,
            fingerprint=self.fingerprint,
            config=self.config,
            weights=ChainMap(weights, self.weights),  # type: ignore[arg-type]
            vocabulary=self.vocabulary,
            linear=linear,
        )

    @cached_property
    def mean_embedding(self) -> Tensor:
        return self.word_embeddings[::16].mean(0)

    def integers(self, values: ArrayLike) -> Tensor:
        # numpy reads a list several times faster than torch does.
        return torch.from_numpy(np.asarray(values, np.int64)).to(self.device)

    def look_up(self, ids: Sequence[int]) -> Tensor:
        """The word embeddings of `ids`, which soft prompts may add to or replace before `embed`."""
        return self.word_embeddings.index_select(0, self.integers(ids))

    def see(self, page: Page, reading: ReadOptions | None = None) -> Tensor | None:
        """The page's picture as `embed` takes it, or None if it has none or the model is blind."""
        return None

    def embed(self, vectors: Tensor, boxes: Tensor, pixels: Tensor | None = None) -> States:
        """The input of the first block. Any image tokens follow the text."""
        raise NotImplementedError

    def attention_bias(self, states: States) -> Tensor | None:
        """What every block adds to its scores, (heads, tokens, tokens)."""
        return None

    def run(
        self, sequences: Sequence[States], start: int, stop: int, *, prefixes: Tensor | None = None
    ) -> list[States]:
        """Run blocks `start` to `stop - 1`. `prefixes` is (those blocks, 2, heads, length, head width)."""
        return running_blocks.get()(lambda: self._run(sequences, start, stop, prefixes))

    def _run(
        self, sequences: Sequence[States], start: int, stop: int, prefixes: Tensor | None
    ) -> list[States]:
        lengths = [len(states) for states in sequences]
        biases = [self.attention_bias(states) for states in sequences]
        attention = Attention(lengths, biases, prefixes, self.attention_dtype, self._linear.ROWS // 2 or 1)
        packed = States.join(sequences) if len(sequences) > 1 else sequences[0]
        streams = [
            self._linear.padded(own.to(self.dtype))
            for own in (packed.hidden, packed.layout)
            if own is not None
        ]
        for number, block in enumerate(self.blocks[start:stop]):
            # LiLT adds its streams' scores, which is one attention over their joined heads.
            projected = [stream.project(hidden) for stream, hidden in zip(block, streams, strict=True)]
            attended = attention(_cat(projected, -1), number)
            shares = attended.split([qkv.shape[-1] for qkv in projected], -1)
            streams = [stream.finish(*pair) for stream, *pair in zip(block, streams, shares, strict=True)]
        streams = [stream[: len(packed)] for stream in streams]
        layouts = streams[1].split(lengths) if len(streams) > 1 else [None] * len(lengths)
        return [
            replace(states, hidden=hidden, layout=layout)
            for states, hidden, layout in zip(sequences, streams[0].split(lengths), layouts, strict=True)
        ]

    def head_scores(self, block: int, askers: Tensor, answerers: Tensor) -> Tensor:
        """A block's scaled query-key products for its input states, (answerers, askers, heads)."""
        text = self.blocks[block][0]
        queries, keys = text.project_one(askers, 0).float(), text.project_one(answerers, 1).float()
        return torch.einsum("qhd,khd->kqh", queries, keys)

    def _rows(self, table: str, indices: Tensor) -> Tensor:
        return self.weights[f"{table}.weight"].index_select(0, indices)

    def _norm(self, name: str, hidden: Tensor, epsilon: float | None = None) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(
            hidden, weight.shape, weight, bias, epsilon or self.config.layer_norm_eps
        )

    def _place(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """`vectors` with position and type embeddings added, and their slots."""
        slots = torch.arange(len(vectors), device=self.device)
        placed = self._rows("embeddings.position_embeddings", slots + self.first_position).add_(vectors)
        return placed.add_(self.weights["embeddings.token_type_embeddings.weight"][0]), slots

    def _box_parts(self, module: str, boxes: Tensor) -> Iterator[Tensor]:
        """The embeddings of each box's left, top, right, bottom, height and width."""
        left, top, right, bottom = boxes.T
        measures = left, top, right, bottom, bottom - top, right - left
        for axis, measure in zip("xyxyhw", measures, strict=True):
            yield self._rows(f"{module}.{axis}_position_embeddings", measure)


def _cat(tensors: Sequence[Tensor], dim: int) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat(list(tensors), dim)
