"""A convolutional network over SentencePiece sub-words."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from sentencepiece import SentencePieceProcessor

from nadi_core.labels import LabelSpace
from nadi_core.members.network import NETWORK_FILE, Network
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch
from nadi_core.text.hashing import RaggedArray
from nadi_core.text.normalising import Words

PADDING, UNKNOWN = 0, 1
_PIECES = "pieces.model"


def pieces_of(words: Words, splitter: SentencePieceProcessor) -> RaggedArray:
    """Return each text's sub-word ids. No piece spans two words, so each word is split once."""
    split = splitter.encode(words.folded_strings, num_threads=1) if words.count else []
    by_word = RaggedArray.of(
        np.fromiter(chain.from_iterable(split), np.int32), list(map(len, split))
    )
    return words.texts.expanded(by_word)


@dataclass(frozen=True, eq=False)
class CnnMember:
    kind: ClassVar[str] = "cnn"
    labels: LabelSpace
    splitter: SentencePieceProcessor
    network: Network

    def logits(self, batch: Batch) -> Floats:
        return self._run("logits", batch)

    def embed(self, batch: Batch) -> Floats:
        return self._run("vector", batch)

    def _run(self, output: str, batch: Batch) -> Floats:
        pieces = pieces_of(batch.words, self.splitter)
        return self.network.run(output, pieces.lengths, lambda rows: pieces.padded(rows, PADDING))

    def save(self, folder: Path) -> None:
        (folder / _PIECES).write_bytes(self.splitter.serialized_model_proto())
        (folder / NETWORK_FILE).write_bytes(self.network.serialised)

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        splitter = SentencePieceProcessor(model_proto=(folder / _PIECES).read_bytes())
        return cls(labels, splitter, Network((folder / NETWORK_FILE).read_bytes()))
