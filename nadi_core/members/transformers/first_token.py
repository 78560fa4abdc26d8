"""Computing an encoder's last layer for the first token alone, which is all that a head reads."""

from typing import Any

import torch
from torch import Tensor, nn

# The architectures whose layers are BERT's own.
_BERT_LIKE = ("bert", "roberta", "xlm-roberta")


def skip_unread_tokens(encoder: Any) -> None:
    """Make a BERT-like encoder return only its first token's state. Leave any other as it is.

    That state, its gradients and the saved weights are unchanged, and the last layer becomes
    nearly free.
    """
    if encoder.config.model_type in _BERT_LIKE and not encoder.config.is_decoder:
        last = encoder.encoder.layer[-1]
        last.attention = _FirstTokenAttention(last.attention)


class _FirstTokenAttention(nn.Module):
    """BERT's attention block for one query, with the same weights under the same names.

    Keys and values are linear in the tokens' states. So the key weights can be applied to the one
    query, and the value weights to the one weighted sum, and neither to every token.
    """

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.self, self.output = attention.self, attention.output
        self.train(attention.training)

    def forward(self, states: Tensor, mask: Tensor | None = None, **_: Any) -> tuple[Tensor, None]:
        """Take states of shape (rows, tokens, width), and return a shape of (rows, 1, width)."""
        block, first = self.self, states[:, :1]
        by_head = (block.num_attention_heads, block.attention_head_size)
        query = block.query(first[:, 0]).unflatten(1, by_head) * block.attention_head_size**-0.5
        # The keys' bias adds the same to every token's score, so the softmax would cancel it.
        probes = torch.einsum("rhd,hdw->rhw", query, block.key.weight.unflatten(0, by_head))
        scores = probes @ states.mT
        if mask is not None:
            # Transformers makes a mask of booleans for some kernels, and one to add for others.
            row = mask[:, :, 0]
            scores = (
                scores.masked_fill(~row, -torch.inf) if row.dtype == torch.bool else scores + row
            )
        shares = block.dropout(scores.softmax(dim=2))
        weights, bias = block.value.weight.unflatten(0, by_head), block.value.bias.view(by_head)
        values = torch.einsum("rhw,hdw->rhd", shares @ states, weights)
        # After dropout the shares no longer add up to one.
        values = values + shares.sum(dim=2, keepdim=True) * bias
        return self.output(values.flatten(1)[:, None], first), None
