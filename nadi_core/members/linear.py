"""A linear model over character n-grams, words and word pairs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self, cast

import numpy as np
from safetensors.numpy import load_file, save
from scipy.sparse import csr_array

from nadi_core.labels import LabelSpace
from nadi_core.members.features import (
    LONG_TEXT,
    OF_PAIRS,
    Source,
    keys_of,
    summed_rows,
    text_units,
    units_of,
)
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.hashing import KeyIndex, RaggedArray
from nadi_core.text.normalising import Batch

_BIAS = "bias.safetensors"


@dataclass(frozen=True, eq=False)
class Weights:
    """For each key, a weight a label: `levels` (int8) times the key's own `steps`."""

    index: KeyIndex
    levels: Ints
    steps: Floats

    @classmethod
    def quantised(cls, keys: Ints, weights: Floats) -> "Weights":
        steps = np.maximum(np.abs(weights).max(axis=1, keepdims=True) / 127, 1e-4).astype("f2")
        levels = np.rint(weights / steps).clip(-127, 127).astype(np.int8, order="C")
        return cls(KeyIndex(keys), levels, steps)

    def sums(self, keys: RaggedArray) -> Floats:
        """Runs of keys by labels. An unknown key adds nothing."""
        return summed_rows(self.index.find_runs(keys), self.levels, self._float_steps)

    @cached_property
    def _float_steps(self) -> Floats:
        return self.steps.ravel().astype(np.float32)


def length_factors(text_words: csr_array) -> Floats:
    """What each text's sum of weights is multiplied by, as a column."""
    distinct = np.diff(text_words.indptr)[:, None] + np.float32(1)
    return np.asarray(1 / np.maximum(np.sqrt(distinct), distinct / LONG_TEXT**0.5), np.float32)


@dataclass(frozen=True, eq=False)
class LinearMember:
    """A word's features depend on the word alone, so their weights are summed once a word."""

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
