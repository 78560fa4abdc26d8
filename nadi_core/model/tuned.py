"""The member that `nadi tune` makes: an ensemble, and a linear correction to its scores."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save
from scipy.special import logsumexp

from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Embeds, Member, member_logits
from nadi_core.members.kinds import member_class
from nadi_core.members.linear import LinearMember
from nadi_core.scores import log_softmax
from nadi_core.support.arrays import Floats, Mask
from nadi_core.text.normalising import Batch

FORMAT_VERSION = 2
_INDEX, _DENSE, _WORDS = "tuned.json", "dense.safetensors", "words"


@dataclass(frozen=True, eq=False)
class BaseEnsemble:
    """The voting members of the model that was tuned, and how it combined them."""

    labels: LabelSpace
    members: Mapping[str, Member]
    combiner: Combiner

    def read(self, batch: Batch) -> tuple[Floats, list[Floats]]:
        """Log-probabilities (rows by labels), and blocks of features (rows by dimensions).

        The blocks are the probabilities' square roots; any member's embedding, at half a unit's
        length and as it is; and what each member makes of the text alone.
        """
        logits = {
            n: member_logits(self.members[n], batch, self.labels) for n in self.combiner.counted
        }
        log_probabilities = self.combiner(logits)
        blocks = [np.exp(log_probabilities / 2)]
        if embedder := next((m for m in self.members.values() if isinstance(m, Embeds)), None):
            vectors = embedder.embed(batch)
            blocks += [
                vectors / (2 * np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9),
                vectors,
            ]
        centred = [each - each.mean(axis=1, keepdims=True) for each in logits.values()]
        return log_probabilities, [*blocks, np.hstack(centred)]


def corrected(base: Floats, logits: Floats, taught: Mask, untaught_weight: Floats) -> Floats:
    """Log-probabilities, from the `base` ones and the correction's `logits` (both rows by labels).

    The correction only moves probability among the `taught` labels. The others keep theirs, times
    their `untaught_weight`, so a text that is unmistakably in one is still answered with it.
    """
    result = base + np.log(untaught_weight, dtype=np.float32)
    total = logsumexp(base[:, taught], axis=1, keepdims=True)
    result[:, taught] = total + log_softmax(logits[:, taught])
    return log_softmax(result)


@dataclass(frozen=True, eq=False)
class TunedMember:
    """The correction's logits are `scale` times the base's, plus `words`' and `dense`'s."""

    kind: ClassVar[str] = "tuned"

    base: BaseEnsemble
    scale: float
    words: LinearMember
    # The base's blocks of features by labels. Version 1 has only the first two blocks.
    dense: Floats
    taught: Mask
    untaught_weight: Floats

    @property
    def labels(self) -> LabelSpace:
        return self.base.labels

    def logits(self, batch: Batch) -> Floats:
        base, blocks = self.base.read(batch)
        features = np.hstack(blocks, dtype=np.float32)[:, : len(self.dense)]
        logits = self.scale * base + self.words.logits(batch) + features @ self.dense
        return corrected(base, logits, self.taught, self.untaught_weight)

    def embed(self, batch: Batch) -> Floats:
        """The probabilities' square roots, and any embedding at half a unit's length."""
        *blocks, _ = self.base.read(batch)[1]
        return np.hstack(blocks[:2], dtype=np.float32)

    def save(self, folder: Path) -> None:
        for name, member in [*enumerate(self.base.members.values()), (_WORDS, self.words)]:
            (folder / str(name)).mkdir()
            member.save(folder / str(name))
        (folder / _DENSE).write_bytes(save({"dense": self.dense, "taught": self.taught}))
        index = {
            "format": FORMAT_VERSION,
            "members": {
                name: {"kind": member.kind, "labels": member.labels.codes}
                for name, member in self.base.members.items()
            },
            "combiner": asdict(self.base.combiner),
            "scale": self.scale,
            "untaught_weight": self.untaught_weight.tolist(),
        }
        (folder / _INDEX).write_text(json.dumps(index), "utf-8")

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        index, arrays = json.loads((folder / _INDEX).read_bytes()), load_file(folder / _DENSE)
        if index["format"] > FORMAT_VERSION:
            raise ModelError(f"{folder} was written by a newer nadi; upgrade to open it.")
        members = {
            name: member_class(each["kind"]).load(
                folder / str(n), LabelSpace(tuple(each["labels"]))
            )
            for n, (name, each) in enumerate(index["members"].items())
        }
        return cls(
            BaseEnsemble(labels, members, Combiner.from_dict(index["combiner"])),
            index["scale"],
            LinearMember.load(folder / _WORDS, labels),
            arrays["dense"],
            arrays["taught"],
            np.array(index["untaught_weight"]),
        )
