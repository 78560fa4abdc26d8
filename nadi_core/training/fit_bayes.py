"""Training the naive Bayes member: count, then learn how far to trust the counts.

The network has to see evidence as it will be for new tweets. So each training tweet gets its
evidence from counts that leave out its fold.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nadi_core.arrays import Floats, Ints
from nadi_core.corpus import Corpus
from nadi_core.members.bayes import FLAGS, STEP, BayesMember, Evidence, Tokens
from nadi_core.members.features import LONG_TEXT, Source, common_keys, text_units, unit_features
from nadi_core.ngrams import KeyIndex, Runs
from nadi_core.text import Words
from nadi_core.training.job import Job
from nadi_core.training.loop import Examples
from nadi_core.training.networks import Classifier, NetworkSettings, export, train_classifier

# Each source's smoothing, and the count below which a key is left out. Pairs come last.
_SOURCES: dict[Source, tuple[float, int]] = {
    "spellings": (0.3, 1),
    "words": (0.3, 1),
    "grams": (0.5, 2),
    "folded_grams": (0.5, 2),
    "long_grams": (0.3, 1),
    "pairs": (0.3, 2),
}


@dataclass(frozen=True)
class Settings(NetworkSettings):
    epochs: PositiveInt = 7
    learning_rate: PositiveFloat = 5e-3
    weight_decay: float = 0.05
    hidden: PositiveInt = 64
    folds: Annotated[int, Field(ge=2)] = 10


class Weigher(Classifier):
    """Weighs each source's evidence word by word, and sums it over the text.

    It does so twice. Knowing a first guess, it can look again at the words that tell the likely
    labels apart.
    """

    def __init__(self, sources: int, labels: int, hidden: int) -> None:
        super().__init__()
        self.sources, self.labels = sources, labels
        self.word = nn.Linear(sources * (labels + 1) + FLAGS, hidden)
        self.first_trust, self.trust = nn.Linear(hidden, sources), nn.Linear(hidden, sources)
        self.guess, self.word_again = nn.Linear(labels + hidden, hidden), nn.Linear(hidden, hidden)
        self.text = nn.Linear(labels + hidden, 2 * hidden)
        self.correction = nn.Sequential(nn.Dropout(0.1), nn.Linear(3 * hidden, labels))

    def read(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        evidence = tokens[..., :-FLAGS].reshape(tokens.shape[0], -1, self.labels + 1)
        present = tokens[..., -FLAGS, None]
        count = present.sum(dim=1) + 1
        shares = present / torch.maximum(count.sqrt(), count / LONG_TEXT**0.5)[:, None]

        def summed(words: Tensor, trust: nn.Linear) -> tuple[Tensor, Tensor]:
            weights = (shares * (1 + trust(words)) / self.sources).flatten(1)
            return (weights[:, None] @ evidence)[:, 0, :-1], (shares.mT @ words)[:, 0]

        words = self.word(tokens).relu()
        votes, gist = summed(words, self.first_trust)
        guess = torch.cat([4 * votes.softmax(dim=1), gist / count.clamp_max(LONG_TEXT).sqrt()], 1)
        words = words + (self.word_again(words) + self.guess(guess)[:, None]).relu()
        votes, gist = summed(words, self.trust)
        text = self.text(torch.cat([votes, gist], dim=1)).relu()
        return votes + self.correction(torch.cat([text, gist], dim=1)), text


def fit(job: Job, settings: Settings) -> BayesMember:
    evidence, rows = count(job, settings.folds)
    dev = _examples([_read(job.dev, Words(job.dev.texts), evidence, job)])
    torch.manual_seed(job.seed)
    weigher = Weigher(len(evidence), len(job.labels), settings.hidden)
    train_classifier(weigher, rows, dev, job, settings)
    example = torch.ones(2, 3, len(evidence) * (len(job.labels) + 1) + FLAGS)
    return BayesMember(job.labels, evidence, export(weigher, example))


def count(job: Job, folds: int) -> tuple[dict[Source, Evidence], Examples]:
    """The evidence of all training rows, and each row's tokens from the evidence of other folds."""
    words = Words(job.train.texts)
    indexes = {s: common_keys(words, s, min_count)[0] for s, (_, min_count) in _SOURCES.items()}
    totals = _counts(job.train, words, indexes, job)
    sizes = np.bincount(_gold(job.train, job), words.texts.lengths, len(job.labels))
    # Counts are scaled as if every label had as much text.
    balance = (sizes.mean() / sizes.clip(1)).astype(np.float32)

    def evidence(counts: dict[Source, Floats]) -> dict[Source, Evidence]:
        return {s: _evidence(indexes[s], counts[s], balance, *_SOURCES[s]) for s in _SOURCES}

    parts = []
    fold_of_row = np.random.default_rng(job.seed).permutation(len(job.train)) % folds
    for fold in np.unique(fold_of_row):
        held_out = job.train.take(fold_of_row == fold)
        words = Words(held_out.texts)
        own = _counts(held_out, words, indexes, job)
        parts.append(_read(held_out, words, evidence({s: totals[s] - own[s] for s in own}), job))
    return evidence(totals), _examples(parts)


def _gold(corpus: Corpus, job: Job) -> Ints:
    return job.labels.columns(corpus.require_gold())


def _counts(
    corpus: Corpus, words: Words, indexes: dict[Source, KeyIndex], job: Job
) -> dict[Source, Floats]:
    """For each source, keys by labels, with a last row of zeros for unknown keys."""
    labels = np.eye(len(job.labels), dtype=np.float32)[_gold(corpus, job)]
    counts = {}
    for source, index in indexes.items():
        by_unit = text_units(words, source).T @ labels
        counts[source] = unit_features(words, source, index).T @ by_unit
        counts[source][-1] = 0
    return counts


def _evidence(
    index: KeyIndex, counts: Floats, balance: Floats, smoothing: float, min_count: int
) -> Evidence:
    levels = np.rint(np.log1p(counts * (balance / smoothing)) / STEP).clip(0, 255).astype(np.uint8)
    levels[counts.sum(axis=1) < min_count] = 0
    return Evidence(index, levels)


def _read(
    corpus: Corpus, words: Words, evidence: dict[Source, Evidence], job: Job
) -> tuple[Ints, Ints, Floats]:
    """The rows' gold columns, their lengths, and all their tokens."""
    tokens = Tokens(words, evidence).at(np.arange(len(words.texts.values)))
    return _gold(corpus, job), words.texts.lengths, tokens.astype(np.float16)


def _examples(parts: list[tuple[Ints, Ints, Floats]]) -> Examples:
    gold, lengths, tokens = zip(*parts, strict=True)
    padding = np.zeros((1, tokens[0].shape[1]), np.float16)
    table = torch.from_numpy(np.concatenate([*tokens, padding]))
    positions = Runs.of(np.arange(len(table) - 1), np.concatenate(lengths))

    def inputs(rows: Ints) -> list[Tensor]:
        padded = torch.from_numpy(positions.padded(rows, len(table) - 1))
        return [nn.functional.embedding(padded, table).float()]

    return Examples(np.concatenate(gold), positions.lengths, inputs)
