"""The word table as a member of a model, and its files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.labels import MSA, LabelSpace, region_of
from nadi_core.members.table import segments
from nadi_core.members.table.head import SOFTPLUS, Head, TableAnswers, answer
from nadi_core.members.table.rows import (
    KeyedRows,
    ReadWords,
    add_letter_rows,
    choose_words,
    word_rows,
)
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.batches import OF_NAMES, Batch, Part

_WEIGHTS = "heads.safetensors"
_TABLES = ("words", "pairs", "grams")

# A word's evidence for dialect against MSA is log(_PLAIN_WORD_ODDS + _MARK_WEIGHT * odds), where
# the odds are those that its mark alone gives. So a plain word leans a little to MSA, and a marked
# one far to dialect.
_PLAIN_WORD_ODDS, _MARK_WEIGHT = 0.68, 4.5


@dataclass(frozen=True, eq=False)
class TableReading:
    """The words that a table read of a batch, their rows, and what it made of them."""

    words: ReadWords
    rows: Ints
    unknown: Mask
    answered: TableAnswers


@dataclass(frozen=True, eq=False)
class TableMember:
    """Rows for words, for pairs of words, and for the n-grams of words that it lacks.

    `heads` has one head for text without its names, and one for text with them. `unknown_word` is
    described under `add_letter_rows`.
    """

    kind: ClassVar[str] = "table"
    labels: LabelSpace
    words: KeyedRows
    pairs: KeyedRows
    grams: KeyedRows
    unknown_word: Floats
    heads: Mapping[Part, Head]

    def read(self, batch: Batch) -> TableReading:
        """Read a batch, once however often it is asked. Names count only if its part has them."""
        if id(self) not in batch.readings:
            tokens, roles, names = batch.tokens, batch.tagged.roles, batch.part in OF_NAMES
            words = choose_words(tokens, roles, batch.part != "names", names)
            rows, unknown = word_rows(words, self.words.lookup, self.pairs.lookup)
            add_letter_rows(
                rows, unknown, words.positions, tokens, roles, self.grams.lookup, self.unknown_word
            )
            head = self.heads["with-names" if names else "without-names"]
            costs = segments.TO_OR_FROM_MSA, segments.BETWEEN_DIALECTS
            answered = answer(words, rows, head, self._regions, self.log_odds_of_mark, costs)
            batch.readings[id(self)] = TableReading(words, rows, unknown, answered)
        reading: TableReading = batch.readings[id(self)]
        return reading

    def probabilities(self, batch: Batch) -> Floats:
        """Return an array of shape (texts, labels)."""
        return self.by_label(self.read(batch).answered.probabilities)

    def logits(self, batch: Batch) -> Floats:
        return np.log(np.maximum(self.probabilities(batch), 1e-30))

    def embed(self, batch: Batch) -> Floats:
        """Return the mean of the head's features over each text's passages."""
        found = self.read(batch).answered
        sums = np.add.reduceat(found.passage_features, found.first_passages[:-1])
        return np.asarray(sums / np.diff(found.first_passages)[:, None], np.float32)

    def by_label(self, probabilities: Floats) -> Floats:
        """Put the head's columns, which are `dialects` and then MSA, in the order of `labels`."""
        if self.labels.codes[-1] == MSA:
            return probabilities
        return probabilities[:, LabelSpace((*self.dialects, MSA)).columns(self.labels)]

    @cached_property
    def dialects(self) -> tuple[str, ...]:
        return tuple(code for code in self.labels if code != MSA)

    @cached_property
    def _regions(self) -> Ints:
        return np.unique(list(map(region_of, self.dialects)), return_inverse=True)[1].astype(
            np.int32
        )

    @cached_property
    def log_odds_of_mark(self) -> Floats:
        """For each level of a mark, a word's evidence for dialect against MSA."""
        if MSA not in self.labels:
            return np.ones(len(SOFTPLUS), np.float32)
        of_marks, bias, _ = self.heads["without-names"].any_dialect
        odds = SOFTPLUS**of_marks * np.exp(bias)
        return np.asarray(np.log(_PLAIN_WORD_ODDS + _MARK_WEIGHT * odds), np.float32)

    def save(self, folder: Path) -> None:
        for name in _TABLES:
            getattr(self, name).save(folder, name)
        arrays = {
            f"{part}.{name}": weights
            for part, head in self.heads.items()
            for name, weights in head._asdict().items()
        }
        (folder / _WEIGHTS).write_bytes(save({**arrays, "unknown_word": self.unknown_word}))

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        arrays, parts = load_file(folder / _WEIGHTS), ("without-names", "with-names")
        heads = {part: Head(*(arrays[f"{part}.{name}"] for name in Head._fields)) for part in parts}
        words, pairs, grams = (KeyedRows.load(folder, name) for name in _TABLES)
        return cls(labels, words, pairs, grams, arrays["unknown_word"], heads)  # type: ignore[arg-type]
