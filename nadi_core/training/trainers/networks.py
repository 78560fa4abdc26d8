"""What the small networks share: balanced epochs, and the export to ONNX."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nadi_core.members.network import Network
from nadi_core.scores import normalise_rows
from nadi_core.support.arrays import Ints
from nadi_core.training.job import Job
from nadi_core.training.loop.epochs import train
from nadi_core.training.loop.examples import Examples
from nadi_core.training.loop.settings import LoopSettings


@dataclass(frozen=True)
class NetworkSettings(LoopSettings):
    batch_size: PositiveInt = 256
    # An epoch draws at most this many times the median label's rows from any one label.
    label_cap: PositiveFloat | None = 2.0
    # The same for a label of a side corpus, but a third of its rows are drawn if that is more.
    side_cap: NonNegativeFloat = 0.8
    # Learn to score as if all labels were equally common.
    remove_prior: bool = True


class Classifier(nn.Module):
    """A network that scores as if all labels were equally common.

    In training the labels' log shares are added, so that the weights need not learn them.
    """

    log_shares: Tensor

    def read(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return each text's logits and its embedding."""
        raise NotImplementedError

    def forward(self, tokens: Tensor) -> Tensor:
        logits = self.read(tokens)[0]
        return logits + self.log_shares if self.training else logits


def train_classifier(
    classifier: Classifier, rows: Examples, dev: Examples, job: Job, settings: NetworkSettings
) -> None:
    """Train with balanced epochs. `rows.gold` is `job.original_gold`, so it may hold regions."""
    groups, sizes = _epoch_shares(rows.gold, job, settings)
    counts = sizes @ normalise_rows(job.accepted_answers)[[rows.gold[group[0]] for group in groups]]
    shares = torch.tensor(counts.clip(1) / counts.mean(), dtype=torch.float32)
    classifier.register_buffer("log_shares", shares.log() * settings.remove_prior)
    wrong = torch.from_numpy(~job.accepted_answers)

    def epoch(random: np.random.Generator) -> Examples:
        drawn = np.concatenate(
            [random.permutation(group)[:size] for group, size in zip(groups, sizes, strict=True)]
        )
        return Examples(rows.gold[drawn], rows.lengths[drawn], lambda at: rows.inputs(drawn[at]))

    def loss(module: nn.Module, inputs: Sequence[Tensor], gold: Tensor) -> Tensor:
        """Cross-entropy, with a region's probability as the sum of its countries'."""
        log_p: Tensor = module(*inputs).float().log_softmax(dim=1)
        of_gold = log_p.masked_fill(wrong.to(gold.device)[gold], -1e4).logsumexp(dim=1)
        return -of_gold.mean().lerp(log_p.mean(), settings.label_smoothing)

    train(
        classifier,
        epoch,
        dev,
        settings,
        job.work_dir,
        job.seed,
        loss=loss,
        stop_after_epoch=job.stop_after_epoch,
    )


def _epoch_shares(gold: Ints, job: Job, settings: NetworkSettings) -> tuple[list[Ints], Ints]:
    """Divide the rows into groups of one label, and say how many of each an epoch draws.

    The main corpora count as one. Each of the others has its own groups, so that a small one is
    not lost in a large one.
    """
    cells = np.where(job.in_main_corpus, 0, job.corpus_of_row + 1) * (gold.max() + 1) + gold
    groups: list[Ints] = [np.flatnonzero(cells == cell) for cell in np.unique(cells)]
    counts = np.array([len(group) for group in groups])
    if settings.label_cap is None:
        return groups, counts
    firsts = [group[0] for group in groups]
    is_main = job.in_main_corpus[firsts]
    median = np.median(counts[is_main])
    side = np.maximum(settings.side_cap * median, counts / 3)
    # With a cap of 0, only the labels that the main corpora lack are drawn from the others.
    side *= job.is_primary[firsts] | (settings.side_cap > 0)
    caps = np.where(is_main, settings.label_cap * median, side)
    return groups, np.minimum(counts, np.ceil(caps)).astype(np.intp)


class _Reader(nn.Module):
    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return self.classifier.read(tokens)


def export(classifier: Classifier, example: Tensor) -> Network:
    """Export to ONNX, for batches of any shape. `example` needs two texts of two tokens or more."""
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
