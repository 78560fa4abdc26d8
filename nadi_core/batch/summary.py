"""What a run reports: how many rows and words of each dialect it read and kept."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from nadi_core.batch.scoring import Scored
from nadi_core.labels import UNDETERMINED
from nadi_core.model.answers import Prediction
from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.arrow import utf8


@dataclass
class Summary:
    """The totals of a run. Each count by dialect includes `und`, and has its largest first.

    Attributes:
        counts: The rows that were read, by dialect.
        kept_rows: The rows that passed the filters and were written, by dialect.
        kept_words: The words of those rows, by dialect. White space separates words.
        excluded: The rows that plainly belong to a dialect that `--labels` leaves out.
        forced: The rows of a submission that were given a country in place of MSA or `und`.
        notes: Sentences on what was guessed, mended or skipped.
        preview: The first rows that were written, as texts with their predictions. There are
            at most `Options.preview_rows`.
    """

    counts: dict[str, int] = field(default_factory=dict)
    kept_rows: dict[str, int] = field(default_factory=dict)
    kept_words: dict[str, int] = field(default_factory=dict)
    excluded: int = 0
    forced: int = 0
    notes: list[str] = field(default_factory=list)
    preview: list[tuple[str, Prediction]] = field(default_factory=list)

    @property
    def rows(self) -> int:
        """The number of rows that were read."""
        return sum(self.counts.values())

    @property
    def kept(self) -> int:
        """The number of rows that were written."""
        return sum(self.kept_rows.values())

    def add_counts(self, other: "Summary") -> None:
        """Add the rows and words of another summary to those of this one."""
        self.counts = _largest_first(self.counts, other.counts)
        self.kept_rows = _largest_first(self.kept_rows, other.kept_rows)
        self.kept_words = _largest_first(self.kept_words, other.kept_words)
        self.excluded += other.excluded


@dataclass(frozen=True)
class RowOutcomes:
    """What became of each of some rows: its dialect, its words, and whether it is written."""

    codes: tuple[str, ...]
    # Positions in `codes`.
    dialects: Ints
    words: Ints
    kept: Mask
    excluded: Mask

    @classmethod
    def of(cls, part: Scored, kept: Mask) -> "RowOutcomes":
        scores = part.answers.scores
        dialects = np.where(scores.answered, scores.best, len(scores.labels))
        words = word_counts(part.piece.texts)
        return cls((*scores.labels, UNDETERMINED), dialects, words, kept, part.excluded)

    def summary(self, rows: slice = slice(None)) -> Summary:
        """Count these rows, by default all of them."""
        dialects, kept = self.dialects[rows], self.kept[rows]

        def by_dialect(weights: Ints | Mask | None) -> dict[str, int]:
            totals = np.bincount(dialects, weights).astype(int).tolist()
            return {code: total for code, total in zip(self.codes, totals, strict=False) if total}

        counts = by_dialect(None), by_dialect(kept), by_dialect(self.words[rows] * kept)
        return Summary(*counts, excluded=int(self.excluded[rows].sum()))


def word_counts(texts: pa.Array) -> Ints:
    """Return the number of words in each text, without making a Python string of any."""
    data, offsets = utf8(texts)
    in_word = np.frombuffer(data, np.uint8) > ord(" ")
    starts_word = in_word.copy()
    starts_word[1:] &= ~in_word[:-1]
    # The texts lie end to end, so a text's first byte may follow another text's last word.
    first_bytes = offsets[offsets < len(in_word)]
    starts_word[first_bytes] = in_word[first_bytes]
    return np.diff(np.searchsorted(np.flatnonzero(starts_word), offsets))


def _largest_first(first: Mapping[str, int], second: Mapping[str, int]) -> dict[str, int]:
    total = {code: first.get(code, 0) + second.get(code, 0) for code in {*first, *second}}
    return dict(sorted(total.items(), key=lambda item: (-item[1], item[0])))
