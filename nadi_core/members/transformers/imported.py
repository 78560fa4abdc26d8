"""A transformers classifier that was trained elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSequenceClassification

from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelSpace, known_code
from nadi_core.members.transformers.base import (
    Tokeniser,
    TransformerMember,
    open_network,
    open_part,
    read_member_file,
)
from nadi_core.members.transformers.preprocessing import Preprocessing
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch

_MAX_LENGTH = 128


class _SequenceClassifier(nn.Module):
    def __init__(self, classifier: Any) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.classifier(input_ids=ids, attention_mask=mask).logits
        return logits

    def vectors(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Return the mean of the last layer, as models differ in which token they classify."""
        body = self.classifier.base_model
        if self.classifier.config.is_encoder_decoder:
            body = body.get_encoder()
        states: Tensor = body(input_ids=ids, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


@dataclass(frozen=True, eq=False)
class ImportedMember(TransformerMember):
    """A sequence classifier, whose `labels` are in the order of its own outputs.

    A multi-label classifier judges each label on its own, with a sigmoid. Its `logits` are then the
    logarithms of those probabilities, so that a softmax only scales them to add up to one.
    """

    kind: ClassVar[str] = "imported"
    network: _SequenceClassifier
    multi_label: bool = False

    @classmethod
    def open(
        cls,
        source: str,
        label_order: Sequence[str] | None = None,
        preprocessing: Preprocessing = "none",
    ) -> Self:
        """Open a classifier by hub name or folder. `label_order` names its outputs in order."""
        config = open_part(AutoConfig, source)
        names = [name for _, name in sorted(config.id2label.items())]
        labels = _output_labels(names, label_order, source)
        classifier = open_network(AutoModelForSequenceClassification, source, complete=True)
        tokeniser = Tokeniser.open(source, config, preprocessing, _MAX_LENGTH)
        multi_label = config.problem_type == "multi_label_classification"
        return cls(labels, tokeniser, _SequenceClassifier(classifier).eval(), multi_label)

    def logits(self, batch: Batch) -> Floats:
        outputs = super().logits(batch)
        return -np.logaddexp(0, -outputs) if self.multi_label else outputs

    def embed(self, batch: Batch) -> Floats:
        return self.run(self.network.vectors, self.tokeniser(batch.raw))

    def save(self, folder: Path) -> None:
        self.tokeniser.save(folder, self.network.classifier, multi_label=self.multi_label)

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        classifier = open_network(AutoModelForSequenceClassification, folder, complete=True)
        return cls(
            labels,
            Tokeniser.load(folder, classifier.config),
            _SequenceClassifier(classifier).eval(),
            # Older imports lack this, and were calibrated on the classifier's plain outputs.
            read_member_file(folder).get("multi_label", False),
        )


def _output_labels(names: Sequence[str], order: Sequence[str] | None, source: str) -> LabelSpace:
    """Return the label of each output: from `order` if it is given, or else from its own name."""
    if order is None:
        unknown = [name for name in names if known_code(name) is None]
        if unknown:
            raise InputError(
                f"Cannot place the label {unknown[0]!r} of {source}: give the dialects of its "
                f"{len(names)} outputs in order, as in `--label-order EG,SA,...`."
            )
    elif len(order) != len(names):
        raise InputError(f"{source} has {len(names)} outputs, but {len(order)} labels were given.")
    return LabelSpace(tuple(EVERY_LABEL.resolve(name) for name in order or names))
