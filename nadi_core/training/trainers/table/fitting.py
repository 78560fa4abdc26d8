"""Fitting a word table: gather the evidence, train the network, and work out every row."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt

from nadi_core.labels import MSA
from nadi_core.members.table.member import TableMember
from nadi_core.members.table.rows import STEP, KeyedRows
from nadi_core.support.arrays import Floats, Mask
from nadi_core.training.job import Job
from nadi_core.training.trainers.table.evidence import Evidence
from nadi_core.training.trainers.table.learning import Schedule, train_network
from nadi_core.training.trainers.table.network import RowNetwork, TableNetwork
from nadi_core.training.trainers.table.ridge import Ridge

_MIN_STEPS = 100


@dataclass(frozen=True)
class TableSettings:
    # The width of the network that turns a word's evidence into its row. It is not kept.
    hidden: PositiveInt = 96
    epochs: PositiveFloat = 5
    # Training stops here even if the epochs are not done. Longer runs gained little on dev.
    max_steps: PositiveInt = 7_000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 0.005
    # The most rows that are kept for pairs of words, and for the n-grams of unknown words.
    max_pairs: PositiveInt = 2_000_000
    max_grams: PositiveInt = 130_000


def fit(job: Job, settings: TableSettings) -> TableMember:
    evidence = Evidence.gather(job, settings.max_grams)
    torch.manual_seed(job.seed)
    network = TableNetwork(job.labels, settings.hidden)
    steps = max(round(settings.epochs * len(job.original) / settings.batch_size), _MIN_STEPS)
    schedule = Schedule(min(steps, settings.max_steps), settings.batch_size, settings.learning_rate)
    train_network(network, job, evidence.held_out(), evidence.vocabulary.words.starts, schedule)
    return tabulate(network, evidence, settings.max_pairs)


@torch.no_grad()
def tabulate(network: TableNetwork, evidence: Evidence, max_pairs: int) -> TableMember:
    """Work out the row of every known word and pair, from the evidence of all the training rows."""
    network.eval()
    job, vocabulary, ridge = evidence.job, evidence.vocabulary, Ridge.mean(evidence.ridges)
    nothing = np.zeros(len(job.original), bool)
    words = np.flatnonzero(evidence.known("spelling", nothing))
    word_rows = _run(
        network.words, evidence.of_words(words, nothing, ridge), vocabulary.is_name[words]
    )

    pairs = np.flatnonzero(evidence.known("pair", nothing))
    ends_in_name = np.zeros(len(vocabulary.pair_keys), bool)
    ends_in_name[vocabulary.pairs.values] = vocabulary.is_name[vocabulary.words.values]
    pair_rows = _run(network.pairs, evidence.of_pairs(pairs, nothing, ridge), ends_in_name[pairs])
    # The pairs that are kept are those that do most, over all their uses.
    effects = vocabulary.pair_bags.sum(axis=0)[pairs] * (pair_rows**2).sum(axis=1)
    kept = np.argsort(-effects, kind="stable")[:max_pairs]

    letters = torch.from_numpy(evidence.of_letters(ridge)).flatten(1)
    gram_rows = (letters @ network.letters.weight.T).numpy()
    # A word adds up many n-grams, so their rows need finer steps than its own.
    steps = np.maximum(np.abs(gram_rows).max(axis=0) / 127, STEP / 4)
    plain, named = (
        head.exported(knows_msa=MSA in job.labels)
        for head in (network.without_names, network.with_names)
    )
    return TableMember(
        job.labels,
        KeyedRows.quantised(vocabulary.word_keys[words], word_rows),
        KeyedRows.quantised(vocabulary.pair_keys[pairs[kept]], pair_rows[kept]),
        KeyedRows.quantised(vocabulary.letter_keys, gram_rows / steps, 1),
        np.array([network.letters.bias.numpy() / STEP, steps / STEP], np.float32),
        {"without-names": plain, "with-names": named},
    )


def _run(network: RowNetwork, evidence: Floats, is_name: Mask) -> Floats:
    parts = (torch.from_numpy(each).split(50_000) for each in (evidence, is_name))
    return torch.cat([network(a.float(), b.float()) for a, b in zip(*parts, strict=True)]).numpy()
