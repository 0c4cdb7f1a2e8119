"""LayoutLM v1: BERT with box embeddings added at the input."""

from torch import Tensor

from vrdu.fusion.backbones.base import Backbone, States


class LayoutLM(Backbone):
    line_boxes = False
    end_box = (1000, 1000, 1000, 1000)

    def embed(self, vectors: Tensor, boxes: Tensor, pixels: Tensor | None = None) -> States:
        placed, slots = self._place(vectors)
        hidden = self._norm("embeddings.LayerNorm", sum(self._box_parts("embeddings", boxes), placed))
        return States(hidden, boxes, slots)
