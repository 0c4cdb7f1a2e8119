"""From a backbone in floating point to its blocks in 8-bit integers."""

import torch
from torch import Tensor

from vrdu import samples
from vrdu.documents import read
from vrdu.fusion.backbones.base import Backbone, States
from vrdu.fusion.backbones.linear import Linear, quantise
from vrdu.prompting.passage import Passage, read_passages


class _Watched(Linear):
    inputs: Tensor

    def __call__(self, inputs: Tensor) -> Tensor:
        self.inputs = inputs
        return super().__call__(inputs)


@torch.no_grad()
def quantise_blocks(backbone: Backbone) -> dict[str, Tensor]:
    """The blocks' weights for Int8Linear. The packaged invoices show how large each layer's inputs run."""
    watched = backbone.with_weights({}, _Watched)
    documents = map(read, sorted((samples.FOLDER / "native").glob("*.json")))
    sequences = [_embed(backbone, passage) for each in documents for passage in read_passages(each)]
    weights = {
        key: value.float() for key, value in backbone.weights.items() if key.startswith("encoder.layer")
    }
    for number, block in enumerate(watched.blocks):
        sequences = watched.run(sequences, number, number + 1)
        for stream in block:
            for layer in stream.qkv, stream.mix, stream.up, stream.down:
                weights |= quantise(layer, vars(layer).pop("inputs"), after_gelu=layer is stream.down)
    return weights


def _embed(backbone: Backbone, passage: Passage) -> States:
    vocabulary = backbone.vocabulary
    words = zip(
        vocabulary.encode_words(passage.texts), passage.grid_boxes(by_line=backbone.line_boxes), strict=True
    )
    inner = [(token, box) for tokens, box in words for token in tokens][: vocabulary.max_tokens - 2]
    first, last = (vocabulary.specials.start, (0, 0, 0, 0)), (vocabulary.specials.end, backbone.end_box)
    ids, boxes = zip(first, *inner, last, strict=True)
    return backbone.embed(backbone.look_up(ids), backbone.integers(boxes), backbone.see(passage.page))
