"""The gate that models of format 2 were stored with. Newer models have a lexicon in its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.support.arrays import Floats, Ints, Mask, Objects
from nadi_core.text.gate import (
    NO_EVIDENCE,
    OTHER_LANGUAGE,
    OTHER_LETTERS_EACH,
    REVERSED,
    TOO_LONG,
    why_unreadable,
)
from nadi_core.text.hashing import KeyIndex, RaggedArray, gram_keys, split, word_keys
from nadi_core.text.normalising import MAX_TEXT_LENGTH, Words, spell_all, unfolded

GATE_FILE = "gate.safetensors"
BUCKET_BITS = 17
# A word's evidence of dialect is stored as a whole number of these steps.
EVIDENCE_STEP = 1 / 16
# This is about the evidence that one clear dialect word gives.
EVIDENCE_FLOOR = 3.0
# A shorter stem would too often match a known word by chance.
_SHORTEST_STEM = 4

# Persian and Urdu are recognised from training data. There is none for these four languages, so the
# letters that only they use count against Arabic. Letters that Arabic writers borrow as ornaments
# count for less, and چ گ ڤ پ ڨ ڭ do not count at all.
_LETTERS_OF = {
    "Pashto": "ټډړږښګڼۍېځڅ",
    "Sorani": "ڕڵێ",
    "Sindhi": "ٻڀٽٿڃڄڇڌڍڊڏڙڦڻ۽",
    "Uyghur": "ۇۋې",
}
_ORNAMENTS = "ەۆۈٺڪڳڱ۾"
_LETTER_WEIGHTS = np.zeros(0x900, np.float32)
_LETTER_WEIGHTS[list(map(ord, "".join(_LETTERS_OF.values())))] = 24
_LETTER_WEIGHTS[list(map(ord, _ORNAMENTS))] = 12

# The letters of a word or two can look Persian, so words that mark a dialect count against that.
_MARKED_WORDS_WEIGHT = 0.3

# NFKC expands one character into at most this many, which it does for ﷺ.
_LONGEST_LIGATURE = 18


@dataclass(frozen=True, eq=False)
class StoredGate:
    """Decides which texts a model of format 2 declines to answer.

    Attributes:
        weights: With `bias`, a logistic regression on `_word_buckets` that detects Persian and
            Urdu.
        vocabulary: The keys of known Arabic words, in their folded form.
        levels: How strongly each word of `vocabulary` shows a dialect, in `EVIDENCE_STEP`s.
        floor: The least evidence with which a text gets a country. 0 turns this rule off.
    """

    weights: Floats
    bias: Floats
    vocabulary: KeyIndex
    levels: Ints
    floor: float = 0.0

    def reasons_to_decline(
        self, texts: Sequence[str], words: Words, in_dialect: Mask, *, needs_evidence: bool
    ) -> Objects:
        """Return, for each text, why it gets `und`, or None if it can be judged.

        With `needs_evidence`, a text whose answer is `in_dialect` must reach the `floor`. Its
        evidence is the sum of its distinct words' levels, times their number.
        """
        floor = self.floor if needs_evidence else 0
        sizes = np.fromiter(map(len, texts), np.intp, len(texts))
        entries, distinct = self._entries(words), words.texts.distinct
        total = _text_sums(distinct, np.append(self.levels, 0).take(entries)) * EVIDENCE_STEP
        evidence, mean = total * distinct.lengths, total / distinct.lengths.clip(1)
        reasons = np.full(len(texts), None, object)
        if floor:
            reasons[_text_sums(distinct, entries < len(self.vocabulary)) == 0] = NO_EVIDENCE
        reasons[self._foreignness(words) > _MARKED_WORDS_WEIGHT * mean] = OTHER_LANGUAGE

        letters, known = _text_sums(words.texts, words.lengths), self._known_letters(words)
        if len(strange := np.flatnonzero(known < 0.75 * letters)):
            backwards = self._known_letters(Words([texts[row][::-1] for row in strange.tolist()]))
            needed = np.maximum(1.5 * known + 6, 0.7 * letters)[strange]
            reasons[strange[backwards > needed]] = REVERSED

        # A text that is mostly in another script is still judged if its Arabic words show a
        # dialect.
        sparse = sizes >= letters * (OTHER_LETTERS_EACH + 1)
        if rows := np.flatnonzero(sparse & (evidence < EVIDENCE_FLOOR)).tolist():
            doubtful = [texts[row] for row in rows]
            arabic = np.array([len(spelled.replace(" ", "")) for spelled in spell_all(doubtful)])
            reasons[rows] = why_unreadable(doubtful, arabic, otherwise=reasons[rows])
        for row in np.flatnonzero(sizes * _LONGEST_LIGATURE > MAX_TEXT_LENGTH).tolist():
            if max(sizes[row], len(unfolded(texts[row]))) > MAX_TEXT_LENGTH:
                reasons[row] = TOO_LONG
        reasons[in_dialect & (evidence < floor) & ~reasons.astype(bool)] = NO_EVIDENCE
        return reasons

    def _foreignness(self, words: Words) -> Floats:
        """Return a score for each text, positive if it is in another language of Arabic script."""
        by_word = _sums(_LETTER_WEIGHTS.take(words.spelled), split(words.spelled).starts)
        for buckets in _word_buckets(words):
            by_word += _sums(self.weights.take(buckets.values), buckets.starts)
        return np.asarray(
            _text_sums(words.texts, by_word) / np.sqrt(words.texts.lengths + 1) + self.bias
        )

    def _entries(self, words: Words) -> Ints:
        """Return each word's position in `vocabulary`.

        An unknown word is looked up again with one or two letters removed from either end.
        """
        entries, letters = self.vocabulary.find(words.keys), split(words.folded)
        for first, last in ((0, 1), (1, 0), (0, 2), (2, 0)):
            long_enough = letters.lengths - 1 - first - last >= _SHORTEST_STEM
            unknown = np.flatnonzero((entries == len(self.vocabulary)) & long_enough)
            if not len(unknown):
                continue
            own = letters.take(unknown)
            kept = np.ones(len(own.values), bool)
            kept[own.starts[:-1, None] + np.arange(first)] = False
            kept[own.starts[1:, None] - 2 - np.arange(last)] = False
            entries[unknown] = self.vocabulary.find(word_keys(own.values[kept]))
        return entries

    def _known_letters(self, words: Words) -> Floats:
        """Return how many of each text's letters are in words of `vocabulary`."""
        known = self.vocabulary.find(words.keys) < len(self.vocabulary)
        return _text_sums(words.texts, known * words.lengths)

    def save(self, folder: Path) -> None:
        arrays = {
            "weights": self.weights.astype(np.float16),
            "bias": self.bias,
            "vocabulary": self.vocabulary.keys,
            "levels": self.levels,
            "floor": np.array([self.floor]),
        }
        (folder / GATE_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / GATE_FILE)
        weights, vocabulary = stored["weights"].astype(np.float32), KeyIndex(stored["vocabulary"])
        return cls(weights, stored["bias"], vocabulary, stored["levels"], stored["floor"].item())


def _word_buckets(words: Words) -> list[RaggedArray]:
    """Return each word's hashed features: its letters, its folded n-grams and the whole word."""
    whole = RaggedArray.evenly(words.keys)
    features = [gram_keys(words.spelled, (1,)), gram_keys(words.folded, (2, 3)), whole]
    return [RaggedArray(each.values >> (32 - BUCKET_BITS), each.starts) for each in features]


def _text_sums(texts: RaggedArray, by_word: Floats | Ints | Mask) -> Floats:
    return np.asarray(np.bincount(texts.owners, by_word[texts.values], len(texts)), np.float64)


def _sums(values: Floats, starts: Ints) -> Floats:
    """Return the sum of each row of a ragged array that has no empty row."""
    return np.asarray(np.add.reduceat(values, starts[:-1]) if len(values) else values)
