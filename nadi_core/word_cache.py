"""Keeping each word's work from one batch to the next, within a fixed memory."""

from collections.abc import Callable
from threading import Lock

import numpy as np

from nadi_core.arrays import Floats
from nadi_core.text import Words

CAPACITY = 1 << 17
# So many more slots than words that two seldom want the same one.
_SLOTS_A_WORD = 8


class WordCache:
    """A row of numbers for each of the last `capacity` new words, known by their hashes alone.

    Threads can share it. A copy for another process starts empty.
    """

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._lock, self._next = Lock(), 0
        self._place_of_slot = np.zeros(_SLOTS_A_WORD * capacity, np.int32)
        self._hashes = np.zeros(capacity, np.uint64)
        self._rows: Floats | None = None

    def __reduce__(self) -> tuple[type["WordCache"], tuple[int]]:
        return WordCache, (len(self._hashes),)

    def rows(self, words: Words, compute: Callable[[Words], Floats]) -> Floats:
        """`compute(words)`: a row for each distinct word, which depends on that word alone."""
        slots = (words.hashes % len(self._place_of_slot)).astype(np.intp)
        with self._lock:
            if self._rows is None:
                width = compute(Words([])).shape[1]
                self._rows = np.zeros((len(self._hashes), width), np.float32)
            places = self._place_of_slot[slots]
            rows, is_new = self._rows.take(places, axis=0), self._hashes[places] != words.hashes
        if is_new.any():
            rows[is_new] = computed = compute(words.each(is_new))
            kept = np.flatnonzero(is_new)[: len(self._hashes)]
            with self._lock:
                places = ((self._next + np.arange(len(kept))) % len(self._hashes)).astype(np.int32)
                self._rows[places], self._hashes[places] = computed[: len(kept)], words.hashes[kept]
                self._place_of_slot[slots[kept]] = places
                self._next += len(kept)
        return rows
