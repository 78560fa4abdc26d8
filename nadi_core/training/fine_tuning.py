"""Fine-tuning a transformer on each stage in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nadi_core.arrays import Ints
from nadi_core.corpus import Corpus
from nadi_core.members.preprocessing import Preprocessing
from nadi_core.members.transformer import Tokeniser, Tokens
from nadi_core.training.job import Job
from nadi_core.training.loop import Examples, LoopSettings, Loss, train


@dataclass(frozen=True)
class FineTuning(LoopSettings):
    # A hub name or a folder.
    model: str = "UBC-NLP/MARBERTv2"
    preprocessing: Preprocessing = "marbert"
    max_length: Annotated[int, Field(ge=4)] = 128
    max_gradient_norm: PositiveFloat | None = 1.0
    # Epochs for each stage but the last; by default, as many as `epochs`.
    early_epochs: PositiveInt | None = None
    # Most of a multilingual model is its word embeddings, which are costly to update on a CPU.
    freeze_embeddings: bool = False


def fine_tune(
    network: nn.Module,
    tokeniser: Tokeniser,
    job: Job,
    settings: FineTuning,
    *,
    tokens: Callable[[Sequence[str]], Tokens] | None = None,
    loss: Loss | None = None,
) -> None:
    """Each stage starts from the best epoch of the one before, with a new optimiser."""

    def examples(corpus: Corpus) -> Examples:
        rows = (tokens or tokeniser)(corpus.texts)
        gold = job.labels.columns(corpus.require_gold())
        return Examples(gold, np.array(list(map(len, rows))), partial(tokeniser.padded, rows))

    dev = examples(job.dev)
    early = replace(settings, epochs=settings.early_epochs or settings.epochs)
    for number, stage in enumerate(job.stages, 1):
        train(
            network,
            examples(stage),
            dev,
            settings if number == len(job.stages) else early,
            job.work_dir / f"stage-{number}",
            job.seed,
            loss=loss or _loss_among(job.labels.columns(stage.labels), settings.label_smoothing),
            title=stage.name,
        )


def _loss_among(columns: Ints, smoothing: float) -> Loss:
    """Cross-entropy over one stage's labels, so that it does not teach that others never occur."""
    present = torch.as_tensor(np.sort(columns))

    def loss(module: nn.Module, inputs: Sequence[Tensor], gold: Tensor) -> Tensor:
        among = present.to(gold.device, non_blocking=True)
        logits, places = module(*inputs)[:, among], torch.searchsorted(among, gold)
        return nn.functional.cross_entropy(logits, places, label_smoothing=smoothing)

    return loss
