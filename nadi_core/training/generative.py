"""Fine-tuning a sequence-to-sequence model to write the label."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM

from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace, describe
from nadi_core.members.generative import GenerativeMember, LabelWriter
from nadi_core.members.pretrained import open_network
from nadi_core.members.transformer import Tokeniser, Tokens
from nadi_core.training.fine_tuning import FineTuning, fine_tune
from nadi_core.training.job import Job


@dataclass(frozen=True)
class Settings(FineTuning):
    model: str = "UBC-NLP/AraT5-tweet-base"
    learning_rate: PositiveFloat = 5e-5


def fit(job: Job, settings: Settings) -> GenerativeMember:
    torch.manual_seed(job.seed)
    writer = open_network(AutoModelForSeq2SeqLM, settings.model)
    writer.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    tokeniser = Tokeniser.open(
        settings.model, writer.config, settings.preprocessing, settings.max_length
    )
    network = LabelWriter(writer, _answers(tokeniser, job.labels, settings.model))

    def loss(module: nn.Module, inputs: Sequence[Tensor], gold: Tensor) -> Tensor:
        log_probabilities: Tensor = module(*inputs, gold, settings.label_smoothing)
        return -log_probabilities.mean()

    fine_tune(network, tokeniser, job, settings, loss=loss)
    return GenerativeMember(job.labels, tokeniser, network)


def _answers(tokeniser: Tokeniser, labels: LabelSpace, model: str) -> Tokens:
    """Each label's English name as tokens; the Arabic one, if the model cannot write English."""
    for language in ("english", "arabic"):
        names = [getattr(describe(code), language) for code in labels]
        answers: Tokens = tokeniser.pretrained(text_target=names)["input_ids"]
        if len(set(map(tuple, answers))) == len(labels):
            return answers
    raise ModelError(f"The vocabulary of {model} cannot tell the labels' names apart.")
