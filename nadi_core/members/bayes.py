"""Naive Bayes, with a small network that decides how far to trust each word's evidence.

Plain naive Bayes adds up all evidence as if it were independent, so a name seen twice counts like
a dialect word seen a thousand times. Here the counts are the same, and their weights are learnt.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self, cast

import numpy as np
from safetensors.numpy import load_file

from nadi_core.labels import LabelSpace
from nadi_core.members.features import Source, keys_of, units_of
from nadi_core.members.network import NETWORK_FILE, Network
from nadi_core.members.weights import summed_rows
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.batches import Batch
from nadi_core.text.hashing import KeyIndex, RaggedArray
from nadi_core.text.normalising import Words

STEP = 1 / 16
FLAGS = 2
_FLAGS_BY_NOVELTY = np.array([[1, 1], [1, 0]], np.float32)
_TABLES = "sources.json"


def source_of(table: str) -> Source:
    """Return the source of features that a table is named after: `words` for `pooled.words`."""
    return cast(Source, table.rpartition(".")[2])


@dataclass(frozen=True, eq=False)
class Evidence:
    """A table of naive Bayes counts for one source of features.

    `levels` (uint8) has a row for each key and a column for each label, and holds log(1 + count /
    smoothing) as a whole number of `STEP`s. Its last row is all zeros, and stands for unknown keys.
    """

    index: KeyIndex
    levels: Ints

    def by_unit(self, words: Words, source: Source) -> Floats:
        """Return the evidence of each distinct word or pair, of shape (n_units, n_labels + 1).

        A label's column says how much that label is favoured. The last says how common the unit is.
        """
        keys, size = keys_of(words, source), self.levels.shape[1]
        if source.endswith(("grams", "joints")):
            levels = summed_rows(self.index.find_known(keys), self.levels)
            levels /= np.sqrt(keys.lengths.clip(1), dtype=np.float32)[:, None]
        else:
            levels = self.levels.take(self.index.find(keys.values), axis=0).astype(np.float32)
        centring = np.hstack([np.eye(size) - 1 / size, np.full((size, 1), 0.25 / size)])
        return np.asarray(levels @ (STEP * centring).astype(np.float32))

    def save(self, path: Path) -> None:
        # Most keys occur under only one or two labels, so only the cells that are not zero are
        # stored. Keys are stored as the gaps between them, with their first bytes together, then
        # their second bytes and so on, which compresses well.
        seen = self.levels > 0
        gaps = np.diff(self.index.keys, prepend=np.uint32(0)).astype("<u4").view(np.uint8)
        planes = gaps.reshape(-1, 4).T.copy()
        np.savez_compressed(path, gaps=planes, seen=np.packbits(seen), levels=self.levels[seen])

    @classmethod
    def load(cls, path: Path, label_count: int) -> Self:
        if path.exists():
            with np.load(path) as packed:
                stored = dict(packed)
            keys = stored["gaps"].T.copy().view("<u4").cumsum(dtype=np.uint32)
        else:
            # Version 1 of the model format did not pack its tables.
            stored = load_file(path.with_suffix(".safetensors"))
            keys = stored["keys"]
        levels = np.unpackbits(stored["seen"], count=(len(keys) + 1) * label_count)
        levels[np.flatnonzero(levels.view(bool))] = stored["levels"]
        return cls(KeyIndex(keys), levels.reshape(-1, label_count))


class Tokens:
    """The network's input for each word of each text.

    It is each table's evidence followed by two flags. The first says that the position holds a
    word, and the second that the word has already occurred in the text.
    """

    def __init__(self, words: Words, evidence: Mapping[str, Evidence]) -> None:
        # Each part is a matrix of features, with the row of that matrix for each word of each text.
        self._parts = [
            (table.by_unit(words, source_of(name)), units_of(words, source_of(name)).values)
            for name, table in evidence.items()
        ]
        self._parts.append((_FLAGS_BY_NOVELTY, words.texts.firsts.view(np.uint8)))

    def at(self, positions: Ints) -> Floats:
        """Return the features of the words at these positions, counted through all the texts."""
        return np.hstack([table.take(rows[positions], axis=0) for table, rows in self._parts])


@dataclass(frozen=True, eq=False)
class BayesMember:
    kind: ClassVar[str] = "bayes"
    labels: LabelSpace
    evidence: Mapping[str, Evidence]
    network: Network

    def logits(self, batch: Batch) -> Floats:
        return self._run("logits", batch.words)

    def embed(self, batch: Batch) -> Floats:
        return self._run("vector", batch.words)

    def _run(self, output: str, words: Words) -> Floats:
        tokens = Tokens(words, self.evidence)
        # Repeated word pairs are skipped. They are no new evidence, and the network has seen too
        # few repeats in training to know that.
        pairs = units_of(words, "pairs")
        positions = RaggedArray(np.flatnonzero(pairs.firsts), pairs.distinct.starts)

        def read(rows: Ints) -> Floats:
            flat = tokens.at(positions.take(rows).values)
            if not len(flat):
                return np.zeros((len(rows), 1, flat.shape[1]), np.float32)
            return flat.reshape(len(rows), -1, flat.shape[1])

        return self.network.run(output, positions.lengths, read)

    def save(self, folder: Path) -> None:
        (folder / _TABLES).write_text(json.dumps(list(self.evidence)), "utf-8")
        (folder / NETWORK_FILE).write_bytes(self.network.serialised)
        for name, evidence in self.evidence.items():
            evidence.save(folder / f"{name}.npz")

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        evidence = {
            name: Evidence.load(folder / f"{name}.npz", len(labels))
            for name in json.loads((folder / _TABLES).read_bytes())
        }
        return cls(labels, evidence, Network((folder / NETWORK_FILE).read_bytes()))
