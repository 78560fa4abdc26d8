"""Shares with their intervals, and the rule that calls each one found, missing or unclear."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from nadi_core.ensemble.mixture import regions_of
from nadi_core.labels import LabelSpace
from nadi_core.support.arrays import Floats, Mask

CONFIDENCE = 0.95
# How many standard errors an interval at `CONFIDENCE` reaches on each side.
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


@dataclass(frozen=True)
class Share:
    """One dialect's or region's share of a set, from 0 to 1, and its interval."""

    share: float
    low: float
    high: float
    status: Literal["found", "missing", "unclear"]
    # How much the share would vary by chance among other sets of this size from the same source.
    standard_error: float = 0.0


class Intervals(NamedTuple):
    """The fields of `Share` as arrays, with an entry for each label or for each region."""

    share: Floats
    low: Floats
    high: Floats
    standard_error: Floats


def judge_shares(
    labels: LabelSpace, of_labels: Intervals, of_regions: Intervals, no_sign: Mask, trusted: Mask
) -> tuple[dict[str, Share], dict[str, Share]]:
    """Return the shares by label and by region, with statuses and intervals that agree.

    A share is found if its interval is above zero. A region is missing if it is not found and the
    set shows `no_sign` of any of its labels. A country that is not `trusted` may have any part of
    its region's share, so it is unclear unless the whole region is missing.
    """
    regions, membership = regions_of(labels)
    region = membership.argmax(axis=1)
    alone = membership.sum(axis=0)[region] == 1
    trusted = trusted | alone
    low = np.where(trusted, of_labels.low, 0)
    no_sign = no_sign & (low == 0)
    region_low = np.maximum(of_regions.low, (low[:, None] * membership).max(axis=0))
    high = np.minimum(np.where(trusted, of_labels.high, 1), of_regions.high[region])

    all_unseen = ~no_sign @ membership == 0
    region_missing = all_unseen & (region_low == 0)
    missing = region_missing[region] | (no_sign & trusted & ~all_unseen[region])
    return (
        _shares(labels, of_labels._replace(low=low, high=high), missing),
        _shares(regions, of_regions._replace(low=region_low), region_missing),
    )


def _shares(names: LabelSpace, intervals: Intervals, missing: Mask) -> dict[str, Share]:
    rows = zip(names, missing, *(column.tolist() for column in intervals), strict=True)
    return {
        name: Share(share, low, high, "found" if low else "missing" if gone else "unclear", error)
        for name, gone, share, low, high, error in rows
    }
