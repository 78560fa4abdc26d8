"""A random sample of rows that come a batch at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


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
