"""The member that `nadi tune` makes: an ensemble, and a linear correction to its scores."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import ModelError, require_known_format
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Embeds, Member, member_logits
from nadi_core.members.kinds import member_class
from nadi_core.members.linear import LinearMember
from nadi_core.scores import log_softmax
from nadi_core.support.arrays import Floats, Mask
from nadi_core.text.batches import Batch

# Versions 1 and 2 have a `PartialCorrection`. Version 1 has only the first two blocks of features.
FORMAT_VERSION = 3
_INDEX, _DENSE, _WORDS = "tuned.json", "dense.safetensors", "words"


@dataclass(frozen=True, eq=False)
class BaseEnsemble:
    """The voting members of the model that was tuned, and how it combined them."""

    labels: LabelSpace
    members: Mapping[str, Member]
    combiner: Combiner

    def read(self, batch: Batch) -> tuple[Floats, list[Floats]]:
        """Return log-probabilities (rows by labels), and blocks of features (rows by dimensions).

        The blocks are the probabilities' square roots; the first embedding that a member has, both
        scaled to a length of one half and as it is; and each counted member's centred logits.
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


class PartialCorrection(NamedTuple):
    """How members that were tuned before format 3 treat the labels that had no example."""

    # The labels that had examples. The correction moves probability only among these.
    examples: Mask
    # Every other label keeps the base's probability, multiplied by its weight here.
    weights: Floats

    def apply(self, base: Floats, logits: Floats) -> Floats:
        """Return the corrected logits, given the base's log-probabilities."""
        result = base + np.log(self.weights, dtype=np.float32)
        total = np.logaddexp.reduce(base[:, self.examples], axis=1, keepdims=True)
        result[:, self.examples] = total + log_softmax(logits[:, self.examples])
        return result


@dataclass(frozen=True, eq=False)
class TunedMember:
    """Its logits are `scale` times the base's, plus those of `words` and of the `dense` layer."""

    kind: ClassVar[str] = "tuned"

    base: BaseEnsemble
    scale: float
    words: LinearMember
    # Weights for the base's blocks of features, as features by labels.
    dense: Floats
    partial: PartialCorrection | None = None

    @property
    def labels(self) -> LabelSpace:
        return self.base.labels

    def logits(self, batch: Batch) -> Floats:
        base, blocks = self.base.read(batch)
        features = np.hstack(blocks, dtype=np.float32)[:, : len(self.dense)]
        logits = self.scale * base + self.words.logits(batch) + features @ self.dense
        return log_softmax(logits if self.partial is None else self.partial.apply(base, logits))

    def embed(self, batch: Batch) -> Floats:
        """Return the probabilities' square roots, beside any embedding at a length of one half."""
        *blocks, _ = self.base.read(batch)[1]
        return np.hstack(blocks[:2], dtype=np.float32)

    def save(self, folder: Path) -> None:
        for name, member in [*enumerate(self.base.members.values()), (_WORDS, self.words)]:
            (folder / str(name)).mkdir()
            member.save(folder / str(name))
        arrays: dict[str, Floats | Mask] = {"dense": self.dense}
        index = {
            "format": FORMAT_VERSION,
            "members": {
                name: {"kind": member.kind, "labels": member.labels.codes}
                for name, member in self.base.members.items()
            },
            "combiner": asdict(self.base.combiner),
            "scale": self.scale,
        }
        if self.partial is not None:
            arrays["taught"] = self.partial.examples
            index["untaught_weight"] = self.partial.weights.tolist()
        (folder / _DENSE).write_bytes(save(arrays))
        (folder / _INDEX).write_text(json.dumps(index), "utf-8")

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        index, arrays = json.loads((folder / _INDEX).read_bytes()), load_file(folder / _DENSE)
        require_known_format(index["format"], FORMAT_VERSION, folder, ModelError)
        partial = None
        if "taught" in arrays:
            partial = PartialCorrection(arrays["taught"], np.array(index["untaught_weight"]))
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
            partial,
        )
