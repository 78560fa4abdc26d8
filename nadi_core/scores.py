"""`Scores`, the matrix of probabilities that a model gives and that analysis takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nadi_core.corpus import positions, row_numbers
from nadi_core.errors import InputError
from nadi_core.labels import MSA, UNDETERMINED, LabelSpace
from nadi_core.support.arrays import Floats, Ints, Mask, Strings
from nadi_core.support.caching import cached_property


def log_softmax(logits: Floats) -> Floats:
    """Turn logits into log-probabilities along the last axis."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def softmax(logits: Floats) -> Floats:
    """Turn logits into probabilities along the last axis."""
    return np.exp(log_softmax(logits))


def normalise_rows(weights: Floats | Mask) -> Floats:
    """Scale each row to sum to one. A row of zeros is left as it is."""
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, 1))


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """The probability of each label for each of some texts.

    A row's answer is its likeliest label, unless `msa_apart` is set. So take answers from
    `predicted` or `best` rather than from `argmax`, and copy scores with `dataclasses.replace`.

    Attributes:
        ids: The id of each row.
        labels: The label of each column.
        probabilities: An array of shape (n_rows, n_labels). A row sums to one, or is all zeros if
            its text was declined (`und`).
        msa_apart: Whether MSA is the answer only when it is likelier than all the dialects
            together, the answer otherwise being the likeliest dialect. A word table's scores have
            this set.

    Raises:
        NadiError: If the shape of `probabilities` does not fit the ids and the labels.

    Example:
        >>> scores = Scores.of(np.array([[0.8, 0.2], [0.0, 0.0]]), LabelSpace(("EG", "SD")))
        >>> scores.predicted.tolist(), scores.confidence.tolist()
        (['EG', 'und'], [0.8, 0.0])
    """

    ids: tuple[str, ...]
    labels: LabelSpace
    probabilities: Floats
    msa_apart: bool = False

    def __post_init__(self) -> None:
        if self.probabilities.shape != (len(self.ids), len(self.labels)):
            raise InputError(
                f"Scores of shape {self.probabilities.shape} do not fit "
                f"{len(self.ids)} rows and {len(self.labels)} labels."
            )

    @classmethod
    def of(cls, probabilities: Floats, labels: LabelSpace) -> "Scores":
        """Build scores whose ids are their row numbers, counted from 1."""
        return cls(row_numbers(len(probabilities)), labels, np.asarray(probabilities))

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Scores of {len(self):,} rows over {', '.join(self.labels)}>"

    @cached_property
    def best(self) -> Ints:
        """The column of each row's answer. It means nothing for a row that is `und`."""
        best = np.asarray(self.probabilities.argmax(axis=1))
        if self.msa_apart and MSA in self.labels:
            msa = self.labels.codes.index(MSA)
            (outweighed,) = ((best == msa) & (self.probabilities[:, msa] < 0.5)).nonzero()
            if len(outweighed):
                dialects = self.probabilities[outweighed]
                dialects[:, msa] = 0
                best[outweighed] = dialects.argmax(axis=1)
        return best

    @cached_property
    def confidence(self) -> Floats:
        """The probability of each row's answer; 0 for `und`."""
        return np.asarray(self.probabilities[np.arange(len(self)), self.best])

    @cached_property
    def answered(self) -> Mask:
        """Whether each row has an answer, that is, is not `und`."""
        return self.confidence > 0

    @cached_property
    def predicted(self) -> Strings:
        """Each row's answer as a code, or `und`."""
        best = np.where(self.answered, self.best, -1)
        return np.array([*self.labels, UNDETERMINED])[best]

    def plausible(self, threshold: float) -> Mask:
        """Return a mask of each row's answer, and of every label that reaches `threshold`."""
        floor = np.minimum(threshold, self.confidence)[:, None]
        return np.asarray((self.probabilities >= floor) & (self.probabilities > 0))

    def take(self, rows: Ints | Mask | Sequence[int]) -> "Scores":
        """Return the rows at these positions, or under this mask."""
        chosen = positions(rows)
        ids = tuple(self.ids[row] for row in chosen.tolist())
        return replace(self, ids=ids, probabilities=self.probabilities[chosen])

    def restrict(self, labels: LabelSpace) -> "Scores":
        """Return the scores of `labels` alone, scaled so that each row sums to one again."""
        absent = [code for code in labels if code not in self.labels]
        if absent:
            raise InputError(f"These scores have no column for {', '.join(absent)}.")
        columns = self.labels.columns(labels)
        probabilities = normalise_rows(self.probabilities[:, columns])
        return replace(self, labels=labels, probabilities=probabilities)

    def reweight(self, weights: Floats) -> "Scores":
        """Multiply each label's probability by its weight, and scale rows to sum to one again."""
        return replace(self, probabilities=normalise_rows(self.probabilities * weights))

    def require_same_rows(self, other: "Scores") -> None:
        if len(self) != len(other):
            raise InputError(f"Cannot combine scores of {len(self):,} and {len(other):,} rows.")
        if self.ids != other.ids:
            ours, theirs = next(p for p in zip(self.ids, other.ids, strict=True) if p[0] != p[1])
            raise InputError(f"Cannot combine scores of other rows: id {ours} against {theirs}.")

    def require_aligned(self, other: "Scores") -> None:
        """Raise `InputError` unless `other` has the same rows and the same labels."""
        self.require_same_rows(other)
        if self.labels != other.labels:
            raise InputError(
                f"Cannot combine scores over {', '.join(self.labels)} "
                f"with scores over {', '.join(other.labels)}."
            )
