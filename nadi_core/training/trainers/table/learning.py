"""Training the table's network on held-out evidence: which rows are drawn, and the loss."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nadi_core.labels import MSA
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.hashing import RaggedArray
from nadi_core.training.job import Job
from nadi_core.training.trainers.table.counting import group_sizes
from nadi_core.training.trainers.table.evidence import LETTER_BLOCKS, HeldOut
from nadi_core.training.trainers.table.network import TableNetwork, sum_features

# The shares of a batch: dialect from main corpora, dialect from side corpora, and MSA.
_BATCH_SHARES = (1.3, 0.5, 0.45)
# The share of a batch that is read with its names, by the second head. Those are primary rows.
_WITH_NAMES = 0.25
# Some texts lose half of their words, and some gain a sentence of MSA, which must not change them.
_CROPPED, _PADDED = 0.15, 0.1
# How often a row that is labelled as a dialect is really MSA. In a side corpus with no MSA label
# nobody has told the two apart, and a label is often only where the texts were found.
_MSA_IF_CHECKED, _MSA_IF_UNCHECKED, _MSA_IF_CROPPED = 0.03, 0.25, 0.15
# How often a row that is labelled MSA is really dialect, and how often a country is simply wrong.
_DIALECT_IN_MSA, _WRONG_COUNTRY = 0.007, 0.01


class Schedule(NamedTuple):
    steps: int
    batch_size: int
    learning_rate: float


class _Rows:
    """What the loss needs to know of each training row, and how often each is drawn."""

    def __init__(self, job: Job, lengths: Ints) -> None:
        accepted = job.accepted_answers[job.original_gold]
        is_dialect = np.array(job.labels.codes) != MSA
        self.accepted, self.is_msa = (
            accepted[:, is_dialect],
            np.asarray(accepted[:, ~is_dialect].any(axis=1)),
        )
        main = job.in_main_corpus
        checked = main | np.isin(job.corpus_of_row, job.corpus_of_row[self.is_msa])
        self.really_msa = np.where(checked, _MSA_IF_CHECKED, _MSA_IF_UNCHECKED)
        # A large group of one corpus and label is drawn more often than a small one, but not in
        # step.
        self.plain = (lengths > 0) / group_sizes(job) ** np.where(main, 0.7, 0.6)
        kinds = (main & ~self.is_msa, ~main & ~self.is_msa, self.is_msa)
        for rows, share in zip(kinds, _BATCH_SHARES, strict=True):
            self.plain[rows] *= share / max(self.plain[rows].sum(), 1e-12)
        self.named = self.plain * np.where(self.is_msa, 0.3, job.is_primary)
        self.filler = self.plain * (self.is_msa & (lengths > 3) & (lengths < 30))

    def log_prior(self, weights: Floats) -> Tensor:
        """Return the log-shares of the dialects among rows that are drawn by these weights."""
        shares = weights @ (self.accepted / self.accepted.sum(axis=1, keepdims=True).clip(1))
        return torch.tensor(shares + 1e-6).float().log()


def train_network(
    network: TableNetwork, job: Job, evidence: HeldOut, text_starts: Ints, schedule: Schedule
) -> None:
    """Train in place. The network learns as if all dialects were equally common."""
    random, rows = np.random.default_rng(job.seed), _Rows(job, np.diff(text_starts))
    tokens = RaggedArray(np.arange(text_starts[-1]), text_starts)
    named = round(_WITH_NAMES * schedule.batch_size)
    plain, padded = schedule.batch_size - named, round(_PADDED * schedule.batch_size)

    def draw(weights: Floats, size: int) -> Ints:
        if not weights.any():
            return np.zeros((schedule.steps, 0), int)
        return random.choice(len(weights), (schedule.steps, size), p=weights / weights.sum())

    batches = np.hstack([draw(rows.plain, plain), draw(rows.named, named)])
    priors = torch.cat(
        [rows.log_prior(rows.plain).expand(plain, -1), rows.log_prior(rows.named).expand(named, -1)]
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.learning_rate, total_steps=schedule.steps, pct_start=0.1
    )
    for batch, fillers in zip(batches, draw(rows.filler, padded), strict=True):
        chosen = tokens.take(np.concatenate([batch, fillers]))
        # The fillers are numbered after the batch, and go to its first texts.
        texts, cropped = chosen.owners % len(batch), random.random(len(batch)) < _CROPPED
        kept = ~cropped[texts] | (random.random(len(texts)) < 0.5)
        kept &= (texts >= plain) | ~evidence.is_name[evidence.word_of_token[chosen.values]]
        own_rows = _rows_of(network, evidence, chosen.values[kept])
        features = sum_features(own_rows, torch.from_numpy(texts[kept]), len(batch))
        outputs = network.without_names(features[:plain]), network.with_names(features[plain:])
        dialects, any_dialect = map(torch.cat, zip(*outputs, strict=True))
        if MSA not in job.labels:
            any_dialect = torch.full_like(any_dialect, 30)
        really_msa = np.maximum(rows.really_msa[batch], _MSA_IF_CROPPED * cropped)
        gold = map(torch.from_numpy, (rows.accepted[batch], rows.is_msa[batch], really_msa))
        optimiser.zero_grad()
        _loss(dialects, any_dialect, priors, *gold).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        rates.step()


def _rows_of(network: TableNetwork, evidence: HeldOut, tokens: Ints) -> Tensor:
    """Return each token's row as served: its word's or its letters', plus its pair's."""
    words, pairs = evidence.word_of_token[tokens], evidence.pair_of_token[tokens]
    known, is_name = evidence.known[words], evidence.is_name[words]
    names = torch.from_numpy(is_name).float()

    def blocks(of: Floats, rows: Ints) -> Tensor:
        return torch.from_numpy(of[rows]).float()

    own, spelt, paired = map(np.flatnonzero, (known, ~known & ~is_name, pairs > 0))
    parts = [
        network.words(blocks(evidence.words, words[own]), names[own]),
        network.letters(blocks(evidence.words, words[spelt])[:, -LETTER_BLOCKS:].flatten(1)),
        network.pairs(blocks(evidence.pairs, pairs[paired]), names[paired]),
    ]
    places = torch.from_numpy(np.concatenate([own, spelt, paired]))
    return torch.zeros(len(tokens), network.width).index_add(0, places, torch.cat(parts))


def _loss(
    dialects: Tensor,
    any_dialect: Tensor,
    priors: Tensor,
    accepted: Tensor,
    is_msa: Tensor,
    really_msa: Tensor,
) -> Tensor:
    """Return the negative log-likelihood of the labels, allowing for the ways in which they err."""

    def of_label(logits: Tensor) -> Tensor:
        return logits.log_softmax(1).masked_fill(~accepted, -1e4).logsumexp(1)

    yes, no = functional.logsigmoid(any_dialect), functional.logsigmoid(-any_dialect)
    by_chance = of_label(priors) + (_WRONG_COUNTRY + really_msa / 5).log()
    whose = torch.logaddexp(of_label(dialects + priors), by_chance.float())
    if_dialect = torch.logaddexp(yes, no + really_msa.log().float()) + whose
    if_msa = torch.logaddexp(no, yes + np.log(_DIALECT_IN_MSA))
    return -torch.where(is_msa, if_msa, if_dialect).mean()
