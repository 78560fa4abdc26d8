"""A sequence-to-sequence model that writes the label, and votes by scoring every label."""

from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM

from nadi_core.labels import LabelSpace
from nadi_core.members.transformers.base import (
    TokenIds,
    Tokeniser,
    TransformerMember,
    open_network,
    read_member_file,
)

_PADDING = -100
_WRITING_AT_ONCE = 128


class LabelWriter(nn.Module):
    """Scores labels by writing them. `answers` has each name's token ids, with the end token."""

    targets: Tensor

    def __init__(self, writer: Any, answers: TokenIds) -> None:
        super().__init__()
        self.writer = writer
        self.answers = answers
        rows = [torch.tensor(answer) for answer in answers]
        self.register_buffer("targets", nn.utils.rnn.pad_sequence(rows, True, _PADDING))

    def forward(
        self, ids: Tensor, mask: Tensor, gold: Tensor | None = None, smoothing: float = 0.0
    ) -> Tensor:
        """Return each row's log-probability of writing every label, or only its `gold` one."""
        states = self.writer.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        if gold is not None:
            return self._log_probability(states, mask, gold, smoothing)
        pairs = torch.arange(len(ids) * len(self.answers), device=ids.device)
        scores = []
        for part in pairs.split(_WRITING_AT_ONCE):
            rows, columns = part // len(self.answers), part % len(self.answers)
            scores.append(self._log_probability(states[rows], mask[rows], columns))
        return torch.cat(scores).view(len(ids), -1)

    def _log_probability(
        self, states: Tensor, mask: Tensor, columns: Tensor, smoothing: float = 0.0
    ) -> Tensor:
        targets = self.targets[columns]
        logits = self.writer(
            encoder_outputs=(states,),
            attention_mask=mask,
            decoder_input_ids=self.writer.prepare_decoder_input_ids_from_labels(targets),
            use_cache=False,
        ).logits
        losses = nn.functional.cross_entropy(
            logits.flatten(0, 1),
            targets.flatten(),
            ignore_index=_PADDING,
            reduction="none",
            label_smoothing=smoothing,
        )
        return -losses.view_as(targets).sum(dim=1)


class GenerativeMember(TransformerMember):
    kind: ClassVar[str] = "generative"
    network: LabelWriter

    def save(self, folder: Path) -> None:
        self.tokeniser.save(folder, self.network.writer, answers=self.network.answers)

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        writer = open_network(AutoModelForSeq2SeqLM, folder, complete=True)
        network = LabelWriter(writer, read_member_file(folder)["answers"])
        return cls(labels, Tokeniser.load(folder, writer.config), network.eval())
