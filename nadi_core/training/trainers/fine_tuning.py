"""Fine-tuning a transformer: as an encoder, with retrieved context, or to write the label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Annotated, Any, Literal, cast

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForSeq2SeqLM

from nadi_core.corpus import Corpus
from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace, describe
from nadi_core.members.transformers.base import (
    TokenIds,
    Tokeniser,
    TransformerMember,
    longest_input,
    open_network,
)
from nadi_core.members.transformers.encoder import EncoderMember, EncoderNetwork
from nadi_core.members.transformers.generative import GenerativeMember, LabelWriter
from nadi_core.members.transformers.preprocessing import Preprocessing
from nadi_core.members.transformers.retrieved_context import ContextIndex, ContextMember
from nadi_core.support.arrays import Ints
from nadi_core.text.batches import Batch
from nadi_core.training.job import Job
from nadi_core.training.loop.epochs import train
from nadi_core.training.loop.examples import Examples
from nadi_core.training.loop.settings import LoopSettings
from nadi_core.training.loop.steps import Loss, to_device

# The limit, in tokens, for a label's name. It does not follow `max_length`, which may be short.
_LONGEST_NAME = 64


@dataclass(frozen=True)
class FineTuning(LoopSettings):
    # A hub name or a folder.
    model: str = "UBC-NLP/MARBERTv2"
    preprocessing: Preprocessing = "marbert"
    max_length: Annotated[int, Field(ge=4)] = 128
    # `null` turns clipping off.
    max_gradient_norm: PositiveFloat | None = 1.0
    # Epochs for each stage but the last; by default, as many as `epochs`.
    early_epochs: PositiveInt | None = None
    # Most of a multilingual model is its word embeddings, which are costly to update on a CPU.
    freeze_embeddings: bool = False


@dataclass(frozen=True)
class EncoderSettings(FineTuning):
    """The defaults are Table 1 of the NLPeople paper."""

    head: Literal["two-layer", "plain"] = "two-layer"
    head_size: PositiveInt = 768
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    # Epochs for the head alone, before fine-tuning. Under a random head, an encoder that hardly
    # tells the dialects apart can lower its loss fastest by giving every tweet the same vector.
    head_epochs: PositiveInt | None = None


@dataclass(frozen=True)
class ContextSettings(EncoderSettings):
    k: PositiveInt = 10
    # Tokens for the tweet and its context together. The tweet alone is cut at `max_length`.
    context_length: PositiveInt = 512
    # If set, the reader goes on from the retriever for this many epochs of the last stage.
    # Otherwise it starts from the pretrained model, as in the paper.
    warm_epochs: PositiveInt | None = None


@dataclass(frozen=True)
class GenerativeSettings(FineTuning):
    model: str = "UBC-NLP/AraT5-tweet-base"
    learning_rate: PositiveFloat = 5e-5


def fit_encoder(job: Job, settings: EncoderSettings) -> EncoderMember:
    """Fine-tune a pretrained encoder under a new head, on each stage in turn."""
    member = untrained_encoder(job, settings)
    _fit_head(member, job, settings)
    _fine_tune(member, job, settings)
    return member


def _fit_head(member: EncoderMember, job: Job, settings: EncoderSettings) -> None:
    """Train the head for `head_epochs`, on the unchanged encoder's vectors of the last stage."""
    if not settings.head_epochs:
        return

    def examples(corpus: Corpus) -> Examples:
        tokens = member.tokeniser(corpus.texts)
        vectors = torch.from_numpy(member.run(member.network.head_inputs, tokens))
        gold = job.labels.columns(corpus.require_gold())
        return Examples(gold, np.zeros_like(gold), lambda rows: [vectors[rows]])

    member.network.eval()
    loop = LoopSettings(settings.head_epochs, batch_size=32, learning_rate=1e-3)
    rows, dev = examples(job.stages[-1]), examples(job.dev)
    train(
        member.network.head,
        rows,
        dev,
        loop,
        job.work_dir / "head",
        job.seed,
        title="the head",
        stop_after_epoch=job.stop_after_epoch,
    )


def _pretrained(auto_class: Any, settings: FineTuning, seed: int) -> tuple[Any, Tokeniser]:
    torch.manual_seed(seed)
    network = open_network(auto_class, settings.model)
    network.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    length, style = settings.max_length, settings.preprocessing
    return network, Tokeniser.open(settings.model, network.config, style, length)


def untrained_encoder(job: Job, settings: EncoderSettings) -> EncoderMember:
    """Return the pretrained encoder under a new head."""
    encoder, tokeniser = _pretrained(AutoModel, settings, job.seed)
    if encoder.config.is_encoder_decoder:
        raise ModelError(f"{settings.model} has a decoder: train it as kind `generative`.")
    head_size = settings.head_size if settings.head == "two-layer" else None
    pooled = settings.head == "plain" and getattr(encoder, "pooler", None) is not None
    network = EncoderNetwork(encoder, len(job.labels), head_size, pooled, settings.dropout)
    return EncoderMember(job.labels, tokeniser, network)


def fit_context(job: Job, settings: ContextSettings) -> ContextMember:
    """Fine-tune a retriever, index the last stage with it, and fine-tune a reader."""
    retriever = _retriever(job, settings)
    index = ContextIndex.build(job.stages[-1], lambda texts: retriever.embed(Batch(texts)))
    reader = untrained_encoder(job, settings)
    if settings.warm_epochs:
        reader.network.load_state_dict(retriever.network.state_dict())
        job = replace(job, stages=job.stages[-1:])
        settings = replace(settings, epochs=settings.warm_epochs)
    else:
        _fit_head(reader, job, settings)
    _add_label_tokens(reader)
    length = longest_input(reader.network.encoder.config, settings.context_length)
    member = ContextMember(job.labels, retriever, reader, index, settings.k, length)
    _fine_tune(reader, job, settings, tokens=member.tokens)
    return member


def _retriever(job: Job, settings: ContextSettings) -> EncoderMember:
    """Return the plain encoder of the same settings. Members that differ only in `k` share it."""
    plain = {field.name: getattr(settings, field.name) for field in fields(EncoderSettings)}
    if job.shared_member is None:
        return fit_encoder(replace(job, work_dir=job.work_dir / "retriever"), settings)
    return cast(EncoderMember, job.shared_member("encoder", plain))


@torch.no_grad()
def _add_label_tokens(reader: EncoderMember) -> None:
    """Add a token for each label. It starts near the label's name, so it helps even if frozen."""
    network = reader.network.encoder
    count = len(reader.labels)
    size = network.get_input_embeddings().num_embeddings + count
    embeddings = network.resize_token_embeddings(size, mean_resizing=False).weight
    names = reader.tokeniser([describe(code).arabic for code in reader.labels], bare=True)
    for row, name in zip(embeddings[-count:], names, strict=True):
        row += embeddings[name].sum(dim=0) / max(len(name), 1)


def fit_generative(job: Job, settings: GenerativeSettings) -> GenerativeMember:
    """Fine-tune a sequence-to-sequence model to write the name of each tweet's label."""
    writer, tokeniser = _pretrained(AutoModelForSeq2SeqLM, settings, job.seed)
    network = LabelWriter(writer, _answers(tokeniser, job.labels, settings.model))
    member = GenerativeMember(job.labels, tokeniser, network)

    def loss(module: nn.Module, inputs: Sequence[Tensor], gold: Tensor) -> Tensor:
        log_probabilities: Tensor = module(*inputs, gold, settings.label_smoothing)
        return -log_probabilities.mean()

    _fine_tune(member, job, settings, loss=loss)
    return member


def _answers(tokeniser: Tokeniser, labels: LabelSpace, model: str) -> TokenIds:
    """Return the tokens of each label's name: in English if the model can write it, or Arabic."""
    for language in ("english", "arabic"):
        names = [getattr(describe(code), language) for code in labels]
        answers = replace(tokeniser, preprocessing="none", max_length=_LONGEST_NAME)(names)
        if len(set(map(tuple, answers))) == len(labels):
            return answers
    raise ModelError(f"The vocabulary of {model} cannot tell the labels' names apart.")


def _fine_tune(
    member: TransformerMember,
    job: Job,
    settings: FineTuning,
    *,
    tokens: Callable[[Sequence[str]], TokenIds] | None = None,
    loss: Loss | None = None,
) -> None:
    """Train on each stage, from the best epoch of the one before and with a new optimiser."""
    tokeniser = member.tokeniser

    def examples(corpus: Corpus) -> Examples:
        rows = (tokens or tokeniser)(corpus.texts)
        gold = job.labels.columns(corpus.require_gold())
        return Examples(gold, np.array(list(map(len, rows))), partial(tokeniser.padded, rows))

    dev = examples(job.dev)
    early = replace(settings, epochs=settings.early_epochs or settings.epochs)
    for number, stage in enumerate(job.stages, 1):
        train(
            member.network,
            examples(stage),
            dev,
            settings if number == len(job.stages) else early,
            job.work_dir / f"stage-{number}",
            job.seed,
            loss=loss or _loss_among(job.labels.columns(stage.labels), settings.label_smoothing),
            title=stage.name,
            stop_after_epoch=job.stop_after_epoch,
        )


def _loss_among(columns: Ints, smoothing: float) -> Loss:
    """Return cross-entropy over a stage's own labels, so that absent ones are not penalised."""
    present = torch.as_tensor(np.sort(columns))

    def loss(module: nn.Module, inputs: Sequence[Tensor], gold: Tensor) -> Tensor:
        among = to_device(present, gold.device)
        logits, places = module(*inputs)[:, among], torch.searchsorted(among, gold)
        return nn.functional.cross_entropy(logits, places, label_smoothing=smoothing)

    return loss
