"""LayoutLM v1: BERT with box embeddings added at the input."""

from torch import Tensor

from vrdu.fusion.backbones.base import Backbone, States


class LayoutLM(Backbone):
    line_boxes = False
    end_box = (1000, 1000, 1000, 1000)

    def embed(self, vectors: Tensor, boxes: Tensor, pixels: Tensor | None = None) -> States:
        hidden, slots = self._place(vectors)
        for part in self._box_parts("embeddings", boxes):
            hidden += part
        return States(self._norm("embeddings.LayerNorm", hidden), boxes, slots)
