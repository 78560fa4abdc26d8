"""32-bit keys for words, pairs of words and n-grams, and a hash table that finds them.

Stored tables hold these keys in place of words, so the hashing is part of the model format.
"""

import numpy as np

from nadi_core.support.arrays import Ints
from nadi_core.text.compiling import READ_AHEAD, compiled, inner, prefetch

SEED, _MULTIPLIER = np.uint64(0x2545F4914F6CDD1D), np.uint64(0x9E3779B97F4A7C15)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
# What stands before a word's first letter and after its last, in an n-gram.
_EDGE = 0
# A longer run of letters is no word, and has the n-grams of its start alone.
LONGEST_WORD = 24


@inner
def extended(state: np.uint64, value: int) -> np.uint64:
    """Return a 64-bit hash with one more value mixed in. The hash of nothing is `SEED`."""
    return np.uint64((state ^ np.uint64(value)) * _MULTIPLIER)


@inner
def _finished(state: np.uint64) -> int:
    return np.int64(((state ^ (state >> _HALF)) * _MULTIPLIER) >> _HALF)  # type: ignore[return-value]


@inner
def word_keys(letters: Ints, first: int, last: int) -> tuple[int, int]:
    """Return the keys of `letters[first:last]` as it is spelled, and with no letter doubled."""
    spelled, folded, previous = SEED, SEED, _EDGE
    for at in range(first, last):
        letter = letters[np.uint64(at)]
        spelled = extended(spelled, letter)
        folded = folded if letter == previous else extended(folded, letter)
        previous = letter
    return _finished(spelled), _finished(folded)


@inner
def pair_key(first: int, second: int) -> int:
    """Return the key of two words in a row, or of a phrase and its next word."""
    return _finished(extended(SEED, np.uint64(first) << _HALF | np.uint64(second)))  # type: ignore[arg-type]


@inner
def write_gram_keys(
    letters: Ints, first: int, last: int, shortest: int, longest: int, keys: Ints, count: int
) -> int:
    """Write the keys of a word's n-grams into `keys` from `count` on, and return the new count.

    The word's two edges count as letters, so `keys` needs room for (letters + 2) keys a length.
    """
    last = min(last, first + LONGEST_WORD)
    for start in range(first - 1, last):
        state = SEED
        for at in range(start, min(start + longest, last + 1)):
            state = extended(state, letters[np.uint64(at)] if first <= at < last else _EDGE)
            if at - start + 1 >= shortest:
                keys[np.uint64(count)] = _finished(state)
                count += 1
    return count


@compiled
def gram_keys(letters: Ints, starts: Ints, shortest: int, longest: int) -> tuple[Ints, Ints]:
    """Return the n-gram keys of all the words, and where each word's keys start among them."""
    words = len(starts) - 1
    keys = np.empty((starts[-1] + 2 * words) * (longest - shortest + 1), np.uint32)
    key_starts = np.zeros(words + 1, np.int64)
    for word in range(words):
        key_starts[word + 1] = write_gram_keys(
            letters, starts[word], starts[word + 1], shortest, longest, keys, key_starts[word]
        )
    return keys[: key_starts[-1]], key_starts


def hash_table(keys: Ints, values: Ints) -> Ints:
    """Return a table for `look_up`. The keys are distinct, and the values have 32 bits.

    A slot holds a key in its upper half and the value in its lower, so a search reads one line of
    the processor's cache. The table is half full, which keeps most searches short.
    """
    # NumPy asks for huge pages for a large array, which makes random reads far quicker.
    slots = np.zeros(2 * len(keys) + 1, np.uint64)
    _fill(slots, keys, values)
    return slots


@compiled
def _fill(slots: Ints, keys: Ints, values: Ints) -> None:
    for at in range(len(keys)):
        slots[_slot_of(slots, keys[at])] = np.uint64(keys[at]) << _HALF | np.uint64(values[at])


@compiled
def look_up_all(slots: Ints, keys: Ints) -> Ints:
    """Return the value of each key, or 0. Each slot is fetched well before it is searched."""
    values = np.empty(len(keys), np.uint32)
    for at in range(len(keys)):
        prefetch(slots, _first_slot(slots, keys[min(at + READ_AHEAD, len(keys) - 1)]))
        values[at] = look_up(slots, keys[at])
    return values


@inner
def look_up(slots: Ints, key: int) -> int:
    """Return the value of a key, or 0 if the table lacks it."""
    return np.int64(slots[_slot_of(slots, key)] & _LOW_HALF)  # type: ignore[return-value]


@inner
def _slot_of(slots: Ints, key: int) -> np.uint64:
    """Return the slot that holds the key, or the empty one where it would go."""
    size = np.uint64(len(slots))
    at = _first_slot(slots, key)
    while slots[at] != 0 and slots[at] >> _HALF != np.uint64(key):
        at = at + np.uint64(1) if at + np.uint64(1) < size else np.uint64(0)
    return np.uint64(at)


@inner
def _first_slot(slots: Ints, key: int) -> np.uint64:
    return np.uint64(np.uint64(key) * np.uint64(len(slots)) >> _HALF)
