"""What the small networks share: balanced epochs, and the export to ONNX."""

import logging
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from nadi_core.members.network import Network
from nadi_core.training.job import Job
from nadi_core.training.loop import Examples, LoopSettings, train


@dataclass(frozen=True)
class NetworkSettings(LoopSettings):
    batch_size: PositiveInt = 256
    weight_decay: float = 0.01
    # An epoch draws at most this many times the median label's rows from any one label.
    label_cap: PositiveFloat | None = 2.0
    # Learn to score as if all labels were equally common.
    remove_prior: bool = True


class Classifier(nn.Module):
    """A network that scores as if all labels were equally common.

    In training the labels' log shares are added, so that the weights need not learn them.
    """

    log_shares: Tensor

    def read(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Each text's logits and embedding."""
        raise NotImplementedError

    def forward(self, tokens: Tensor) -> Tensor:
        logits = self.read(tokens)[0]
        return logits + self.log_shares if self.training else logits


def train_classifier(
    classifier: Classifier, rows: Examples, dev: Examples, job: Job, settings: NetworkSettings
) -> None:
    by_label = [np.flatnonzero(rows.gold == column) for column in range(len(job.labels))]
    counts = np.array([len(own) for own in by_label])
    cap = (settings.label_cap or np.inf) * np.median(counts[counts > 0])
    sizes = np.minimum(counts, np.ceil(cap))
    shares = torch.tensor(sizes.clip(1) / sizes.mean(), dtype=torch.float32)
    classifier.register_buffer("log_shares", shares.log() * settings.remove_prior)

    def epoch(random: np.random.Generator) -> Examples:
        drawn = np.concatenate(
            [
                random.permutation(own)[: int(size)]
                for own, size in zip(by_label, sizes, strict=True)
            ]
        )
        return Examples(rows.gold[drawn], rows.lengths[drawn], lambda at: rows.inputs(drawn[at]))

    learning = [parameter for parameter in classifier.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(
        learning, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    train(classifier, epoch, dev, settings, job.work_dir, job.seed, optimisers=[optimiser])


class _Reader(nn.Module):
    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return self.classifier.read(tokens)


def export(classifier: Classifier, example: Tensor) -> Network:
    """The classifier for any number of texts of any length. `example` has at least two of each."""
    for chatty in ("torch.onnx", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Reader(classifier).eval(),
            (example,),
            input_names=["tokens"],
            output_names=["logits", "vector"],
            dynamic_shapes=[{0: "texts", 1: "positions"}],
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes stack traces, which hold paths of the machine that trained.
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]
    return Network(model.SerializeToString())
