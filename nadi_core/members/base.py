"""The interface of a member, which is one classifier of an ensemble, and its optional extras."""

from pathlib import Path
from typing import ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from nadi_core.labels import LabelSpace
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch


class Member(Protocol):
    """A classifier that gives raw scores, which the model then calibrates and combines."""

    kind: ClassVar[str]

    @property
    def labels(self) -> LabelSpace:
        """The labels that the member knows, in the order of the columns of `logits`."""

    def logits(self, batch: Batch) -> Floats:
        """Return finite scores of shape (n_texts, n_labels), whatever the texts are.

        A text's scores must not depend on the other texts in the batch.
        """

    def save(self, folder: Path) -> None:
        """Write the member into `folder`, which exists and is empty. Nothing may be pickled."""

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        """Read what `save` wrote."""


@runtime_checkable
class Embeds(Protocol):
    """A member whose vectors can find a tweet's neighbours."""

    def embed(self, batch: Batch) -> Floats:
        """Return vectors of shape (n_texts, n_dimensions)."""


@runtime_checkable
class ReadsContext(Protocol):
    """A member that stores labelled tweets, and reads the most similar ones along with a text."""

    def context(self, text: str) -> list[tuple[str, str]]:
        """Return the (label, tweet) pairs that the member reads with `text`, nearest first."""


def member_logits(member: Member, batch: Batch, labels: LabelSpace) -> Floats:
    """Return a member's raw scores for `labels`, all of which it must know, in their order."""
    if not len(batch):
        return np.zeros((0, len(labels)), np.float32)
    return member.logits(batch)[:, member.labels.columns(labels)].astype(np.float32)
