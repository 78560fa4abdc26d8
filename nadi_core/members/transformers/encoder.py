"""A fine-tuned encoder, whose CLS vector goes into a small head."""

from pathlib import Path
from typing import Any, ClassVar, Self

from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel

from nadi_core.labels import LabelSpace
from nadi_core.members.transformers.base import (
    Tokeniser,
    TransformerMember,
    open_network,
    read_member_file,
)
from nadi_core.members.transformers.first_token import skip_unread_tokens
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch

_HEAD_FILE = "head.safetensors"


class EncoderNetwork(nn.Module):
    """With a `head_size`, the head has two layers and a ReLU. Without, it is one linear layer.

    If `pooled`, the head reads the encoder's own pooler, as BERT's standard classifier does.
    """

    def __init__(
        self,
        encoder: Any,
        label_count: int,
        head_size: int | None,
        pooled: bool,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        skip_unread_tokens(encoder)
        self.encoder = encoder
        self.head_size = head_size
        self.pooled = pooled
        width = encoder.config.hidden_size
        hidden = [nn.Dropout(dropout), nn.Linear(width, head_size), nn.ReLU()] if head_size else []
        self.head = nn.Sequential(
            *hidden, nn.Dropout(dropout), nn.Linear(head_size or width, label_count)
        )

    def vectors(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        # A view would keep every token's state alive.
        return states[:, 0].clone()

    def head_inputs(self, ids: Tensor, mask: Tensor) -> Tensor:
        if not self.pooled:
            return self.vectors(ids, mask)
        pooled: Tensor = self.encoder(input_ids=ids, attention_mask=mask).pooler_output
        return pooled

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.head(self.head_inputs(ids, mask))
        return logits


class EncoderMember(TransformerMember):
    kind: ClassVar[str] = "encoder"
    network: EncoderNetwork

    def embed(self, batch: Batch) -> Floats:
        return self.run(self.network.vectors, self.tokeniser(batch.raw))

    def save(self, folder: Path) -> None:
        head = {"head_size": self.network.head_size, "pooled": self.network.pooled}
        self.tokeniser.save(folder, self.network.encoder, **head)
        save_file(self.network.head.state_dict(), folder / _HEAD_FILE)

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        encoder = open_network(AutoModel, folder, complete=True)
        head = read_member_file(folder)
        network = EncoderNetwork(encoder, len(labels), head["head_size"], head.get("pooled", False))
        network.head.load_state_dict(load_file(folder / _HEAD_FILE))
        return cls(labels, Tokeniser.load(folder, encoder.config), network.eval())
