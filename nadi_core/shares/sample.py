"""The random sample that a person labels, and how much of a partly labelled one is still random."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from nadi_core.data.messages import FileError, Message
from nadi_core.support.arrays import Floats, Ints, Mask

MAX_SAMPLE_ROWS = 5_000
MIN_LABELS = 30
# The label of a text that its reader cannot place, or that is in none of the dialects.
UNCLEAR = "unclear"

# At most this part of the rows that are used may have been skipped.
_MAX_SKIPPED = 0.15
# More labels are used, skipped rows and all, if that widens the intervals by no more than this.
_TOLERATED_WIDENING = 1.1
_IDS_NAMED = 5

# Label codes by the position of their rows in the whole set, counted from 0.
Labels = Mapping[int, str]


@dataclass(frozen=True, eq=False)
class Sample:
    """Up to `MAX_SAMPLE_ROWS` answered rows of a set, in the random order of their draw.

    Any number of its first rows is a simple random sample of the set's answered rows.
    """

    # Each row's position in the whole set.
    positions: list[int]
    ids: list[str]
    texts: list[str]
    probabilities: Floats
    # Each row's group, or "" if it has none.
    groups: list[str]
    # Which rows the model was trained or tuned on.
    seen: Mask

    def __len__(self) -> int:
        return len(self.positions)

    def codes(self, labels: Labels) -> list[str]:
        """Return each row's label, or "" if it has none."""
        return [labels.get(position, "") for position in self.positions]


@dataclass(frozen=True)
class RandomPart:
    """The first rows of a sample: those that can be used."""

    # Each row's label, or "" if it was skipped.
    codes: list[str]
    notes: list[str] = field(default_factory=list)


def random_part(sample: Sample, labels: Labels, drawn: int = 0) -> RandomPart:
    """Return the first rows of a sample, as far as nearly all of them are labelled.

    People skip the rows that are hard, or sort a sheet and label one end of it, so the labelled
    rows alone are not a random sample. The first rows of the draw are one, whichever of them were
    skipped, and `correct_shares` allows for any label on those. This chooses how many rows to take,
    by weighing the precision that each label brings against the doubt that each gap adds.

    `drawn` is the number of rows that were offered for labelling, which is only used in a note.

    Raises:
        FileError: If fewer than `MIN_LABELS` labels can be used.
    """
    codes = sample.codes(labels)
    labelled = np.array([code != "" for code in codes], bool)
    total = int(labelled.sum())
    if total < MIN_LABELS:
        raise FileError("sample_too_few", least=MIN_LABELS, count=total)
    counts = np.cumsum(labelled)
    skipped = 1 - counts / np.arange(1, len(codes) + 1)
    ends = np.flatnonzero(labelled & (counts >= MIN_LABELS) & (skipped <= _MAX_SKIPPED))
    gaps = _first_ids(sample, np.flatnonzero(~labelled))
    if not len(ends):
        raise FileError("sample_not_random", count=total, ids=gaps)
    # This is close to the width of a large share's interval.
    widths = 1 / np.sqrt(counts[ends]) + skipped[ends]
    rows = int(ends[widths <= _TOLERATED_WIDENING * widths.min()][-1]) + 1
    used = int(counts[rows - 1])

    notes: list[str] = []
    if used < total or rows < drawn:
        notes.append(Message("sample_partly_labelled", used=used))
    if used < total:
        notes.append(Message("sample_later_labels", count=total - used, ids=gaps))
    if used < rows:
        notes.append(Message("sample_skipped", count=rows - used))
    return RandomPart(codes[:rows], notes)


def _first_ids(sample: Sample, rows: Ints) -> str:
    return ", ".join(sample.ids[row] for row in rows[:_IDS_NAMED])
