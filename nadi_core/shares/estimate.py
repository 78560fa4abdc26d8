"""Which dialects a set holds, from calibrated scores alone, and predictions adapted to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadi_core.arrays import Floats, Mask
from nadi_core.ensemble.likelihood import DevScores, assumed_prior
from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores
from nadi_core.shares.mixture import (
    likeliest_shares,
    nearest_shares,
    share_intervals,
)

MIN_ROWS = 200
# Past this many rows the error comes from the dev set's size, so a random sample does as well.
SAMPLE_ROWS = 100_000

# A share under this part of an equal share is slight.
_SLIGHT = 0.25
# A missing dialect keeps this weight, so that a stray tweet that is unmistakable keeps its label.
_LEAST_WEIGHT = 0.03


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
    def answered(self) -> int:
        """How many rows the shares are of."""
        return self.rows - self.undetermined

    @property
    def judged(self) -> bool:
        return bool(self.shares)

    @property
    def unclear(self) -> tuple[str, ...]:
        """The labels that can be neither found nor called missing."""
        doubtful = (code for code, (low, _) in self.intervals.items() if low == 0)
        return tuple(code for code in doubtful if code not in self.missing)

    @property
    def ranking(self) -> list[str]:
        """The labels, largest share first."""
        return sorted(self.shares, key=lambda code: -self.shares[code])

    def status(self, code: str) -> str:
        return "missing" if code in self.missing else "unclear" if code in self.unclear else "found"

    @property
    def reason(self) -> str | None:
        """Why there are no shares."""
        if self.judged:
            return None
        return (
            f"the set is too small to judge: it takes {MIN_ROWS} rows of Arabic, "
            f"and this has {self.answered}"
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
            "unclear": list(self.unclear),
        }


class Reservoir:
    """Keeps up to `size` of the rows added, the same ones however they are cut into batches."""

    def __init__(self, size: int, empty: NDArray[Any]) -> None:
        self.rows = empty
        self.seen = 0
        self._size = size
        self._random = np.random.default_rng(0)
        self._keys = np.zeros(0)

    def add(self, rows: NDArray[Any]) -> None:
        self.seen += len(rows)
        self.rows = np.concatenate([self.rows, rows])
        self._keys = np.concatenate([self._keys, self._random.random(len(rows))])
        if len(self.rows) > self._size:
            kept = np.sort(np.argpartition(self._keys, self._size)[: self._size])
            self.rows, self._keys = self.rows[kept], self._keys[kept]


def estimate_shares(scores: Scores | Iterable[Scores], dev: DevScores | None) -> ShareEstimate:
    """A set's shares, from a model's `scores`, whole or in batches, and its `dev_scores`."""
    if dev is None:
        raise ModelError(
            "Estimating dialect shares needs a calibrated model; "
            "calibrate this one with `nadi ensemble MODEL --dev FILE --out DIR`."
        )
    dev_scores, dev_gold = dev
    labels = dev_scores.labels
    sample, rows = Reservoir(SAMPLE_ROWS, np.zeros((0, len(labels)), np.float32)), 0
    for batch in [scores] if isinstance(scores, Scores) else scores:
        sample.add(batch.restrict(labels).probabilities[batch.answered])
        rows += len(batch)
    if sample.seen < MIN_ROWS:
        return ShareEstimate(labels, rows, rows - sample.seen, {}, {}, (), np.ones(len(labels)))

    prior = assumed_prior(dev)
    ratios = sample.rows / prior
    shares = likeliest_shares(ratios)
    dev_ratios = dev_scores.probabilities / prior
    low, high = share_intervals(ratios, shares, dev_ratios, labels.columns(dev_gold))
    missing = _missing(shares, low, high)
    # Weighting by the estimates themselves would pass their noise on to every prediction.
    cautious = nearest_shares(prior, low, np.where(missing, shares, high))
    return ShareEstimate(
        labels=labels,
        rows=rows,
        undetermined=rows - sample.seen,
        shares=dict(zip(labels, shares.tolist(), strict=True)),
        intervals={code: (float(low[k]), float(high[k])) for k, code in enumerate(labels)},
        missing=tuple(code for code, absent in zip(labels, missing, strict=True) if absent),
        weights=np.maximum(cautious / prior, _LEAST_WEIGHT).astype(np.float32),
    )


def _missing(shares: Floats, low: Floats, high: Floats) -> Mask:
    """The labels whose share is slight, may be zero, and is surely less than an equal share."""
    equal_share = 1 / len(shares)
    return np.asarray((shares < _SLIGHT * equal_share) & (low == 0) & (high < equal_share))
