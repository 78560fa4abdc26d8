"""Arabizi, which is Arabic in Latin letters: recognising it, and naming its country.

Both are done by adding up evidence over a text's words. Each word is read twice, as it is spelled
and as its consonants alone, because writers agree on consonants far more than on vowels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.labels import COUNTRIES, LabelSpace
from nadi_core.members.weights import Weights, length_damping, summed_rows
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.scores import log_softmax, softmax
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.hashing import KeyIndex, RaggedArray
from nadi_core.text.latin import LatinWords

# The groups of languages that a word may be from. Arabizi is often mixed with English and French.
# The next three share many words with Arabic, so each needs a group of its own.
GROUPS = ("Arabic", "English and French", "Maltese", "Indo-Iranian", "African", "other")
# Cell (i, j) is the share of words from group j that is expected in a text of group i.
_MIXES = np.array(
    [
        [0.52, 0.40, 0.02, 0.02, 0.02, 0.02],
        [0.01, 0.91, 0.01, 0.01, 0.01, 0.05],
        [0.05, 0.15, 0.72, 0.02, 0.02, 0.04],
        [0.05, 0.15, 0.02, 0.65, 0.05, 0.08],
        [0.05, 0.10, 0.02, 0.05, 0.65, 0.13],
        [0.02, 0.10, 0.02, 0.06, 0.10, 0.70],
    ]
)
# A text is Arabizi if its log-odds reach a base plus an amount for each word. Without the second, a
# long text in an unknown language would pass on many slight resemblances.
_MIN_LOG_ODDS, _MIN_LOG_ODDS_PER_WORD = 1.0, 0.15
# A text with at most this many words, which misses that threshold by less than this, is reported as
# too short to tell.
_FEW_WORDS, _DOUBTFUL_ODDS = 4, -2.0
# A word that is less likely than this to be Arabic says nothing of the country.
_MIN_ARABIC_PROBABILITY = 0.1

# There was no real Arabizi from these countries to learn from, so a share of their probability is
# spread evenly among them.
UNMEASURED = ("LY", "SD", "IQ", "KW", "BH", "QA", "AE", "SA", "OM", "YE")
_SPREAD = 0.3
# A few words can point firmly at the wrong country, so this share is spread among all countries.
_DOUBT = 0.04

ARABIZI_FILE = "arabizi.safetensors"
_TABLES = ("groups", "carried", "attested")


def latin_words(text: str) -> list[str]:
    """Return the words that are read of a text. One that may be a name keeps its capital."""
    words = LatinWords.of([text])
    found = zip(words.texts.values.tolist(), words.capitalised.tolist(), strict=True)
    return [words.distinct[at].capitalize() if name else words.distinct[at] for at, name in found]


def word_sums(keys: Sequence[RaggedArray], weights: Weights) -> Floats:
    """Return a row for each word, with the summed weights of all its kinds of key."""
    return np.asarray(sum(map(weights.sums, keys)))


class LatinReading(NamedTuple):
    """Which texts are Arabizi, which are too short to tell, and each one's log-probabilities."""

    recognised: Mask
    too_few_words: Mask
    log_probabilities: Floats


def _spread(log_p: Floats, share: float) -> Floats:
    """Return the log-probabilities after a share of each row's total has been spread evenly."""
    evenly = np.logaddexp.reduce(log_p, axis=1, keepdims=True) + np.log(share / log_p.shape[1])
    return np.asarray(np.logaddexp(log_p + np.log(1 - share), evenly))


@dataclass(frozen=True, eq=False)
class Arabizi:
    """The model for Arabizi, which has three tables of weights.

    Attributes:
        names: Words that are always names, and so are never evidence.
        common: Words that are still evidence when they start with a capital.
        groups: Weights that tell a word's language, with a column for each of `GROUPS`.
        carried: Weights with a column for each of `labels`. They are carried over from Arabic
            script, by training on tweets that were transliterated into Latin letters.
        attested: Weights learnt from real Arabizi, which exists for only a few countries. They move
            probability only among those countries.
        attested_columns: The positions of those countries in `labels`.
    """

    labels: ClassVar[LabelSpace] = COUNTRIES
    names: KeyIndex
    common: KeyIndex
    groups: Weights
    carried: Weights
    attested: Weights
    attested_columns: Ints

    def read(self, texts: Sequence[str]) -> LatinReading:
        """Read texts in Latin letters, as if all countries were equally common."""
        found = self.leanings(texts)
        return found._replace(log_probabilities=_spread(found.log_probabilities, _DOUBT))

    def leanings(self, texts: Sequence[str]) -> LatinReading:
        """Return what `read` does, but without spreading `_DOUBT` among the countries.

        That spreading caps the probability of an answer, which would hide what each word adds.
        """
        words = LatinWords.of(texts)
        odds, arabic_words = self.recognise(words)
        # Most text in Latin letters has few words that could be Arabic, and only those are weighed.
        used, places = np.unique(arabic_words.values, return_inverse=True)
        keys = [own.take(used) for own in words.keys]
        rows = RaggedArray(places, arabic_words.starts)
        carried, attested = (
            summed_rows(rows, word_sums(keys, weights)) * length_damping(rows.lengths)
            for weights in (self.carried, self.attested)
        )
        log_p = log_softmax(carried.astype(np.float64))

        among = log_p[:, self.attested_columns]
        within = log_softmax(among + attested)
        log_p[:, self.attested_columns] = np.logaddexp.reduce(among, axis=1, keepdims=True) + within

        unmeasured = self.labels.columns(UNMEASURED)
        log_p[:, unmeasured] = _spread(log_p[:, unmeasured], _SPREAD)
        doubtful = (
            (odds > _DOUBTFUL_ODDS)
            & (arabic_words.lengths > 0)
            & (words.texts.lengths <= _FEW_WORDS)
        )
        return LatinReading(odds > 0, doubtful & (odds <= 0), log_p)

    def recognise(self, words: LatinWords) -> tuple[Floats, RaggedArray]:
        """Return a score that is positive for Arabizi, and the words that may tell a country."""
        keys, used = words.keys[1].values, words.texts.values
        is_listed_name = self.names.find(keys) < len(self.names)
        is_common = self.common.find(keys) < len(self.common)
        plain = words.texts.where(~is_listed_name[used] & (is_common[used] | ~words.capitalised))
        groups = softmax(word_sums(words.keys, self.groups).astype(np.float64))
        in_each_mix = np.log((groups[:, None] * _MIXES).sum(axis=2), dtype=np.float32)
        likelihoods = summed_rows(plain, in_each_mix)
        odds = likelihoods[:, 0] - likelihoods[:, 1:].max(axis=1)
        score = odds - _MIN_LOG_ODDS - _MIN_LOG_ODDS_PER_WORD * plain.lengths
        return score, plain.where(groups[plain.values, 0] >= _MIN_ARABIC_PROBABILITY)

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {
            "names": self.names.keys,
            "common": self.common.keys,
            "attested_columns": self.attested_columns,
        }
        for name in _TABLES:
            table: Weights = getattr(self, name)
            parts = {"keys": table.index.keys, "levels": table.levels, "steps": table.steps}
            arrays |= {f"{name}.{part}": array for part, array in parts.items()}
        (folder / ARABIZI_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / ARABIZI_FILE)
        groups, carried, attested = (
            Weights(KeyIndex(stored[f"{n}.keys"]), stored[f"{n}.levels"], stored[f"{n}.steps"])
            for n in _TABLES
        )
        names, common = KeyIndex(stored["names"]), KeyIndex(stored["common"])
        return cls(names, common, groups, carried, attested, stored["attested_columns"])


@cache
def shipped_arabizi() -> Arabizi:
    return Arabizi.load(SHIPPED_MODEL)
