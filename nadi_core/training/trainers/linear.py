"""Training the linear member: one support vector machine a label, on IDF-weighted features."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.sparse import csr_array, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from nadi_core.ensemble.calibration import fit_scaling
from nadi_core.errors import InputError
from nadi_core.members.features import Source, common_keys, text_units, unit_features
from nadi_core.members.linear import LinearMember, length_factors
from nadi_core.members.weights import Weights
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.batches import Batch
from nadi_core.text.normalising import Words
from nadi_core.training.job import Job

# Brings a tweet's vector to about the length at which `cost` has its usual meaning.
_SCALE = 0.04


@dataclass(frozen=True)
class LinearSettings:
    # Each source of features, and how much it counts.
    sources: dict[Source, PositiveFloat] = field(
        default_factory=lambda: {"grams": 1.0, "words": 2.5, "pairs": 2.0}
    )
    min_count: PositiveInt = 2
    # Only this many of the most useful features are kept, and trained again on their own.
    max_features: PositiveInt | None = None
    cost: PositiveFloat = 0.1
    passes: PositiveInt = 15
    # The weight of a row that is not primary (see `Plan.is_primary`).
    side_weight: PositiveFloat = 0.5


def fit(job: Job, settings: LinearSettings) -> LinearMember:
    words, gold = Words(job.train.texts), job.labels.columns(job.train.require_gold())
    keys, values, blocks = [], [], []
    for source, weight in settings.sources.items():
        index, counts = common_keys(words, source, settings.min_count)
        idf = 1 + np.log1p(len(gold) / counts)
        by_unit = unit_features(words, source, index)
        keys.append(index.keys)
        values.append((_SCALE * weight * idf).astype(np.float32))
        blocks.append(text_units(words, source) @ by_unit.multiply(values[-1]).tocsr())
    features = hstack(blocks, format="csr")
    del blocks
    if not features.shape[1]:
        raise InputError(f"{job.train.name} has too little Arabic text to learn from.")
    factors = length_factors(text_units(words, "words"))
    features.data *= np.repeat(factors, np.diff(features.indptr))

    kept = np.arange(features.shape[1])
    weights, bias = _fit_svms(features, gold, job, settings)
    if settings.max_features and settings.max_features < len(kept):
        effect = (weights**2).sum(axis=1) * features.power(2).sum(axis=0)
        kept = np.sort(np.argsort(-effect)[: settings.max_features])
        weights, bias = _fit_svms(features[:, kept], gold, job, settings)

    weights *= np.concatenate(values)[kept, None]
    source_of = np.repeat(list(settings.sources), list(map(len, keys)))[kept]
    kept_keys = np.concatenate(keys)[kept]

    def member(scale: float) -> LinearMember:
        tables = {
            source: Weights.quantised(kept_keys[rows], scale * weights[rows])
            for source in settings.sources
            for rows in [source_of == source]
        }
        return LinearMember(job.labels, tables, scale * bias)

    # Margins become log-odds, for those who read a member without a model's calibration.
    margins = member(1).logits(Batch(job.dev.texts))
    return member(fit_scaling(margins, job.labels.columns(job.dev.require_gold())).scale)


def _fit_svms(
    features: csr_array, gold: Ints, job: Job, settings: LinearSettings
) -> tuple[Floats, Floats]:
    """Return the weights, of shape (features, labels), and biases. Absent labels score low."""
    machine = LinearSVC(
        C=settings.cost,
        dual=True,
        tol=0.1,
        max_iter=settings.passes,
        random_state=job.seed,
    )
    row_weights = np.where(job.is_primary, 1, settings.side_weight)
    totals = np.bincount(gold, row_weights)
    row_weights *= totals[totals > 0].mean() / totals[gold]
    # Stopping early is meant: later passes do not change the dev score.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        machine.fit(features, gold, row_weights)
    sides = np.array([-1, 1]) if len(machine.classes_) == 2 else 1
    weights = np.zeros((features.shape[1], len(job.labels)), np.float32)
    bias = np.full(len(job.labels), -2, np.float32)
    weights[:, machine.classes_] = machine.coef_.T * sides
    bias[machine.classes_] = machine.intercept_ * sides
    return weights, bias
