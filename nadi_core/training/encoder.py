"""Fine-tuning an encoder. The defaults are Table 1 of the NLPeople paper."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from transformers import AutoModel

from nadi_core.corpus import Corpus
from nadi_core.errors import ModelError
from nadi_core.members.encoder import Classifier, EncoderMember
from nadi_core.members.pretrained import open_network
from nadi_core.members.transformer import Tokeniser
from nadi_core.text import Batch
from nadi_core.training.fine_tuning import FineTuning, fine_tune
from nadi_core.training.job import Job
from nadi_core.training.loop import Examples, LoopSettings, train


@dataclass(frozen=True)
class Settings(FineTuning):
    head: Literal["two-layer", "plain"] = "two-layer"
    head_size: PositiveInt = 768
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    # Epochs for the head alone, before fine-tuning. Under a random head, an encoder that hardly
    # tells the dialects apart can lower its loss fastest by giving every tweet the same vector.
    head_epochs: PositiveInt | None = None


def fit(job: Job, settings: Settings) -> EncoderMember:
    member = untrained(job, settings)
    fit_head(member, job, settings)
    fine_tune(member.network, member.tokeniser, job, settings)
    return member


def fit_head(member: EncoderMember, job: Job, settings: Settings) -> None:
    """Train the head for `head_epochs`, on the unchanged encoder's vectors of the last stage."""
    if not settings.head_epochs:
        return

    def examples(corpus: Corpus) -> Examples:
        vectors = torch.from_numpy(member.embed(Batch(corpus.texts)))
        gold = job.labels.columns(corpus.require_gold())
        return Examples(gold, np.zeros_like(gold), lambda rows: [vectors[rows]])

    member.network.eval()
    loop = LoopSettings(settings.head_epochs, batch_size=32, learning_rate=1e-3)
    rows, dev = examples(job.stages[-1]), examples(job.dev)
    train(member.network.head, rows, dev, loop, job.work_dir / "head", job.seed, title="the head")


def untrained(job: Job, settings: Settings) -> EncoderMember:
    """The pretrained encoder under a new head."""
    torch.manual_seed(job.seed)
    encoder = open_network(AutoModel, settings.model)
    if encoder.config.is_encoder_decoder:
        raise ModelError(f"{settings.model} has a decoder: train it as kind `generative`.")
    encoder.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    tokeniser = Tokeniser.open(
        settings.model, encoder.config, settings.preprocessing, settings.max_length
    )
    head_size = settings.head_size if settings.head == "two-layer" else None
    network = Classifier(encoder, len(job.labels), head_size, settings.dropout)
    return EncoderMember(job.labels, tokeniser, network)
