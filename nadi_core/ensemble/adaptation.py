"""Estimating a set's dialect shares with no labels, and adapting its predictions to them.

The estimate is plain EM. On text like the model's dev set, its error is chance alone. On any other
text the model also has a bias that cannot be seen without labels, so the estimate is called rough
and its intervals get `MARGIN`. `nadi_core.shares` removes that bias with a labelled sample.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nadi_core.ensemble.intervals import Intervals, Share, Z, judge_shares
from nadi_core.ensemble.likelihood import DevScores
from nadi_core.ensemble.mixture import Mixture
from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace, region_of
from nadi_core.scores import Scores, normalise_rows
from nadi_core.support.arrays import Floats, Mask
from nadi_core.support.reservoir import Reservoir

MIN_ROWS = 200
# Past this many rows the error comes from the dev set's size, so a random sample does as well.
SAMPLE_ROWS = 100_000

# The next three were measured by benchmarks/unfamiliar_shares.py.
# How far a rough share may be from the truth.
MARGIN = 0.13
# A set that is farther than this from the dev set (see `ShareEstimate.shift`) gets rough shares.
MAX_FAMILIAR_SHIFT = 0.15
# A rough estimate names a region's countries if the model tells them apart this often on dev.
TRUSTED_ACCURACY = 0.7

# A label is missing if its share is under this part of an equal share. A rough estimate can put a
# dialect that is there far too low, so it calls one missing only when it finds almost none.
_MISSING_BELOW, _ROUGH_MISSING_BELOW = 1 / 3, 1 / 10
# The bounds on a label's weight when predictions are adapted. The first lets an unmistakable stray
# text keep its answer. The second keeps a label that the model already over-counts on a source from
# taking still more of the rows.
_MIN_WEIGHT, _MAX_WEIGHT = 0.05, 2.0


@dataclass(frozen=True, eq=False)
class ShareEstimate:
    """The shares of a set's answered rows. The mappings are empty if the set is too small."""

    labels: LabelSpace
    rows: int
    undetermined: int
    by_label: dict[str, Share] = field(default_factory=dict)
    # MSA, or any other label without a region, is a region by itself.
    by_region: dict[str, Share] = field(default_factory=dict)
    # How unlike the model's dev set the texts are (see `Mixture.distance_from_dev`).
    shift: float = 0.0
    # Whether the intervals include `MARGIN`, for a bias that no labels have measured.
    rough: bool = False
    # How many labelled rows have corrected the shares.
    checked: int = 0
    # What `adapt` multiplies each label's probability by.
    weights: Floats | None = None
    # The mean of the adapted probabilities, and how many rows it was taken over.
    mean_probabilities: Floats | None = None
    sampled: int = 0
    fewest_rows: int = MIN_ROWS

    @property
    def answered(self) -> int:
        """How many rows the shares are of."""
        return self.rows - self.undetermined

    @property
    def judged(self) -> bool:
        """Whether the set was large enough to have shares."""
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
        """The labels of which the set shows no sign."""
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

    def countries_of(self, region: str) -> dict[str, Share]:
        """Return a region's countries, largest first, if their shares can be trusted."""
        inside = {code: each for code, each in self.by_label.items() if region_of(code) == region}
        if len(inside) < 2 or all(each.status != "found" for each in inside.values()):
            return {}
        return dict(sorted(inside.items(), key=lambda item: -item[1].share))

    def share_of(self, name: str) -> Share | None:
        """Return a region's or a country's share, or None if it cannot be trusted."""
        if name in self.by_region:
            return self.by_region[name]
        country, region = self.by_label.get(name), region_of(name)
        told_apart = country and (country.status != "unclear" or self.countries_of(region))
        # Iraq and Yemen are regions by themselves.
        alone = sum(region_of(code) == region for code in self.by_label) == 1
        return country if told_apart or alone else None

    def outline(self) -> Iterator[tuple[str, Share, bool]]:
        """Yield a table's rows, largest first: a name, its share, and whether it is a country.

        Each region is followed by those of `countries_of` it that are not missing.
        """
        for region, whole in sorted(self.by_region.items(), key=lambda item: -item[1].share):
            yield region, whole, False
            for code, each in self.countries_of(region).items():
                if each.status != "missing":
                    yield code, each, True

    def adapt(self, scores: Scores) -> Scores:
        """Return `scores` re-weighted to this set; unchanged if it was too small to judge."""
        return scores if self.weights is None else scores.reweight(self.weights)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "undetermined": self.undetermined,
            "judged": self.judged,
            "reason": self.reason,
            "checked": self.checked,
            "rough": self.rough,
            "shift": self.shift,
            "regions": {region: each.share for region, each in self.by_region.items()},
            "region_intervals": {r: [each.low, each.high] for r, each in self.by_region.items()},
            "unresolved": list(self.unresolved),
            "shares": self.shares,
            "intervals": {code: list(bounds) for code, bounds in self.intervals.items()},
            "missing": list(self.missing),
            "unclear": list(self.unclear),
        }


def estimate_shares(scores: Scores | Iterable[Scores], dev: DevScores | None) -> ShareEstimate:
    """Estimate each dialect's share of a set from a model's scores, with no labels.

    Args:
        scores: The model's scores for the set, whole or a batch at a time. Memory does not grow
            with the number of batches.
        dev: The same model's `dev_scores`.

    Returns:
        The shares and their intervals, by label and by region. Its `adapt` re-weights scores to
        them. A set with fewer than 200 rows that are not `und` gets none, and is not `judged`.

    Raises:
        ModelError: If the model has no dev set, so that `dev` is None.

    Example:
        >>> import nadi_core
        >>> model = nadi_core.load()
        >>> scores = model.scores(["إنت عامل إيه النهارده"] * 300)
        >>> estimate = estimate_shares(scores, model.dev_scores)
        >>> estimate.by_region["Nile"].status, "MA" in estimate.missing
        ('found', True)
    """
    estimator = ShareEstimator(dev)
    sample, rows = Reservoir(SAMPLE_ROWS), 0
    for batch in [scores] if isinstance(scores, Scores) else scores:
        sample.add(batch.answered, batch.restrict(estimator.labels).probabilities)
        rows += len(batch)
    (probabilities,) = sample.columns() if rows else (np.zeros((0, len(estimator.labels))),)
    return estimator(probabilities, rows, rows - sample.seen)


class ShareEstimator:
    """Estimates shares from the scores of the model whose `dev_scores` it was given."""

    def __init__(self, dev: DevScores | None) -> None:
        if dev is None:
            raise ModelError(
                "Estimating dialect shares needs a calibrated model; "
                "calibrate this one with `nadi ensemble MODEL --dev FILE --out DIR`."
            )
        self.labels, self._mixture = dev[0].labels, Mixture(dev)
        trusted = self._mixture.accuracy_within_regions() >= TRUSTED_ACCURACY
        self._told_apart: Mask = self._mixture.membership @ trusted > 0

    def __call__(
        self,
        sample: Floats,
        rows: int,
        undetermined: int,
        *,
        least_shift: float = 0.0,
        fewest_rows: int = MIN_ROWS,
    ) -> ShareEstimate:
        """Estimate from the probabilities (rows by labels) of a random sample of the answered rows.

        A part of a set may have too few rows to show its shift, so it is given the whole set's as
        `least_shift`.
        """
        answered = rows - undetermined
        if answered < fewest_rows:
            mean = sample.mean(axis=0) if len(sample) else None
            return ShareEstimate(
                self.labels,
                rows,
                undetermined,
                mean_probabilities=mean,
                sampled=len(sample),
                fewest_rows=fewest_rows,
            )
        mixture = self._mixture
        shares = mixture.likeliest_shares(sample)
        shift = max(mixture.distance_from_dev(sample, shares), least_shift)
        rough = shift > MAX_FAMILIAR_SHIFT
        covariance = mixture.covariance(shares, len(sample))
        labels, regions = (
            _intervals(shares, covariance, grouping, MARGIN if rough else 0)
            for grouping in (np.eye(len(shares)), mixture.membership)
        )
        missing_below = (_ROUGH_MISSING_BELOW if rough else _MISSING_BELOW) / len(shares)
        trusted = self._told_apart | (not rough)
        weights = self._weights(labels, trusted)
        no_sign = shares < missing_below
        by_label, by_region = judge_shares(self.labels, labels, regions, no_sign, trusted)
        return ShareEstimate(
            self.labels,
            rows,
            undetermined,
            by_label,
            by_region,
            shift,
            rough,
            weights=weights,
            mean_probabilities=normalise_rows(sample * weights).mean(axis=0, dtype=np.float64),
            sampled=len(sample),
        )

    def _weights(self, labels: Intervals, trusted: Mask) -> Floats:
        """Return the weights for `adapt`, which change only where the set is clearly unusual.

        A label is raised as far as the low end of its interval exceeds the model's prior, and is
        lowered as far as its share is under half of that prior. A country that is not `trusted` is
        lowered only with its whole region, since its neighbours may have taken its rows.
        """
        prior, membership = self._mixture.prior, self._mixture.membership
        of_region = membership @ ((labels.share @ membership) / (prior @ membership))
        ratio = np.where(trusted, labels.share / prior, of_region)
        raised = (labels.low / prior).clip(1, _MAX_WEIGHT)
        lowered = (2 * ratio).clip(_MIN_WEIGHT, 1)
        return np.asarray(raised * lowered, np.float32)


def _intervals(shares: Floats, covariance: Floats, grouping: Floats, margin: float) -> Intervals:
    """Return the intervals of the groups of labels in `grouping` (labels by groups)."""
    share = np.minimum(shares @ grouping, 1)
    error = np.sqrt(np.maximum(np.diag(grouping.T @ covariance @ grouping), 0))
    reach = np.maximum(Z * error, margin)
    return Intervals(share, np.maximum(share - reach, 0), np.minimum(share + reach, 1), error)
