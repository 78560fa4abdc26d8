"""Fine-tuning a transformer on each stage in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from torch import nn
from torch.optim import Optimizer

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
    optimiser: Callable[[], Optimizer] | None = None,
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
            optimisers=[optimiser()] if optimiser else None,
            loss=loss,
            title=stage.name,
        )
