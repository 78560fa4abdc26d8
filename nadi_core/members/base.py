"""What a member of an ensemble must do, and what it may."""

from pathlib import Path
from typing import ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from nadi_core.labels import LabelSpace
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch


class Member(Protocol):
    """Turns texts into one raw score a label. The model calibrates and combines them."""

    kind: ClassVar[str]

    @property
    def labels(self) -> LabelSpace:
        """The columns of `logits`."""

    def logits(self, batch: Batch) -> Floats:
        """Finite scores, rows by `labels`, for any texts. A row does not depend on the others."""

    def save(self, folder: Path) -> None:
        """Write into `folder`, which exists and is empty. Nothing may be pickled."""

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        """Read what `save` wrote."""


@runtime_checkable
class Embeds(Protocol):
    """A member whose vectors can find a tweet's neighbours."""

    def embed(self, batch: Batch) -> Floats:
        """Rows by dimensions."""


@runtime_checkable
class ReadsContext(Protocol):
    """A member that holds labelled tweets, and reads the nearest beside each text."""

    def context(self, text: str) -> list[tuple[str, str]]:
        """The (label code, tweet) pairs that the member reads with `text`, nearest first."""


def member_logits(member: Member, batch: Batch, labels: LabelSpace) -> Floats:
    """A member's raw scores in the columns of `labels`, all of which it knows."""
    if not len(batch):
        return np.zeros((0, len(labels)), np.float32)
    return member.logits(batch)[:, member.labels.columns(labels)].astype(np.float32)
