"""Hashing words and their character n-grams to 32-bit keys, for a whole batch at once.

An argument called `points` is an array of UTF-16 code units with a line feed after each word.
Stored weights are indexed by these keys, so the hashing is part of the model format.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.caching import cached_property
from nadi_core.text.compiling import READ_AHEAD, compiled, prefetch

EDGE = ord("\n")
_BASE = np.uint32(0x9E3779B1)


@dataclass(frozen=True, eq=False)
class RaggedArray:
    """Rows of unequal length: row `i` is `values[starts[i]:starts[i + 1]]`."""

    values: Ints
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def of(cls, values: Ints, lengths: Ints | Sequence[int]) -> "RaggedArray":
        """Build the array from its values and the length of each row."""
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.intp)]))

    @classmethod
    def evenly(cls, values: Ints, length: int = 1) -> "RaggedArray":
        """Build an array in which every row has the same length."""
        return cls(values, np.arange(0, len(values) + 1, length))

    @cached_property
    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def owners(self) -> Ints:
        """For each value, the number of the row that it is in."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def firsts(self) -> Mask:
        """For each value, whether this is its first occurrence in its row. Values are < 2**31."""
        first = np.ones(len(self.values), bool)
        cells = self.owners << 32 | self.values
        order = np.argsort(cells, kind="stable")
        ordered = cells[order]
        first[order[1:][ordered[1:] == ordered[:-1]]] = False
        return first

    @cached_property
    def distinct(self) -> "RaggedArray":
        """The same rows without their repeated values."""
        return self.where(self.firsts)

    def where(self, kept: Mask) -> "RaggedArray":
        """Return the same rows with only the values that are `kept`, a mask over `values`."""
        before = np.zeros(len(kept) + 1, np.intp)
        np.cumsum(kept, out=before[1:])
        return RaggedArray(self.values[kept], before[self.starts])

    def take(self, rows: Ints) -> "RaggedArray":
        """Return the rows at these positions."""
        firsts = self.starts[rows]
        lengths = self.starts[rows + 1] - firsts
        shifts = np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
        return RaggedArray.of(self.values[shifts + np.arange(len(shifts))], lengths)

    def expanded(self, parts: "RaggedArray") -> "RaggedArray":
        """Return the same rows, with each value `v` replaced by all of row `v` of `parts`."""
        chosen = parts.take(self.values)
        return RaggedArray(chosen.values, chosen.starts[self.starts])

    def padded(self, rows: Ints, filler: int) -> Ints:
        """Return these rows as a matrix of at least one column, padded with `filler`."""
        lengths = self.lengths[rows, None]
        places = np.arange(lengths.max(initial=1))
        filled = places < lengths
        matrix = np.full(filled.shape, filler, np.int64)
        matrix[filled] = self.values[(self.starts[rows, None] + places)[filled]]
        return matrix


def split(points: Ints) -> RaggedArray:
    """Return a row of code units for each word, including its closing line feed."""
    return RaggedArray(points, np.concatenate([[0], np.flatnonzero(points == EDGE) + 1]))


def word_hashes(words: RaggedArray) -> Ints:
    """Return a 64-bit hash of each word, by summing a hash of each letter and its position."""
    if not len(words):
        return np.zeros(0, np.uint64)
    mixed = np.arange(len(words.values), dtype=np.uint64)
    mixed -= np.repeat(words.starts[:-1].astype(np.uint64), words.lengths)
    mixed <<= 16
    mixed |= words.values
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> 31
    return np.asarray(np.add.reduceat(mixed, words.starts[:-1]))


def word_keys(points: Ints) -> Ints:
    """Return a 32-bit key for each word."""
    return (word_hashes(split(points)) >> 32).astype(np.uint32)


def pair_keys(first: Ints, second: Ints) -> Ints:
    """Return a key for each ordered pair of keys."""
    return _scrambled(_scrambled(first) + second * _BASE)


def gram_keys(points: Ints, orders: Sequence[int]) -> RaggedArray:
    """Return a row for each word, with the keys of its character n-grams of these lengths.

    The start and the end of the word each count as a letter.
    """
    size = len(points)
    edged = np.full(size + max(orders), EDGE, np.uint32)
    edged[1 : size + 1] = points
    keys = np.empty((size, len(orders)), np.uint32)
    inside = np.empty((size, len(orders)), bool)
    rolling, unbroken = np.zeros(size, np.uint32), np.ones(size, bool)
    for order in range(1, max(orders) + 1):
        rolling = rolling * _BASE + edged[order - 1 : order - 1 + size]
        if order > 2:
            unbroken &= edged[order - 2 : order - 2 + size] != EDGE
        if order in orders:
            keys[:, orders.index(order)] = rolling
            inside[:, orders.index(order)] = unbroken
    # A word of n letters has n + 3 - order n-grams. Of its two edges, only the first is a 1-gram.
    letters = split(points).lengths - 1
    counts = sum(np.clip(letters + 3 - order, 0, letters + 1) for order in orders)
    return RaggedArray.of(_scrambled(keys[inside]), np.asarray(counts))


def _scrambled(keys: Ints) -> Ints:
    """Mix the bits of the keys one-to-one, so that they spread evenly over their range."""
    mixed = keys ^ (keys >> 15)
    mixed *= np.uint32(0x2C1B3C6D)
    mixed ^= mixed >> 12
    mixed *= np.uint32(0x297A2D39)
    return np.asarray(mixed)


class KeyIndex:
    """Looks keys up in a sorted array of keys.

    The keys are spread evenly, so a key's top bits nearly give its position, and no binary search
    is needed.
    """

    def __init__(self, keys: Ints) -> None:
        self.keys = keys
        self._padded = np.append(keys, np.uint32(0xFFFFFFFF))
        bits = len(keys).bit_length() + 1
        self._shift = 32 - bits
        buckets = np.bincount(keys >> self._shift, minlength=1 << bits)
        self._firsts = (np.cumsum(buckets) - buckets).astype(np.int32)

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Ints) -> Ints:
        """Return the position of each key, or `len(self)` for a key that is not in the index."""
        return _find(np.array(keys, np.uint32), self._padded, self._firsts, self._shift)

    def find_known(self, keys: RaggedArray) -> RaggedArray:
        """Return the same rows with each key replaced by its position. Unknown keys are dropped."""
        places = self.find(keys.values)
        return RaggedArray(*_drop(len(self), places, np.array(keys.starts, np.intp)))


@compiled
def _find(keys: Ints, padded: Ints, firsts: Ints, shift: int) -> Ints:
    places, absent = np.empty(len(keys), np.int32), len(padded) - 1
    for at, key in enumerate(keys):
        places[at] = firsts[key >> shift]
    for at, key in enumerate(keys):
        prefetch(padded, places[min(at + READ_AHEAD, len(keys) - 1)])
        place = places[at]
        while padded[place] < key:
            place += 1
        places[at] = place if padded[place] == key else absent
    return places


@compiled
def _drop(unwanted: int, values: Ints, starts: Ints) -> tuple[Ints, Ints]:
    kept, kept_starts, count = np.empty_like(values), np.zeros_like(starts), 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            kept[count], count = values[at], count + (values[at] != unwanted)
        kept_starts[row + 1] = count
    return kept[:count], kept_starts
