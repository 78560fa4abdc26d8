"""One binary classifier a dialect (NLP_DI, section 4.2), over any kind of member."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from nadi_core.errors import ModelError, require_known_format
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.members.kinds import member_class
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch

FORMAT_VERSION = 1
# The two labels of every binary classifier.
YES, NO = "yes", "no"
ANSWERS = LabelSpace((NO, YES))

_INDEX = "classifiers.json"


@dataclass(eq=False)
class OneVsRestMember:
    """A classifier over `ANSWERS` for each of `labels`. A label's logit is the log-odds of yes."""

    kind: ClassVar[str] = "one-vs-rest"

    labels: LabelSpace
    classifiers: Sequence[Member]

    def logits(self, batch: Batch) -> Floats:
        pairs = [c.logits(batch)[:, c.labels.columns(ANSWERS)] for c in self.classifiers]
        return np.column_stack([pair[:, 1] - pair[:, 0] for pair in pairs])

    def save(self, folder: Path) -> None:
        # Folders are numbered, because a user's own label need not be a legal file name.
        for number, classifier in enumerate(self.classifiers):
            (folder / str(number)).mkdir()
            classifier.save(folder / str(number))
        entries = [{"kind": c.kind, "labels": c.labels.codes} for c in self.classifiers]
        (folder / _INDEX).write_text(json.dumps({"format": FORMAT_VERSION, "classifiers": entries}))

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        index = json.loads((folder / _INDEX).read_bytes())
        require_known_format(index["format"], FORMAT_VERSION, folder, ModelError)
        classifiers = [
            member_class(entry["kind"]).load(folder / str(n), LabelSpace(tuple(entry["labels"])))
            for n, entry in enumerate(index["classifiers"])
        ]
        return cls(labels, classifiers)
