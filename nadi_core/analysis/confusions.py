"""Which dialects are taken for which: by region, and pair by pair."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nadi_core.analysis.metrics import Confusion
from nadi_core.labels import LabelSpace, region_of


@dataclass(frozen=True)
class ConfusedPair:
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
    """The same counts, with each region's labels as one."""
    regions = [region_of(code) for code in confusion.labels]
    space = LabelSpace(tuple(dict.fromkeys(regions)))
    membership = np.eye(len(space), dtype=np.intp)[space.columns(regions)]
    return Confusion(space, membership.T @ confusion.counts @ membership)


def confused_pairs(confusion: Confusion) -> list[ConfusedPair]:
    """The pairs of gold labels that were ever confused, most errors first."""
    rows = {label.code: label.rows for label in confusion.per_label}
    counts = confusion.to_dict()
    pairs = []
    for first, second in combinations(rows, 2):
        there, back = counts[first].get(second, 0), counts[second].get(first, 0)
        if there or back:
            rate = (there + back) / (rows[first] + rows[second])
            pairs.append(ConfusedPair(first, second, there, back, rate))
    return sorted(pairs, key=lambda pair: -pair.errors)
