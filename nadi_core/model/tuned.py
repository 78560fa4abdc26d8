"""The member that `nadi tune` makes: an ensemble, and a linear correction to its scores."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import ModelError, require_known_format
from nadi_core.labels import MSA, LabelSpace
from nadi_core.members.base import Embeds, Member, member_logits
from nadi_core.members.kinds import member_class
from nadi_core.members.linear import LinearMember
from nadi_core.scores import log_softmax
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.batches import Batch
from nadi_core.text.normalising import code_points

# Versions 1 and 2 have a `PartialCorrection`. Version 1 has only the first two blocks of features,
# and only version 4 has the last block, `second_opinions` and `regions`.
FORMAT_VERSION = 4
_INDEX, _DENSE, _WORDS = "tuned.json", "dense.safetensors", "words"

# The kinds of character that `writing_habits` looks for. Stored weights depend on this order.
# Capitals are left out because placeholders, such as URL and USER, are written in them.
_HABITS = (
    *(".", ",", "،", "?", "؟", "!", ":;؛", '"«»“”', "()[]", "-–—"),
    *("abcdefghijklmnopqrstuvwxyz", "0123456789", "٠١٢٣٤٥٦٧٨٩"),
    # In UTF-16, most emoji start with one of the first three code units. The rest are dingbats.
    "\ud83c\ud83d\ud83e" + "".join(map(chr, range(0x2600, 0x27C0))),
)
_HANDLES_AND_LINKS = re.compile(r"(?:[@#]|https?://|www\.)\S+")


@dataclass(frozen=True, eq=False)
class BaseEnsemble:
    """The voting members of the model that was tuned, and how it combined them."""

    labels: LabelSpace
    members: Mapping[str, Member]
    combiner: Combiner
    # Members that the model only showed, whose scores are now averaged with the combiner's.
    second_opinions: tuple[str, ...] = ()

    def counted_logits(self, batch: Batch) -> dict[str, Floats]:
        """Return the logits of each member that the combiner counts."""
        counted = self.combiner.counted
        return {name: member_logits(self.members[name], batch, self.labels) for name in counted}

    def read(self, batch: Batch) -> tuple[Floats, list[Floats]]:
        """Return logits (rows by labels), and blocks of features (rows by dimensions).

        The blocks are the probabilities' square roots; the first embedding that a member has, both
        scaled to a length of one half and as it is; each counted member's centred logits; and the
        texts' `writing_habits`.
        """
        logits = self.counted_logits(batch)
        log_probabilities = self.combiner(logits)
        blocks = [np.exp(log_probabilities / 2)]
        if embedder := next((m for m in self.members.values() if isinstance(m, Embeds)), None):
            vectors = embedder.embed(batch)
            blocks += [
                vectors / (2 * np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9),
                vectors,
            ]
        centred = [each - each.mean(axis=1, keepdims=True) for each in logits.values()]
        blocks += [np.hstack(centred), writing_habits(batch.raw)]
        others = self.combiner.members(
            {n: member_logits(self.members[n], batch, self.labels) for n in self.second_opinions}
        )
        return np.mean([log_probabilities, *others.values()], axis=0), blocks


def writing_habits(texts: Sequence[str]) -> Floats:
    """Return a 0/1 matrix of which texts have each kind of punctuation, digit, Latin or emoji.

    The members read only Arabic words, since the rest means something different in each source.
    Within one source it often goes with the dialect, as French words do with the Maghreb's.
    """
    points = code_points([_HANDLES_AND_LINKS.sub("", text).replace("\n", " ") for text in texts])
    ends_text = points == ord("\n")
    found = np.zeros((len(texts), 1 + len(_HABITS)), np.float32)
    found[np.cumsum(ends_text) - ends_text, _habit_of_point()[points]] = 1
    return found[:, 1:]


@cache
def _habit_of_point() -> Ints:
    """Return each UTF-16 code unit's position in `_HABITS`, from 1, or 0 if it is in none."""
    table = np.zeros(0x10000, np.uint8)
    for position, characters in enumerate(_HABITS, 1):
        table[list(map(ord, characters))] = position
    return table


def answer_by_region(logits: Floats, labels: LabelSpace, regions: Sequence[str]) -> Floats:
    """Return log-probabilities under which each of `regions` competes for the answer as a whole.

    A row's answer is its likeliest country, so a Gulf of six countries at 10% each would lose to
    Iraq at 15%. Where such a region is likelier than every rival, its best country takes just
    enough from the others in it to be the answer. The probability of the region does not change.
    """
    result = log_softmax(logits)
    if not regions:
        return result
    probabilities, inside = np.exp(result), labels.right_for(regions)
    dialects = probabilities * (np.array(labels.codes) != MSA)
    totals = probabilities @ inside.T
    own = inside[totals.argmax(axis=1)]
    total, rival = totals.max(axis=1), (dialects * ~own).max(axis=1)
    best = (probabilities * own).argmax(axis=1)
    # A lead of 1% survives rounding, and leaves the region's other countries above zero.
    needed, has = 1.01 * rival, probabilities[np.arange(len(best)), best]
    rows = np.flatnonzero((has < needed) & (needed < total))
    result[rows] += own[rows] * np.log((total - needed)[rows] / (total - has)[rows])[:, None]
    result[rows, best[rows]] = np.log(needed[rows])
    return result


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
    # The regions that were used as labels, for `answer_by_region`.
    regions: tuple[str, ...] = ()
    partial: PartialCorrection | None = None

    @property
    def labels(self) -> LabelSpace:
        return self.base.labels

    def logits(self, batch: Batch) -> Floats:
        base, blocks = self.base.read(batch)
        features = np.hstack(blocks, dtype=np.float32)[:, : len(self.dense)]
        logits: Floats = self.scale * base + self.words.logits(batch) + features @ self.dense
        if self.partial is not None:
            logits = self.partial.apply(base, logits)
        return answer_by_region(logits, self.labels, self.regions)

    def embed(self, batch: Batch) -> Floats:
        """Return the probabilities' square roots, beside any embedding at a length of one half."""
        *blocks, _, _ = self.base.read(batch)[1]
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
            "second_opinions": self.base.second_opinions,
            "scale": self.scale,
            "regions": self.regions,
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
        combiner = Combiner.from_dict(index["combiner"])
        return cls(
            BaseEnsemble(labels, members, combiner, tuple(index.get("second_opinions", ()))),
            index["scale"],
            LinearMember.load(folder / _WORDS, labels),
            arrays["dense"],
            tuple(index.get("regions", ())),
            partial,
        )
