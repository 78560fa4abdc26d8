"""Training the naive Bayes member: count, then learn how far to trust the counts.

The network has to see evidence as it will be for new texts. So each training row gets its evidence
from counts that leave out its fold, or, for half the rows of a side corpus, that whole corpus.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse import csr_array
from torch import Tensor, nn

from nadi_core.members.bayes import FLAGS, STEP, BayesMember, Evidence, Tokens, source_of
from nadi_core.members.features import (
    OF_PAIRS,
    Source,
    common_keys,
    text_units,
    unit_features,
)
from nadi_core.members.weights import LONG_TEXT
from nadi_core.scores import normalise_rows
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.hashing import KeyIndex, RaggedArray
from nadi_core.text.normalising import Words
from nadi_core.training.job import Job
from nadi_core.training.loop.examples import Examples
from nadi_core.training.trainers.networks import (
    Classifier,
    NetworkSettings,
    export,
    train_classifier,
)

# Each source's smoothing, and the count below which a key is left out.
_SOURCES: dict[Source, tuple[float, int]] = {
    "spellings": (0.3, 1),
    "words": (0.3, 1),
    "consonants": (0.3, 1),
    "grams": (0.5, 2),
    "folded_grams": (0.5, 2),
    "long_grams": (0.3, 2),
    "pairs": (0.3, 2),
    "joints": (0.5, 4),
}


@dataclass(frozen=True)
class BayesSettings(NetworkSettings):
    epochs: PositiveInt = 6
    keep_last: bool = True
    learning_rate: PositiveFloat = 4e-3
    weight_decay: float = 0.05
    hidden: PositiveInt = 96
    folds: Annotated[int, Field(ge=2)] = 10
    # What is counted, beside pairs, over the primary rows; and again over all, if they differ.
    sources: Annotated[tuple[Source, ...], Field(min_length=1)] = tuple(_SOURCES)
    pooled: tuple[Source, ...] = ("words", "grams")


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
        self.peaks = hidden // 6
        self.text = nn.Linear(labels + hidden + self.peaks, 2 * hidden)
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
        # One marked word makes a text dialect, however many plain ones stand round it.
        peaks = (words[..., : self.peaks] * present).amax(dim=1)
        text = self.text(torch.cat([votes, gist, peaks], dim=1)).relu()
        return votes + self.correction(torch.cat([text, gist], dim=1)), text


def fit(job: Job, settings: BayesSettings) -> BayesMember:
    evidence, rows = count(job, settings)
    words = Words(job.dev.texts)
    dev = _examples(job.labels.columns(job.dev.require_gold()), words, _read(words, evidence))
    torch.manual_seed(job.seed)
    weigher = Weigher(len(evidence), len(job.labels), settings.hidden)
    train_classifier(weigher, rows, dev, job, settings)
    example = torch.ones(2, 3, len(evidence) * (len(job.labels) + 1) + FLAGS)
    return BayesMember(job.labels, evidence, export(weigher, example))


def count(job: Job, settings: BayesSettings) -> tuple[dict[str, Evidence], Examples]:
    """Return the evidence from all rows, and examples whose evidence comes from other rows."""
    words = Words(job.train.texts)
    # A row labelled by region counts in equal parts for its countries.
    shares = normalise_rows(job.accepted_answers).astype(np.float32)[job.original_gold]
    rows: dict[str, Mask] = dict.fromkeys([*settings.sources, "pairs"], job.is_primary)
    if not job.is_primary.all():
        rows |= {f"pooled.{source}": np.ones_like(job.is_primary) for source in settings.pooled}
    counts = {
        name: _Counts(words, source_of(name), shares * rows[name][:, None])
        for name in sorted(rows, key=lambda name: source_of(name) in OF_PAIRS)
    }
    width = len(counts) * (len(job.labels) + 1) + FLAGS
    tokens = np.zeros((len(words.texts.values) + 1, width), np.float16)
    for left_out, held_out in _folds(job, shares, settings.folds):
        kept = held_out[words.texts.owners]
        evidence = {name: each.evidence(left_out) for name, each in counts.items()}
        tokens[:-1][kept] = _read(words.where(kept), evidence)[:-1]
    nothing = np.zeros_like(job.is_primary)
    evidence = {name: each.evidence(nothing) for name, each in counts.items()}
    return evidence, _examples(job.original_gold, words, tokens)


def _folds(job: Job, shares: Floats, folds: int) -> Iterator[tuple[Mask, Mask]]:
    """Yield pairs of masks: rows to leave out of the counts, and rows to read with the rest."""
    random = np.random.default_rng(job.seed)
    fold_of_row = random.permutation(len(job.train)) % folds
    waiting, half = np.ones_like(job.is_primary), random.random(len(job.train)) < 0.5
    for number in np.unique(job.corpus_of_row[~job.in_main_corpus]):
        own = job.corpus_of_row == number
        # Without most of a label's rows, the counts would be unlike any that are served.
        lacking = shares[own].sum(axis=0) > shares[~own].sum(axis=0)
        held_out = own & half & ~shares[:, lacking].any(axis=1)
        waiting &= ~held_out
        if held_out.any():
            yield own, held_out
    for fold in np.unique(fold_of_row[waiting]):
        yield fold_of_row == fold, waiting & (fold_of_row == fold)


class _Counts:
    """How often each key of a source occurs under each label. `shares` is rows by labels."""

    def __init__(self, words: Words, source: Source, shares: Floats) -> None:
        self._smoothing, self._min_count = _SOURCES[source]
        self._shares, self._lengths = csr_array(shares), words.texts.lengths
        self._units = text_units(words, source)
        index = common_keys(words, source, self._min_count)[0]
        features = unit_features(words, source, index)
        totals = csr_array(features.T @ (self._units.T @ self._shares))
        kept = np.flatnonzero(totals.sum(axis=1) > self._min_count - 0.01)
        self._index, self._features = KeyIndex(index.keys[kept]), features[:, kept]
        self._totals = totals[kept]

    def evidence(self, left_out: Mask) -> Evidence:
        gone = np.flatnonzero(left_out)
        by_unit = self._units[gone].T @ self._shares[gone]
        counts = csr_array(self._totals - csr_array(by_unit.T @ self._features).T).tocoo()
        # Counts are scaled as if every label had as much text as the middling one.
        sizes = self._shares.T @ (self._lengths * ~left_out)
        balance = np.median(sizes).clip(1) / sizes.clip(1) / self._smoothing
        common = counts.sum(axis=1) > self._min_count - 0.01
        scaled = counts.data.clip(0) * balance[counts.col] * common[counts.row]
        levels = np.zeros((len(self._index) + 1, len(sizes)), np.uint8)
        levels[counts.row, counts.col] = np.rint(np.log1p(scaled) / STEP).clip(0, 255)
        return Evidence(self._index, levels)


def _read(words: Words, evidence: dict[str, Evidence]) -> Floats:
    """Return a vector of evidence for each word of the texts, and a last of zeros for padding."""
    tokens = Tokens(words, evidence).at(np.arange(len(words.texts.values))).astype(np.float16)
    return np.pad(tokens, ((0, 1), (0, 0)))


def _examples(gold: Ints, words: Words, tokens: Floats) -> Examples:
    table, positions = (
        torch.from_numpy(tokens),
        RaggedArray(np.arange(len(tokens) - 1), words.texts.starts),
    )

    def inputs(rows: Ints) -> list[Tensor]:
        padded = torch.from_numpy(positions.padded(rows, len(table) - 1))
        return [nn.functional.embedding(padded, table).float()]

    return Examples(gold, positions.lengths, inputs)
