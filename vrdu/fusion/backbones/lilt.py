"""LiLT: any RoBERTa-style text model, with a narrow layout stream beside it."""

import torch
from torch import Tensor
from torch.nn import functional

from vrdu.fusion.backbones.base import Backbone, States


class Lilt(Backbone):
    stream_kinds = ("", "layout_")

    def embed(self, vectors: Tensor, boxes: Tensor, pixels: Tensor | None = None) -> States:
        placed, slots = self._place(vectors)
        layout = functional.linear(
            torch.cat([*self._box_parts("layout_embeddings", boxes)], 1),
            self.weights["layout_embeddings.box_linear_embeddings.weight"],
            self.weights["layout_embeddings.box_linear_embeddings.bias"],
        )
        layout += self._rows("layout_embeddings.box_position_embeddings", slots + self.first_position)
        hidden = self._norm("embeddings.LayerNorm", placed)
        return States(hidden, boxes, slots, self._norm("layout_embeddings.LayerNorm", layout))
