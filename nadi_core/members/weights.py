"""Weights that are stored as bytes under hashed keys, and adding them up over a word or a text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.compiling import compiled
from nadi_core.text.hashing import KeyIndex, RaggedArray

# Past this many words, a text is scored by its average word, so that length alone never makes the
# answer surer.
LONG_TEXT = 60


@dataclass(frozen=True, eq=False)
class Weights:
    """A weight for each key and label, stored as `levels` (int8) times each key's own `steps`."""

    index: KeyIndex
    levels: Ints
    steps: Floats

    @classmethod
    def quantised(cls, keys: Ints, weights: Floats) -> "Weights":
        steps = np.maximum(np.abs(weights).max(axis=1, keepdims=True) / 127, 1e-4).astype("f2")
        levels = np.rint(weights / steps).clip(-127, 127).astype(np.int8, order="C")
        return cls(KeyIndex(keys), levels, steps)

    def sums(self, keys: RaggedArray) -> Floats:
        """Return the summed weights of each row of keys. An unknown key adds nothing."""
        return summed_rows(self.index.find_known(keys), self.levels, self._float_steps)

    @cached_property
    def _float_steps(self) -> Floats:
        return self.steps.ravel().astype(np.float32)


def length_damping(distinct_words: Ints) -> Floats:
    """Return a column with the factor that scales each text's sum of weights for its length."""
    size = distinct_words[:, None] + np.float32(1)
    return np.asarray(1 / np.maximum(np.sqrt(size), size / LONG_TEXT**0.5), np.float32)


def summed_rows(rows: RaggedArray, matrix: Ints | Floats, steps: Floats | None = None) -> Floats:
    """Return, for each row of `rows`, the sum of the rows of `matrix` that it lists.

    If `steps` is given, each row of `matrix` is first multiplied by its step.
    """
    factors = np.zeros(0, np.float32) if steps is None else steps
    return _summed_rows(rows.values.astype(np.int64), rows.starts.astype(np.int64), matrix, factors)


@compiled
def _summed_rows(values: Ints, starts: Ints, matrix: Ints | Floats, factors: Floats) -> Floats:
    sums = np.zeros((len(starts) - 1, matrix.shape[1]), np.float32)
    for row in range(len(sums)):
        for value in values[starts[row] : starts[row + 1]]:
            factor = factors[value] if len(factors) else np.float32(1)
            for column in range(matrix.shape[1]):
                sums[row, column] += factor * np.float32(matrix[value, column])
    return sums
