"""Training the sub-word CNN, which follows Kim et al. (2016)."""

from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nadi_core.members.cnn import PADDING, CnnMember, pieces_of
from nadi_core.support.arrays import Ints
from nadi_core.text.hashing import RaggedArray
from nadi_core.text.normalising import Words
from nadi_core.training.job import Job
from nadi_core.training.loop.examples import Examples
from nadi_core.training.trainers.networks import (
    Classifier,
    NetworkSettings,
    export,
    train_classifier,
)
from nadi_core.training.trainers.subwords import context_vectors, fit_splitter

Share = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class CnnSettings(NetworkSettings):
    epochs: PositiveInt = 3
    learning_rate: PositiveFloat = 6e-3
    weight_decay: float = 0.1
    pieces: Literal["unigram", "bpe"] = "unigram"
    # It grows to hold every character, and shrinks if the text has too few pieces.
    vocabulary: PositiveInt = 20_045
    embedding: PositiveInt = 64
    # Start each piece's vector from the pieces that occur beside it, rather than at random.
    from_contexts: bool = True
    # The number of filters of width 1, 2, 3 and so on.
    maps: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (96, 32, 16)
    activation: Literal["relu", "tanh"] = "relu"
    highways: NonNegativeInt = 0
    dropout: Share = 0.1
    piece_dropout: Share = 0.1


class Highway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.transform, self.gate = nn.Linear(size, size), nn.Linear(size, size)
        # It starts by mostly carrying its input through.
        nn.init.constant_(self.gate.bias, -2)

    def forward(self, features: Tensor) -> Tensor:
        opening: Tensor = self.gate(features).sigmoid()
        transformed: Tensor = self.transform(features).relu()
        return features + opening * (transformed - features)


class Int8Embedding(nn.Module):
    """A trained embedding in a quarter of the space."""

    levels: Tensor
    steps: Tensor

    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        steps = weights.abs().amax(dim=1, keepdim=True).clamp_min(1e-8) / 127
        self.register_buffer("levels", (weights / steps).round().to(torch.int8))
        self.register_buffer("steps", steps)

    def forward(self, pieces: Tensor) -> Tensor:
        # ONNX Runtime works out the whole table once, when it loads the network.
        return nn.functional.embedding(pieces, self.levels.float() * self.steps)


class Cnn(Classifier):
    def __init__(self, vectors: Tensor, labels: int, settings: CnnSettings) -> None:
        super().__init__()
        self.embedding: nn.Module = nn.Embedding.from_pretrained(vectors, False, PADDING)
        # Convolutions as sums of matrix products, which are quicker on a CPU at these sizes.
        self.filters = nn.ModuleList(
            nn.Linear(width * settings.embedding, maps)
            for width, maps in enumerate(settings.maps, 1)
        )
        self.activation = nn.ReLU() if settings.activation == "relu" else nn.Tanh()
        features = sum(settings.maps)
        self.highways = nn.Sequential(*(Highway(features) for _ in range(settings.highways)))
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(features, labels))
        self.piece_dropout = settings.piece_dropout

    def read(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        length, padding = tokens.shape[1], (tokens == PADDING)[..., None] * -1e4
        if self.training:
            tokens = tokens * (torch.rand_like(tokens, dtype=torch.float) >= self.piece_dropout)
        vectors = self.embedding(nn.functional.pad(tokens, (0, len(self.filters) - 1)))
        shifted = [vectors[:, at : at + length].contiguous() for at in range(len(self.filters))]
        pooled = []
        for width, filters in enumerate(self.filters, 1):
            assert isinstance(filters, nn.Linear)
            parts = zip(shifted, filters.weight.chunk(width, dim=1), strict=False)
            responses = reduce(torch.add, (each @ weights.T for each, weights in parts))
            # Texts are served in groups of one length, so the export has no padding to hide.
            if not torch.compiler.is_exporting():
                responses = responses + padding
            pooled.append(responses.max(dim=1).values + filters.bias)
        features = self.highways(self.activation(torch.cat(pooled, dim=1)))
        return self.output(features), features


def fit(job: Job, settings: CnnSettings) -> CnnMember:
    words = Words(job.train.texts)
    splitter = fit_splitter(words, settings.pieces, settings.vocabulary)
    pieces = pieces_of(words, splitter)
    torch.manual_seed(job.seed)
    vectors = 0.1 * torch.randn(len(splitter), settings.embedding)
    if settings.from_contexts:
        start = context_vectors(pieces, len(splitter), settings.embedding, job.seed)
        vectors = vectors / 4 + 0.2 * torch.from_numpy(start)
    vectors[PADDING] = 0
    cnn = Cnn(vectors, len(job.labels), settings)
    dev_gold = job.labels.columns(job.dev.require_gold())
    dev = _examples(dev_gold, pieces_of(Words(job.dev.texts), splitter))
    train_classifier(cnn, _examples(job.original_gold, pieces), dev, job, settings)
    cnn.embedding = Int8Embedding(next(cnn.embedding.parameters()).detach())
    return CnnMember(job.labels, splitter, export(cnn, torch.ones(2, 9, dtype=torch.long)))


def _examples(gold: Ints, pieces: RaggedArray) -> Examples:
    def inputs(rows: Ints) -> list[Tensor]:
        return [torch.from_numpy(pieces.padded(rows, PADDING))]

    return Examples(gold, pieces.lengths, inputs)
