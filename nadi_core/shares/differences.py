"""Whether two groups of a set really differ in a dialect's share, and by how much."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import hypot
from statistics import NormalDist
from typing import Any

from nadi_core.ensemble.intervals import CONFIDENCE, Share, Z
from nadi_core.labels import region_of
from nadi_core.shares.groups import Groups

# Up to this many groups, every pair of them is compared.
MAX_GROUPS_PAIRED = 5


@dataclass(frozen=True)
class Difference:
    """The share of the region or country `name` in the `second` group, less that in the `first`."""

    first: str
    second: str
    name: str
    difference: float
    low: float
    high: float

    @property
    def differs(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0

    def reversed(self) -> "Difference":
        """Return the same difference, taken from the second group to the first."""
        return Difference(
            self.second, self.first, self.name, -self.difference, -self.high, -self.low
        )

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "differs": self.differs}


def differences(groups: Groups, pair: tuple[str, str] | None = None) -> list[Difference]:
    """Compare groups in each region or country that either has, the clearest difference first.

    Among many comparisons some would look real by chance, so the intervals are widened until all
    of them hold together 95% of the time (Bonferroni's correction). Naming one `pair` of groups
    makes fewer comparisons, and so narrower intervals.
    """
    countries = groups.found(countries=True)
    # A region's only country would repeat the region's comparisons, and widen every interval.
    in_region = Counter(map(region_of, countries))
    names = [*groups.found(), *(code for code in countries if in_region[region_of(code)] > 1)]
    comparisons = []
    for first, second in [pair] if pair else _pairs(groups):
        for name in names:
            before, after = (groups.estimates[group].share_of(name) for group in (first, second))
            if before and after and "found" in (before.status, after.status):
                comparisons.append((first, second, name, before, after))
    z = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / max(len(comparisons), 1))
    found = [
        Difference(first, second, name, *_subtract(after, before, z))
        for first, second, name, before, after in comparisons
    ]
    return sorted(found, key=lambda each: (not each.differs, -round(abs(each.difference), 6)))


def _pairs(groups: Groups) -> list[tuple[str, str]]:
    """Return all pairs of a few groups. Of many periods, each is paired with the one before it,
    and the last with the first. Of many other groups, each is paired with the largest."""
    names = [name for name, estimate in groups.estimates.items() if estimate.judged]
    if len(names) <= MAX_GROUPS_PAIRED:
        return list(combinations(names, 2))
    if groups.times is not None:
        return [(names[0], names[-1]), *pairwise(names)]
    largest = max(names, key=lambda name: groups.estimates[name].rows)
    return [(largest, name) for name in names if name != largest]


def _subtract(share: Share, other: Share, z: float) -> tuple[float, float, float]:
    """Return `share` less `other`, and the ends of an interval of `z` standard errors.

    Whatever a share's own interval has beyond chance, for a rough estimate or for skipped rows, is
    added too: two groups may be written differently, and so the model's bias need not cancel.
    """
    by_chance = z * hypot(share.standard_error, other.standard_error)
    (below, above), (other_below, other_above) = _beyond_chance(share), _beyond_chance(other)
    difference = share.share - other.share
    low = difference - by_chance - hypot(below, other_above)
    high = difference + by_chance + hypot(above, other_below)
    return difference, max(low, -1), min(high, 1)


def _beyond_chance(each: Share) -> tuple[float, float]:
    by_chance = Z * each.standard_error
    return max(each.share - each.low - by_chance, 0), max(each.high - each.share - by_chance, 0)
