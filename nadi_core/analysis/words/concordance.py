"""A concordance: for each word, the rows of a corpus that hold it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nadi_core.corpus import Corpus
from nadi_core.support.arrays import Ints
from nadi_core.text.normalising import normalise, normalise_all

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Concordance:
    """The rows that hold `words[i]` are `rows[starts[i] : starts[i + 1]]`.

    Words are folded, so that the spellings of one word find each other.
    """

    words: pa.Array
    starts: Ints
    rows: Ints

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        texts = corpus.texts
        folded = [
            normalise_all(texts[start : start + _ROWS_AT_ONCE])
            for start in range(0, len(texts), _ROWS_AT_ONCE)
        ]
        by_row = pc.split_pattern(pa.chunked_array(folded, pa.large_string()).combine_chunks(), " ")
        occurrences = by_row.flatten().dictionary_encode()
        word_ids = occurrences.indices.to_numpy()
        rows = by_row.value_parent_indices().to_numpy().astype(np.int32)
        starts = np.concatenate([[0], np.cumsum(np.bincount(word_ids))])
        return cls(occurrences.dictionary, starts, rows[np.argsort(word_ids, kind="stable")])

    def rows_with(self, word: str) -> Ints:
        """Return the rows that hold `word` as a whole word, in order."""
        folded = normalise(word)
        found = self.words.index(folded).as_py() if folded else -1
        if found < 0:
            return self.rows[:0]
        return np.unique(self.rows[self.starts[found] : self.starts[found + 1]])
