"""Each training text's evidence, counted without that text, as a new text's would be."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.training.job import Job
from nadi_core.training.trainers.table.counting import (
    LETTER_COUNTS,
    MIN_SUPPORT,
    PAIR_COUNTS,
    WORD_COUNTS,
    LabelCounts,
    Vocabulary,
    centred,
    support,
)
from nadi_core.training.trainers.table.ridge import Ridge, fit_ridge

# How many blocks of evidence there are: the counts, and one from the ridge regression. A word's
# last blocks are those of its letters.
LETTER_BLOCKS, PAIR_BLOCKS = len(LETTER_COUNTS) + 1, len(PAIR_COUNTS) + 1
WORD_BLOCKS = len(WORD_COUNTS) + 1 + LETTER_BLOCKS

_FOLDS, _RIDGE_FOLDS = 8, 4
# The share of the side corpora's rows that are read as if their whole corpus were new, and the
# number of groups in which those corpora are left out.
_AS_NEW_SOURCE, _SOURCE_GROUPS = 0.6, 8


class HeldOut(NamedTuple):
    """The training rows' evidence. Each word of each text has a row of `words` and `pairs`."""

    word_of_token: Ints
    pair_of_token: Ints
    # (rows, blocks, labels + 1). Row 0 of `pairs` stands for the pairs that the table would lack.
    words: Floats
    pairs: Floats
    # For each row of `words`: whether the table would have the word, and whether it is a name.
    known: Mask
    is_name: Mask


@dataclass(frozen=True, eq=False)
class Evidence:
    """The counts and regressions of one job. `fold_of_row` is the fold that leaves each row out."""

    job: Job
    vocabulary: Vocabulary
    counts_by_label: LabelCounts
    fold_of_row: Ints
    ridges: list[Ridge]

    @classmethod
    def gather(cls, job: Job, max_grams: int) -> "Evidence":
        vocabulary = Vocabulary.of(job, max_grams)
        folds = np.random.default_rng(job.seed).permutation(len(job.original)) % _FOLDS
        kept = (job.is_primary & (folds % _RIDGE_FOLDS != fold) for fold in range(_RIDGE_FOLDS))
        ridges = [fit_ridge(job, vocabulary, rows) for rows in kept]
        return cls(job, vocabulary, LabelCounts(job, vocabulary), folds, ridges)

    def known(self, view: str, left_out: Mask) -> Mask:
        """Return which words (or pairs) would get a row if only the other texts were counted."""
        return np.asarray(support(self.job) * ~left_out @ self.vocabulary.bags(view) >= MIN_SUPPORT)

    def of_words(self, words: Ints, left_out: Mask, ridge: Ridge) -> Floats:
        """Return an array of shape (words, `WORD_BLOCKS`, labels + 1)."""
        counts = self.counts_by_label.evidence(WORD_COUNTS + LETTER_COUNTS, words, left_out)
        own, letters = (self._weights(view, words, ridge) for view in ("folded", "letters"))
        return np.stack([own + letters, *counts, letters], axis=1, dtype=np.float16)

    def of_pairs(self, pairs: Ints, left_out: Mask, ridge: Ridge) -> Floats:
        """Return an array of shape (pairs, `PAIR_BLOCKS`, labels + 1)."""
        counts = self.counts_by_label.evidence(PAIR_COUNTS, pairs, left_out)
        return np.stack([*counts, self._weights("pair", pairs, ridge)], axis=1, dtype=np.float16)

    def of_letters(self, ridge: Ridge) -> Floats:
        """Return what each n-gram adds to a word: (grams, `LETTER_BLOCKS`, labels + 1)."""
        keys, none = (
            np.arange(len(self.vocabulary.letter_keys)),
            np.zeros(len(self.fold_of_row), bool),
        )
        counts = [self.counts_by_label.of_keys(*count, keys, none) for count in LETTER_COUNTS]
        return np.stack(list(map(centred, [*counts, ridge.weights["letters"]])), axis=1)

    def _weights(self, view: str, units: Ints, ridge: Ridge) -> Floats:
        return centred(self.vocabulary.views[view][units] @ ridge.weights[view])

    def held_out(self) -> HeldOut:
        """Return every training row's evidence, without its fold or its whole corpus."""
        job, vocabulary = self.job, self.vocabulary
        draws = np.random.default_rng(job.seed).random(len(self.fold_of_row))
        side = np.setdiff1d(job.corpus_of_row, job.corpus_of_row[job.is_primary])
        as_new = np.isin(job.corpus_of_row, side) & (draws < _AS_NEW_SOURCE)
        # Each turn has the rows that are left out, those of them that are read, and a regression.
        turns = [
            (out := self.fold_of_row == fold, out & ~as_new, self.ridges[fold % _RIDGE_FOLDS])
            for fold in range(_FOLDS)
        ] + [
            (
                out := np.isin(job.corpus_of_row, side[group::_SOURCE_GROUPS]),
                out & as_new,
                self.ridges[0],
            )
            for group in range(min(_SOURCE_GROUPS, len(side)))
        ]
        word_of_token, pair_of_token = np.zeros((2, len(vocabulary.words.values)), np.int32)
        words: list[Floats] = []
        known, is_name = [], []
        pairs = [np.zeros((1, PAIR_BLOCKS, len(job.labels) + 1), np.float16)]
        for left_out, read, ridge in turns:
            tokens = np.flatnonzero(read[vocabulary.words.owners])
            own, places = np.unique(vocabulary.words.values[tokens], return_inverse=True)
            word_of_token[tokens] = places + sum(map(len, words))
            words.append(self.of_words(own, left_out, ridge))
            known.append(self.known("spelling", left_out)[own])
            is_name.append(vocabulary.is_name[own])

            tokens = tokens[self.known("pair", left_out)[vocabulary.pairs.values[tokens]]]
            own, places = np.unique(vocabulary.pairs.values[tokens], return_inverse=True)
            pair_of_token[tokens] = places + sum(map(len, pairs))
            pairs.append(self.of_pairs(own, left_out, ridge))
        arrays: Iterator[Any] = (np.concatenate(parts) for parts in (words, pairs, known, is_name))
        return HeldOut(word_of_token, pair_of_token, *arrays)
