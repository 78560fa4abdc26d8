"""Fine-tuning an encoder. The defaults are Table 1 of the NLPeople paper."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch.optim import AdamW
from transformers import AutoModel

from nadi_core.errors import ModelError
from nadi_core.members.encoder import Classifier, EncoderMember
from nadi_core.members.pretrained import open_network
from nadi_core.members.transformer import Tokeniser
from nadi_core.training.fine_tuning import FineTuning, fine_tune
from nadi_core.training.job import Job


@dataclass(frozen=True)
class Settings(FineTuning):
    head: Literal["two-layer", "plain"] = "two-layer"
    head_size: PositiveInt = 768
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    # By default, `learning_rate`. A higher one spares a short run's encoder from doing the new
    # head's work, which can leave it giving every tweet the same vector.
    head_learning_rate: PositiveFloat | None = None


def fit(job: Job, settings: Settings) -> EncoderMember:
    member = untrained(job, settings)
    optimiser = partial(new_optimiser, member.network, settings)
    fine_tune(member.network, member.tokeniser, job, settings, optimiser=optimiser)
    return member


def new_optimiser(network: Classifier, settings: Settings) -> AdamW:
    head_rate = settings.head_learning_rate or settings.learning_rate
    groups: list[dict[str, Any]] = [
        {"params": network.encoder.parameters()},
        {"params": network.head.parameters(), "lr": head_rate},
    ]
    return AdamW(groups, settings.learning_rate, fused=True)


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
