"""The sparse features that the linear and naive Bayes members read.

A *source* is one type of feature, such as character n-grams. Each source has a *unit*, which is
either a distinct word or a distinct pair of neighbouring words, and gives each unit some hashed
keys. Features are computed once for each unit, however often it occurs in a batch.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.hashing import KeyIndex, RaggedArray, gram_keys, pair_keys, split, word_keys
from nadi_core.text.normalising import Words

Source = Literal[
    "grams", "folded_grams", "long_grams", "spellings", "words", "consonants", "pairs", "joints"
]
# The sources whose unit is a word together with the word before it.
OF_PAIRS = ("pairs", "joints")

_IS_VOWEL = np.isin(np.arange(0x900), list(map(ord, "اوي")))


def _before(words: Words, by_word: Ints) -> Ints:
    """Return the value of the previous word for each word of each text, or 0 for a first word."""
    texts = words.texts
    before = np.roll(by_word[texts.values], 1)
    before[texts.starts[:-1][texts.lengths > 0]] = 0
    return before


def _pairs(words: Words) -> tuple[RaggedArray, RaggedArray]:
    keys = pair_keys(_before(words, words.keys), words.keys[words.texts.values])
    distinct, ids = np.unique(keys, return_inverse=True)
    return RaggedArray.evenly(distinct), RaggedArray(ids, words.texts.starts)


def _joints(words: Words) -> tuple[RaggedArray, RaggedArray]:
    """Return features of word pairs in which one word or both are cut to a prefix or suffix.

    The prefixes and suffixes have two letters, which is where most of the grammar shows.
    """
    units, letters = units_of(words, "pairs"), words.folded.astype(np.uint32)
    starts = split(letters).starts
    firsts, lasts = starts[:-1], starts[1:] - 2
    prefixes = letters[firsts] << 16 | letters[firsts + 1]
    suffixes = np.where(lasts > firsts, letters[lasts - 1], 0) << 16 | letters[lasts] | 1 << 31
    examples = np.empty(len(keys_of(words, "pairs")), np.intp)
    examples[units.values] = np.arange(len(units.values))
    whole, ending = (_before(words, each)[examples] for each in (words.keys, suffixes))
    second = words.texts.values[examples]
    lefts = np.column_stack([whole, ending, ending, whole + 1])
    rights = np.column_stack([prefixes, words.keys, prefixes, suffixes])[second]
    return RaggedArray.evenly(pair_keys(lefts, rights).ravel(), 4), units


_EXTRACTORS: dict[Source, Callable[[Words], tuple[RaggedArray, RaggedArray]]] = {
    "grams": lambda words: (gram_keys(words.spelled, (2, 3, 4, 5)), words.texts),
    "folded_grams": lambda words: (gram_keys(words.folded, (4, 6)), words.texts),
    "long_grams": lambda words: (gram_keys(words.spelled, (5, 7)), words.texts),
    "spellings": lambda words: (RaggedArray.evenly(word_keys(words.spelled)), words.texts),
    "words": lambda words: (RaggedArray.evenly(words.keys), words.texts),
    "consonants": lambda words: (
        RaggedArray.evenly(word_keys(words.folded[~_IS_VOWEL.take(words.folded)])),
        words.texts,
    ),
    "pairs": _pairs,
    "joints": _joints,
}


def _extract(words: Words, source: Source) -> tuple[RaggedArray, RaggedArray]:
    if source not in words.extracted:
        words.extracted[source] = _EXTRACTORS[source](words)
    return words.extracted[source]


def keys_of(words: Words, source: Source) -> RaggedArray:
    """Return a row of feature keys for each unit of the source."""
    return _extract(words, source)[0]


def units_of(words: Words, source: Source) -> RaggedArray:
    """Return a row for each text, with one unit id for each of its words.

    For a source of pairs, the id covers the word and the one before it.
    """
    return _extract(words, source)[1]


def incidence(rows: RaggedArray, columns: int) -> csr_array:
    """Return a sparse matrix whose cell (i, v) counts the occurrences of the value v in row i."""
    indices = rows.values.astype(np.int32, copy=False)
    parts = (np.ones(len(indices), np.float32), indices, rows.starts.astype(np.int32))
    return csr_array(parts, shape=(len(rows), columns))


def unit_features(words: Words, source: Source, index: KeyIndex) -> csr_array:
    """Return the counts of each unit's known keys, of shape (n_units, len(index))."""
    return incidence(index.find_known(keys_of(words, source)), len(index))


def text_units(words: Words, source: Source) -> csr_array:
    """Return a matrix of shape (n_texts, n_units) that is 1 where the text contains the unit."""
    return incidence(units_of(words, source).distinct, len(keys_of(words, source)))


def common_keys(words: Words, source: Source, min_count: int) -> tuple[KeyIndex, Floats]:
    """Return the keys that occur at least `min_count` times, and their counts.

    A unit that is repeated within a text counts once.
    """
    keys = keys_of(words, source)
    distinct, places = np.unique(keys.values, return_inverse=True)
    texts_a_unit = text_units(words, source).sum(axis=0)
    counts = np.asarray(np.bincount(places, texts_a_unit[keys.owners]), np.float64)
    return KeyIndex(distinct[counts >= min_count]), counts[counts >= min_count]
