"""Training an encoder to read retrieved context."""

from dataclasses import asdict, dataclass, fields, replace
from typing import cast

import torch
from pydantic import PositiveInt

from nadi_core.labels import describe
from nadi_core.members.context import ContextMember
from nadi_core.members.encoder import EncoderMember
from nadi_core.members.transformer import longest_input
from nadi_core.retrieval.context import ContextIndex
from nadi_core.text import Batch
from nadi_core.training import encoder
from nadi_core.training.fine_tuning import fine_tune
from nadi_core.training.job import Job
from nadi_core.training.stages import Plan
from nadi_core.training.store import MemberStore, StoredJob


@dataclass(frozen=True)
class Settings(encoder.Settings):
    k: PositiveInt = 10
    # Tokens for the tweet and its context together. The tweet alone is cut at `max_length`.
    context_length: PositiveInt = 512
    # If set, the reader goes on from the retriever for this many epochs of the last stage.
    # Otherwise it starts from the pretrained model, as in the paper.
    warm_epochs: PositiveInt | None = None


def fit(job: Job, settings: Settings) -> ContextMember:
    """Fine-tune a retriever, index the last stage with it, and fine-tune a reader."""
    retriever = _retriever(job, settings)
    index = ContextIndex.build(job.stages[-1], lambda texts: retriever.embed(Batch(texts)))
    reader = encoder.untrained(job, settings)
    if settings.warm_epochs:
        reader.network.load_state_dict(retriever.network.state_dict())
        job = replace(job, stages=job.stages[-1:])
        settings = replace(settings, epochs=settings.warm_epochs)
    else:
        encoder.fit_head(reader, job, settings)
    _add_label_tokens(reader)
    length = longest_input(reader.network.encoder.config, settings.context_length)
    member = ContextMember(job.labels, retriever, reader, index, settings.k, length)
    fine_tune(reader.network, reader.tokeniser, job, settings, tokens=member.tokens)
    return member


def _retriever(job: Job, settings: Settings) -> EncoderMember:
    """The plain encoder of the same settings, which every k and the plain member share."""
    store = job.store if isinstance(job, StoredJob) else MemberStore(job.work_dir)
    plain = {field.name: asdict(settings)[field.name] for field in fields(encoder.Settings)}
    plan = Plan(job.stages, job.dev, job.labels)
    return cast(EncoderMember, store.get("encoder", plain, plan, job.seed).open())


@torch.no_grad()
def _add_label_tokens(reader: EncoderMember) -> None:
    """A new embedding for each label, near that of its name, so that it helps even if frozen."""
    network = reader.network.encoder
    count = len(reader.labels)
    size = network.get_input_embeddings().num_embeddings + count
    embeddings = network.resize_token_embeddings(size, mean_resizing=False).weight
    names = reader.tokeniser([describe(code).arabic for code in reader.labels], bare=True)
    for row, name in zip(embeddings[-count:], names, strict=True):
        row += embeddings[name].sum(dim=0) / max(len(name), 1)
