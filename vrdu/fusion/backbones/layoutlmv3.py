"""LayoutLMv3, in every size and language: image patches, and relative positions as an attention bias."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vrdu.documents import Page, ReadOptions, page_image
from vrdu.fusion.backbones.base import Backbone, States


class LayoutLMv3(Backbone):
    def see(self, page: Page, reading: ReadOptions | None = None) -> Tensor | None:
        size = (self.config.input_size, self.config.input_size)
        picture = page_image(page, reading, size=size) if "cls_token" in self.weights else None
        if picture is None:
            return None
        return torch.tensor(np.asarray(picture), device=self.device).permute(2, 0, 1) / 127.5 - 1

    def embed(self, vectors: Tensor, boxes: Tensor, pixels: Tensor | None = None) -> States:
        placed, slots = self._place(vectors)
        hidden = self._norm(
            "embeddings.LayerNorm", placed + torch.cat([*self._box_parts("embeddings", boxes)], 1)
        )
        text = States(hidden, boxes, slots)
        if pixels is None:
            return text
        both = States.join([text, self._embed_image(pixels)])
        return replace(both, hidden=self._norm("LayerNorm", both.hidden))

    def attention_bias(self, states: States) -> Tensor | None:
        bias = None
        for axis, places in ("", states.slots), ("_x", states.boxes[:, 0]), ("_y", states.boxes[:, 3]):
            if (table := self.weights.get(f"encoder.rel_pos{axis}_bias.by_distance")) is not None:
                # Tokens share few places, and copying a row is far cheaper than looking its values up.
                distinct, which = places.unique(return_inverse=True)
                reach = table.shape[1] // 2
                distances = (places[None] - distinct[:, None]).int().clamp_(-reach, reach).add_(reach)
                rows = table.index_select(1, distances.flatten()).unflatten(1, distances.shape)
                values = rows.to(self.attention_dtype).index_select(1, which)
                bias = values if bias is None else bias.add_(values)
        return bias

    def _embed_image(self, pixels: Tensor) -> States:
        weight, bias = self.weights["patch_embed.proj.weight"], self.weights["patch_embed.proj.bias"]
        patches = functional.conv2d(pixels, weight, bias, stride=self.config.patch_size).flatten(1).T
        hidden = torch.cat([self.weights["cls_token"][0], patches]) + self.weights["pos_embed"][0]
        side = self.config.input_size // self.config.patch_size
        edges = [1000 * step // side for step in range(side + 1)]
        cells = [(edges[x], edges[y], edges[x + 1], edges[y + 1]) for y in range(side) for x in range(side)]
        boxes = torch.tensor([(1, 1, 999, 999), *cells], device=self.device)
        return States(self._norm("norm", hidden, 1e-6), boxes, torch.arange(len(hidden), device=self.device))
