"""Naive Bayes, with a small network that decides how far to trust each word's evidence.

Plain naive Bayes adds up all evidence as if it were independent, so a name seen twice counts like
a dialect word seen a thousand times. Here the counts are the same, and their weights are learnt.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.arrays import Floats, Ints
from nadi_core.labels import LabelSpace
from nadi_core.members.features import Source, keys_of, unit_features, units_of
from nadi_core.members.network import NETWORK_FILE, Network
from nadi_core.ngrams import KeyIndex, Runs
from nadi_core.text import Batch, Words

STEP = 1 / 16
FLAGS = 2
_SOURCES = "sources.json"


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each key and label, log(1 + count / smoothing), as `levels` (uint8) of `STEP`.

    A last row of zeros stands for unknown keys.
    """

    index: KeyIndex
    levels: Ints

    @cached_property
    def _table(self) -> Floats:
        return self.levels.astype(np.float32)

    def by_unit(self, words: Words, source: Source) -> Floats:
        """For each unit, how far it leans to each label, and last how common it is."""
        keys = keys_of(words, source)
        if source.endswith("grams"):
            levels = unit_features(words, source, self.index) @ self._table
            levels /= np.sqrt(keys.lengths.clip(1), dtype=np.float32)[:, None]
        else:
            levels = self.levels.take(self.index.find(keys.values), axis=0).astype(np.float32)
        size = levels.shape[1]
        centring = np.hstack([np.eye(size) - 1 / size, np.full((size, 1), 0.25 / size)])
        return np.asarray(levels @ (STEP * centring).astype(np.float32))

    def save(self, path: Path) -> None:
        # Most keys were seen under one or two labels, so only the cells that are set are kept.
        seen = self.levels > 0
        arrays = {"keys": self.index.keys, "seen": np.packbits(seen), "levels": self.levels[seen]}
        path.write_bytes(save(arrays))

    @classmethod
    def load(cls, path: Path, label_count: int) -> Self:
        stored = load_file(path)
        levels = np.unpackbits(stored["seen"], count=(len(stored["keys"]) + 1) * label_count)
        levels[np.flatnonzero(levels.view(bool))] = stored["levels"]
        return cls(KeyIndex(stored["keys"]), levels.reshape(-1, label_count))


def _first_times(texts: Runs) -> Ints:
    """The positions at which a text has a value for the first time, in order."""
    cells = texts.owners * len(texts.values) + texts.values
    return np.sort(np.unique(cells, return_index=True)[1])


class Tokens:
    """What the network reads of each word of each text.

    That is every source's evidence, then two flags: that the position holds a word,
    and that the text has had this word before.
    """

    def __init__(self, words: Words, evidence: Mapping[Source, Evidence]) -> None:
        texts = words.texts
        parts = {source: table.by_unit(words, source) for source, table in evidence.items()}
        self._pairs, self._pair_ids = parts.pop("pairs"), units_of(words, "pairs").values
        self._words, self._word_ids = np.hstack(list(parts.values())), texts.values
        self._flags = np.ones((len(texts.values), FLAGS), np.float32)
        self._flags[_first_times(texts), 1] = 0

    def at(self, positions: Ints) -> Floats:
        """Positions, counted through all texts, by features."""
        words = self._words.take(self._word_ids[positions], axis=0)
        pairs = self._pairs.take(self._pair_ids[positions], axis=0)
        return np.hstack([words, pairs, self._flags[positions]])


@dataclass(frozen=True, eq=False)
class BayesMember:
    kind: ClassVar[str] = "bayes"
    labels: LabelSpace
    evidence: Mapping[Source, Evidence]
    network: Network

    def logits(self, batch: Batch) -> Floats:
        return self._run("logits", batch.words)

    def embed(self, batch: Batch) -> Floats:
        return self._run("vector", batch.words)

    def _run(self, output: str, words: Words) -> Floats:
        tokens = Tokens(words, self.evidence)
        # A phrase said again is no new evidence, and no tweet teaches what to make of many repeats.
        fresh = _first_times(units_of(words, "pairs"))
        positions = Runs(fresh, np.searchsorted(fresh, words.texts.starts))

        def read(rows: Ints) -> Floats:
            flat = tokens.at(positions.take(rows).values)
            if not len(flat):
                return np.zeros((len(rows), 1, flat.shape[1]), np.float32)
            return flat.reshape(len(rows), -1, flat.shape[1])

        return self.network.run(output, positions.lengths, read)

    def save(self, folder: Path) -> None:
        (folder / _SOURCES).write_text(json.dumps(list(self.evidence)), "utf-8")
        (folder / NETWORK_FILE).write_bytes(self.network.serialised)
        for source, evidence in self.evidence.items():
            evidence.save(folder / f"{source}.safetensors")

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        evidence = {
            source: Evidence.load(folder / f"{source}.safetensors", len(labels))
            for source in json.loads((folder / _SOURCES).read_bytes())
        }
        return cls(labels, evidence, Network((folder / NETWORK_FILE).read_bytes()))
