"""Each region's and each label's share of a set, from calibrated scores alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadi_core.ensemble.likelihood import DevScores
from nadi_core.ensemble.mixture import Mixture, likeliest_shares, nearest_shares
from nadi_core.errors import ModelError
from nadi_core.labels import MSA, LabelSpace, region_of
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats

CONFIDENCE = 0.95
MIN_ROWS = 200
# Past this many rows the error comes from the dev set's size, so a random sample does as well.
SAMPLE_ROWS = 100_000

# A share near zero has a spread near zero, yet a few of its rows can hide in any set.
_HIDDEN_ROWS = 5
# A share under this part of an equal share is slight.
_SLIGHT = 1 / 3
# A missing dialect keeps this weight, so that a stray tweet that is unmistakable keeps its label.
_LEAST_WEIGHT = 0.03

# The allowances for a shift of domain were measured on sources left out of training
# (benchmarks/unfamiliar_shares.py). Errors hardly grow once the shift is plain.
_PLAIN_SHIFT = 0.04
# For each row counted as dialect, this much of another reads as MSA: as a rule, and at most.
_FORMAL = np.array([[0.12], [0.8]])
# An interval widens by `_LEAST_MARGIN`, and by `_MARGIN` times share * (1 - share).
_LEAST_MARGIN, _MARGIN = 0.04, 0.3
# This much of the bland text may all be of one label that shows a `_TRACE`, or none of it may.
_BLAND, _TRACE = 0.75, 0.002
# This much of a region's share may lie with another of its countries.
_CONFUSION = 0.4
# A dialect that seems to be missing may only be disguised. It may have this much of its mean
# probability as its share, and keeps this weight.
_DISGUISED = 0.5


@dataclass(frozen=True)
class Share:
    """A share, its interval at `CONFIDENCE`, and whether it is found, missing or unclear."""

    share: float
    low: float
    high: float
    status: str


@dataclass(frozen=True, eq=False)
class ShareEstimate:
    """The shares of a set's answered rows. The mappings are empty if it is too small."""

    labels: LabelSpace
    rows: int
    undetermined: int
    by_label: dict[str, Share] = field(default_factory=dict)
    # MSA, or any other label without a region, is a region by itself.
    by_region: dict[str, Share] = field(default_factory=dict)
    # How unlike the dev set the texts are: 0 for text like it, and 0.1 to 0.5 for most other text.
    shift: float = 0.0
    # What to multiply each label's probability by.
    weights: Floats | None = None
    fewest_rows: int = MIN_ROWS

    @property
    def answered(self) -> int:
        """How many rows the shares are of."""
        return self.rows - self.undetermined

    @property
    def judged(self) -> bool:
        return bool(self.by_label)

    @property
    def reason(self) -> str | None:
        """Why there are no shares."""
        if self.judged:
            return None
        return (
            f"the set is too small to judge: it takes {self.fewest_rows} rows of Arabic, "
            f"and this has {self.answered}"
        )

    @property
    def shares(self) -> dict[str, float]:
        return {code: each.share for code, each in self.by_label.items()}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {code: (each.low, each.high) for code, each in self.by_label.items()}

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(code for code, each in self.by_label.items() if each.status == "missing")

    @property
    def unclear(self) -> tuple[str, ...]:
        """The labels that can be neither found nor called missing."""
        return tuple(code for code, each in self.by_label.items() if each.status == "unclear")

    @property
    def unresolved(self) -> tuple[str, ...]:
        """The regions that are found though none of their countries is."""
        told = {region_of(code) for code, each in self.by_label.items() if each.status == "found"}
        found = (region for region, each in self.by_region.items() if each.status == "found")
        return tuple(region for region in found if region not in told)

    @property
    def unfamiliar(self) -> bool:
        """Whether the shift is enough to have widened the intervals noticeably."""
        return self.shift > _PLAIN_SHIFT / 2

    def outline(self) -> Iterator[tuple[str, Share, bool]]:
        """Rows to show, largest first: a name, its share, and whether it lies in the region above.

        A region of one label is shown as that label. Another is followed by its countries, if it
        is found and they can be told apart.
        """
        by_size = sorted(self.by_label.items(), key=lambda item: -item[1].share)
        for region, whole in sorted(self.by_region.items(), key=lambda item: -item[1].share):
            parts = [(code, each) for code, each in by_size if region_of(code) == region]
            yield *(parts[0] if len(parts) == 1 else (region, whole)), False
            if len(parts) > 1 and whole.status == "found" and region not in self.unresolved:
                yield from ((code, each, True) for code, each in parts)

    def adapt(self, scores: Scores) -> Scores:
        """`scores` re-weighted to these shares; unchanged if the set was too small to judge."""
        return scores if self.weights is None else scores.reweight(self.weights)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "undetermined": self.undetermined,
            "judged": self.judged,
            "reason": self.reason,
            "shift": self.shift,
            "regions": {region: each.share for region, each in self.by_region.items()},
            "region_intervals": {r: [each.low, each.high] for r, each in self.by_region.items()},
            "unresolved": list(self.unresolved),
            "shares": self.shares,
            "intervals": {code: list(bounds) for code, bounds in self.intervals.items()},
            "missing": list(self.missing),
            "unclear": list(self.unclear),
        }


class ShareEstimator:
    """Estimates shares from the scores of a model whose `dev_scores` these are."""

    def __init__(self, dev: DevScores | None, allowance: float = 1.0) -> None:
        """`allowance` scales the margins for a shift, so that they can be measured."""
        if dev is None:
            raise ModelError(
                "Estimating dialect shares needs a calibrated model; "
                "calibrate this one with `nadi ensemble MODEL --dev FILE --out DIR`."
            )
        self.labels, self._mixture, self._allowance = dev[0].labels, Mixture(dev), allowance

    def __call__(
        self,
        sample: Floats,
        rows: int,
        undetermined: int,
        *,
        shift: float | None = None,
        fewest_rows: int = MIN_ROWS,
    ) -> ShareEstimate:
        """From the probabilities of a random `sample` of the answered rows, rows by labels.

        A part of a set is given the whole's `shift`, which it has too few rows to measure.
        """
        if rows - undetermined < fewest_rows:
            return ShareEstimate(self.labels, rows, undetermined, fewest_rows=fewest_rows)
        mixture = self._mixture
        membership, region = mixture.membership, mixture.region
        ratios = mixture.ratios(sample)
        fit = likeliest_shares(ratios)
        (likeliest,), (bland,) = mixture.split(fit[None])
        draws, bland_draws = mixture.split(mixture.draws(ratios, fit))
        if shift is None:
            surely_bland = float(np.quantile(bland_draws, (1 - CONFIDENCE) / 2))
            shift = max(mixture.gap(ratios, likeliest), surely_bland)
        # A distance is a root, and rises steeply from a gap that is barely beyond chance.
        doubt, row = min(shift / _PLAIN_SHIFT, 1) ** 2, 1 / len(sample)

        # Rows of the labels' shares: the best estimate, and others that an interval must hold.
        plain = likeliest @ membership
        shifted = plain + doubt * (self._less_formal(mixture.counted(ratios, fit)) - plain)
        readings = likeliest * (np.vstack([shifted, plain]) / plain)[:, region]

        def estimate(groups: Floats) -> tuple[Floats, Floats, Floats]:
            """The shares of `groups` (labels by groups), and the ends of their intervals."""
            best, others = readings[0] @ groups, readings @ groups
            by_chance = np.quantile(np.abs((draws - likeliest) @ groups), CONFIDENCE, axis=0)
            by_shift = doubt * (_LEAST_MARGIN + _MARGIN * best * (1 - best))
            by_bland = _BLAND * bland * np.array([best, (1 - best) * best / (best + _TRACE)])
            below, above = np.hypot(by_chance, self._allowance * (by_shift + by_bland))
            low = np.minimum(best - below, others.min(axis=0))
            hidden = others.max(axis=0) + by_chance + _HIDDEN_ROWS * row
            disguised = doubt * (_LEAST_MARGIN + _DISGUISED * sample.mean(axis=0) @ groups)
            high = np.max([best + above, hidden, disguised], axis=0)
            return best, np.where(low < row, 0, low), np.minimum(high, 1)

        regions, least, most = estimate(membership)
        shares, low, high = estimate(np.eye(len(region)))
        # A country's share may pass to its neighbours, but stays within its region's interval.
        movable = doubt * _CONFUSION * (membership.sum(axis=0) > 1)[region]
        low = np.clip(shares - movable * regions[region], 0, np.minimum(low, least[region]))
        high = np.minimum(np.maximum(shares + movable * most[region], high), most[region])

        by_label = self._shares(self.labels, shares, low, high)
        by_region = self._shares(mixture.regions, regions, least, most)
        weights = self._weights(by_label, by_region, max(_LEAST_WEIGHT, doubt * _DISGUISED))
        return ShareEstimate(self.labels, rows, undetermined, by_label, by_region, shift, weights)

    def _less_formal(self, regions: Floats) -> Floats:
        """A row for each of `_FORMAL`: the shares once dialects have their rows back from MSA."""
        standard = np.array(self._mixture.regions.codes) == MSA
        written, spoken = regions @ standard, regions @ ~standard
        # They take all that they ask if MSA has rows to spare, and never all that it has.
        taken = _FORMAL / np.hypot(written, _FORMAL * spoken)
        return np.asarray(regions * (1 + taken * np.where(standard, -spoken, written)))

    def _shares(
        self, names: LabelSpace, shares: Floats, low: Floats, high: Floats
    ) -> dict[str, Share]:
        equal = 1 / len(self.labels)
        missing = (shares < _SLIGHT * equal) & (high < equal)
        status = np.where(low > 0, "found", np.where(missing, "missing", "unclear"))
        fields = zip(*(column.tolist() for column in (shares, low, high, status)), strict=True)
        return {name: Share(*each) for name, each in zip(names, fields, strict=True)}

    def _weights(
        self, by_label: dict[str, Share], by_region: dict[str, Share], least: float
    ) -> Floats:
        """Each share moves only as far as its interval demands: the estimate itself is noisy."""

        def cautious(shares: dict[str, Share], prior: Floats) -> Floats:
            ends = [(s.low, s.share if s.status == "missing" else s.high) for s in shares.values()]
            return nearest_shares(prior, *np.array(ends).T)

        prior, membership = self._mixture.prior, self._mixture.membership
        labels, regions = cautious(by_label, prior), cautious(by_region, prior @ membership)
        shares = labels * (regions / np.maximum(labels @ membership, 1e-12))[self._mixture.region]
        return np.maximum(shares / prior, least).astype(np.float32)


def estimate_shares(scores: Scores | Iterable[Scores], dev: DevScores | None) -> ShareEstimate:
    """A set's shares, from a model's `scores`, whole or in batches, and its `dev_scores`."""
    estimator = ShareEstimator(dev)
    sample, rows = Reservoir(SAMPLE_ROWS, np.zeros((0, len(estimator.labels)), np.float32)), 0
    for batch in [scores] if isinstance(scores, Scores) else scores:
        sample.add(batch.restrict(estimator.labels).probabilities[batch.answered])
        rows += len(batch)
    return estimator(sample.rows, rows, rows - sample.seen)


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
