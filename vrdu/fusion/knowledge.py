"""KnowVrDU's knowledge attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vrdu.prompting.windows import N_KNOWLEDGE_TOKENS

_KEY_WIDTH = 16


class KnowledgeAttention(nn.Module):
    """Equations 3 to 5: the passage asks, the linked descriptions answer, and the result is pooled.

    As in the paper, one matrix makes both keys and values. A description is one vector, not one a token,
    so a page full of links costs little.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.randn(width, _KEY_WIDTH))
        self.value = nn.Parameter(torch.randn(width, _KEY_WIDTH))
        self.out = nn.Parameter(torch.zeros(_KEY_WIDTH, width))

    def forward(self, passage: Tensor, descriptions: Tensor) -> Tensor:
        """From (words, width) and (entries, width) to the knowledge tokens, (4, width)."""
        if not len(descriptions):
            return passage.new_zeros(N_KNOWLEDGE_TOKENS, passage.shape[1])
        values = descriptions @ self.value
        attended = (passage @ self.query @ values.T / _KEY_WIDTH**0.5).softmax(1) @ values
        # As a picture one pixel wide with its channels last, for which pooling is vectorised.
        column = (attended @ self.out)[None, :, None].permute(0, 3, 1, 2)
        return functional.adaptive_max_pool2d(column, (N_KNOWLEDGE_TOKENS, 1))[0, :, :, 0].T
