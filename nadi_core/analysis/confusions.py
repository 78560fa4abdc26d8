"""Which dialects are taken for which: by region, and pair by pair."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nadi_core.analysis.metrics import Confusion
from nadi_core.labels import LabelSpace, region_of


@dataclass(frozen=True)
class ConfusedPair:
    """Two gold labels, and the number of rows of each that were taken for the other."""

    first: str
    second: str
    first_as_second: int
    second_as_first: int
    # The errors in both directions, as a share of the two dialects' rows.
    rate: float

    @property
    def errors(self) -> int:
        return self.first_as_second + self.second_as_first


def by_region(confusion: Confusion) -> Confusion:
    """Merge the labels of each region into one.

    Args:
        confusion: Counts by country, or by city.

    Returns:
        The counts by region. A label that has no region, such as MSA, stays as it is.

    Example:
        >>> by_region(Confusion.of(["KW", "EG"], ["BH", "SY"])).to_dict()
        {'Nile': {'Levant': 1}, 'Gulf': {'Gulf': 1}}
    """
    regions = [region_of(code) for code in confusion.labels]
    space = LabelSpace(tuple(dict.fromkeys(regions)))
    membership = np.eye(len(space), dtype=np.intp)[space.columns(regions)]
    return Confusion(space, membership.T @ confusion.counts @ membership)


def confused_pairs(confusion: Confusion) -> list[ConfusedPair]:
    """List the pairs of gold labels that were ever taken for each other.

    Args:
        confusion: A system's confusion matrix.

    Returns:
        The pairs, with the most errors first.

    Example:
        >>> (pair,) = confused_pairs(Confusion.of(["KW", "KW", "BH"], ["BH", "BH", "KW"]))
        >>> pair.first, pair.second, pair.first_as_second, pair.second_as_first
        ('KW', 'BH', 2, 1)
    """
    rows = {label.code: label.rows for label in confusion.per_label}
    counts = confusion.to_dict()
    pairs = []
    for first, second in combinations(rows, 2):
        there, back = counts[first].get(second, 0), counts[second].get(first, 0)
        if there or back:
            rate = (there + back) / (rows[first] + rows[second])
            pairs.append(ConfusedPair(first, second, there, back, rate))
    return sorted(pairs, key=lambda pair: -pair.errors)
