"""Which dialects a set holds, from calibrated scores alone, and predictions adapted to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nadi_core.arrays import Floats
from nadi_core.ensemble.mixture import likeliest_shares, margins
from nadi_core.ensemble.prior import DevScores, assumed_prior
from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores

MIN_ROWS = 200
# Past this many rows the error comes from the dev set's size, so a random sample does as well.
SAMPLE_ROWS = 100_000

_PRIOR_ROWS = 200


@dataclass(frozen=True, eq=False)
class ShareEstimate:
    """Each label's share of a set's answered rows. The mappings are empty if it is too small."""

    labels: LabelSpace
    rows: int
    undetermined: int
    shares: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    missing: tuple[str, ...]
    # What to multiply each label's probability by.
    weights: Floats

    @property
    def judged(self) -> bool:
        return bool(self.shares)

    @property
    def reason(self) -> str | None:
        """Why there are no shares."""
        if self.judged:
            return None
        return (
            f"the set is too small to judge: it takes {MIN_ROWS} rows of Arabic, "
            f"and this has {self.rows - self.undetermined}"
        )

    def adapt(self, scores: Scores) -> Scores:
        """`scores` re-weighted to these shares; unchanged if the set was too small to judge."""
        return scores.reweight(self.weights) if self.judged else scores

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "undetermined": self.undetermined,
            "judged": self.judged,
            "reason": self.reason,
            "shares": self.shares,
            "intervals": {code: list(bounds) for code, bounds in self.intervals.items()},
            "missing": list(self.missing),
        }


def estimate_shares(scores: Scores | Iterable[Scores], dev: DevScores | None) -> ShareEstimate:
    """Estimate a set's shares from a model's `scores`, whole or in batches, and its `dev_scores`."""
    if dev is None:
        raise ModelError(
            "Estimating dialect shares needs a calibrated model; "
            "calibrate this one with `nadi ensemble MODEL --dev FILE --out DIR`."
        )
    dev_scores, dev_gold = dev
    labels = dev_scores.labels
    sample, rows, answered = _sample([scores] if isinstance(scores, Scores) else scores, labels)
    if answered < MIN_ROWS:
        return ShareEstimate(labels, rows, rows - answered, {}, {}, (), np.ones(len(labels)))

    prior = assumed_prior(dev)
    ratios = sample / prior
    shares = likeliest_shares(ratios)
    margin = margins(ratios, shares, dev_scores.probabilities / prior, labels.columns(dev_gold))
    low, high = np.maximum(shares - margin, 0), np.minimum(shares + margin, 1)
    missing = (low == 0) & (high < 1 / len(labels))
    weights = (len(sample) * shares / prior + _PRIOR_ROWS) / (len(sample) + _PRIOR_ROWS)
    return ShareEstimate(
        labels=labels,
        rows=rows,
        undetermined=rows - answered,
        shares=dict(zip(labels, shares.tolist(), strict=True)),
        intervals={code: (float(low[k]), float(high[k])) for k, code in enumerate(labels)},
        missing=tuple(code for code, absent in zip(labels, missing, strict=True) if absent),
        weights=weights.astype(np.float32),
    )


def _sample(batches: Iterable[Scores], labels: LabelSpace) -> tuple[Floats, int, int]:
    """Up to `SAMPLE_ROWS` answered rows at random, and the counts of all and of answered rows."""
    random = np.random.default_rng(0)
    sample, keys = np.zeros((0, len(labels)), np.float32), np.zeros(0)
    rows = answered = 0
    for batch in batches:
        new = batch.restrict(labels).probabilities[batch.answered]
        rows, answered = rows + len(batch), answered + len(new)
        sample = np.concatenate([sample, new])
        keys = np.concatenate([keys, random.random(len(new))])
        if len(keys) > SAMPLE_ROWS:
            kept = np.sort(np.argpartition(keys, SAMPLE_ROWS)[:SAMPLE_ROWS])
            sample, keys = sample[kept], keys[kept]
    return sample, rows, answered
