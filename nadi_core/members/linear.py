"""A linear model over character n-grams, words and word pairs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self, cast

import numpy as np
from safetensors.numpy import load_file, save
from scipy.sparse import csr_array

from nadi_core.labels import LabelSpace
from nadi_core.members.features import OF_PAIRS, Source, keys_of, text_units, units_of
from nadi_core.members.weights import Weights, length_damping
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch
from nadi_core.text.hashing import KeyIndex

_BIAS = "bias.safetensors"


def length_factors(text_words: csr_array) -> Floats:
    """Return a column with the factor that scales each text's sum of weights for its length."""
    return length_damping(np.diff(text_words.indptr))


@dataclass(frozen=True, eq=False)
class LinearMember:
    """Adds up a weight for each feature of a text. Each distinct word's are summed only once."""

    kind: ClassVar[str] = "linear"
    labels: LabelSpace
    weights: Mapping[Source, Weights]
    bias: Floats

    def logits(self, batch: Batch) -> Floats:
        words = batch.words
        by_word = np.zeros((words.count, len(self.labels)), np.float32)
        by_text = np.zeros((len(batch), len(self.labels)), np.float32)
        for source, weights in self.weights.items():
            keys = keys_of(words, source)
            if source in OF_PAIRS:
                by_text += weights.sums(units_of(words, source).distinct.expanded(keys))
            else:
                by_word += weights.sums(keys)
        text_words = text_units(words, "words")
        return np.asarray((by_text + text_words @ by_word) * length_factors(text_words) + self.bias)

    def save(self, folder: Path) -> None:
        (folder / _BIAS).write_bytes(save({"bias": self.bias}))
        for source, weights in self.weights.items():
            arrays = {"keys": weights.index.keys, "levels": weights.levels, "steps": weights.steps}
            (folder / f"{source}.safetensors").write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        stored = {path.stem: load_file(path) for path in sorted(folder.glob("*.safetensors"))}
        bias = stored.pop("bias")["bias"]
        weights = {
            cast(Source, source): Weights(KeyIndex(each["keys"]), each["levels"], each["steps"])
            for source, each in stored.items()
        }
        return cls(labels, weights, bias)
