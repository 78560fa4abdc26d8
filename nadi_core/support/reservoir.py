"""A random sample of rows that arrive a batch at a time, kept in flat memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadi_core.support.arrays import Mask


class Reservoir:
    """Keeps a random `size` of the eligible rows, in a random order.

    Each row gets a random number from its position alone, and those with the lowest numbers are
    kept. So the sample does not depend on how the rows are cut into batches, and a larger sample
    starts with a smaller one. Sheets that users have labelled rely on these numbers: never change
    how they are made.
    """

    def __init__(self, size: int) -> None:
        # How many eligible rows have been added.
        self.seen = 0
        self._size = size
        # Unlike a `Generator`, a `RandomState` gives the same numbers in every release of NumPy.
        self._random = np.random.RandomState(0)
        # Each batch's kept rows, as their random numbers and then their columns.
        self._batches: list[list[NDArray[Any]]] = []
        self._cutoff = 1.0

    def add(self, eligible: Mask, *columns: NDArray[Any]) -> None:
        """Offer a batch of rows, given as columns of the same length as `eligible`."""
        numbers = self._random.random_sample(len(eligible))
        self.seen += int(eligible.sum())
        kept = eligible & (numbers < self._cutoff)
        self._batches.append([column[kept] for column in (numbers, *columns)])
        if len(self._batches) > 1_000 or sum(len(b[0]) for b in self._batches) > 2 * self._size:
            self._trim()

    def columns(self) -> list[NDArray[Any]]:
        """Return the kept rows' columns. At least one batch must have been added."""
        self._trim()
        return self._batches[0][1:]

    def _trim(self) -> None:
        columns = [np.concatenate(parts) for parts in zip(*self._batches, strict=True)]
        lowest = np.argsort(columns[0])[: self._size]
        self._batches = [[column[lowest] for column in columns]]
        if len(lowest) == self._size:
            self._cutoff = columns[0][lowest[-1]]
