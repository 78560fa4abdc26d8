"""The sparse features that the linear and naive Bayes members read."""

from collections.abc import Callable
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from nadi_core.arrays import Floats, Ints
from nadi_core.ngrams import KeyIndex, Runs, gram_keys, pair_keys, word_keys
from nadi_core.text import Words

Source = Literal["grams", "folded_grams", "long_grams", "spellings", "words", "pairs"]

# Past this many words a text counts by its average, so that length alone never makes it surer.
LONG_TEXT = 60


def _one_each(keys: Ints) -> Runs:
    return Runs(keys, np.arange(len(keys) + 1))


def _pairs(words: Words) -> tuple[Runs, Runs]:
    texts = words.texts
    tokens = keys_of(words, "words").values[texts.values]
    before = np.roll(tokens, 1)
    before[texts.starts[:-1][texts.lengths > 0]] = 0
    distinct, ids = np.unique(pair_keys(before, tokens), return_inverse=True)
    return _one_each(distinct), Runs(ids, texts.starts)


_EXTRACTORS: dict[Source, Callable[[Words], tuple[Runs, Runs]]] = {
    "grams": lambda words: (gram_keys(words.spelled, (2, 3, 4, 5)), words.texts),
    "folded_grams": lambda words: (gram_keys(words.folded, (4, 6)), words.texts),
    "long_grams": lambda words: (gram_keys(words.spelled, (5, 7)), words.texts),
    "spellings": lambda words: (_one_each(word_keys(words.spelled)), words.texts),
    "words": lambda words: (_one_each(word_keys(words.folded)), words.texts),
    "pairs": _pairs,
}
_extracted: WeakKeyDictionary[Words, dict[Source, tuple[Runs, Runs]]] = WeakKeyDictionary()


def _extract(words: Words, source: Source) -> tuple[Runs, Runs]:
    """A source's keys and units, worked out once however many members read them."""
    known = _extracted.setdefault(words, {})
    if source not in known:
        known[source] = _EXTRACTORS[source](words)
    return known[source]


def keys_of(words: Words, source: Source) -> Runs:
    """The keys of each unit. A unit is a distinct word, or a distinct pair of words."""
    return _extract(words, source)[0]


def units_of(words: Words, source: Source) -> Runs:
    """The unit of each word of each text. A word's pair is with the word before it."""
    return _extract(words, source)[1]


def incidence(runs: Runs, columns: int) -> csr_array:
    """Rows by columns: how often each row holds each value."""
    indices = runs.values.astype(np.int32, copy=False)
    parts = (np.ones(len(indices), np.float32), indices, runs.starts.astype(np.int32))
    return csr_array(parts, shape=(len(runs), columns))


def unit_features(words: Words, source: Source, index: KeyIndex) -> csr_array:
    """Units by the keys of `index`, with a last column for all unknown keys."""
    keys = keys_of(words, source)
    return incidence(Runs(index.find(keys.values), keys.starts), len(index) + 1)


def text_units(words: Words, source: Source) -> csr_array:
    """Texts by units: 1 where the text holds the unit, however often."""
    bag = incidence(units_of(words, source), len(keys_of(words, source))).copy()
    bag.sum_duplicates()
    bag.data[:] = 1
    return bag


def common_keys(words: Words, source: Source, min_count: int) -> tuple[KeyIndex, Floats]:
    """The keys that occur at least `min_count` times, and how often. A text counts a unit once."""
    keys = keys_of(words, source)
    distinct, places = np.unique(keys.values, return_inverse=True)
    texts_a_unit = text_units(words, source).sum(axis=0)
    counts = np.asarray(np.bincount(places, texts_a_unit[keys.owners]), np.float64)
    return KeyIndex(distinct[counts >= min_count]), counts[counts >= min_count]
