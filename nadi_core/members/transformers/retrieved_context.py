"""An encoder that reads a tweet followed by its nearest training tweets and their labels."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.members.kinds import TWEETS_FILE
from nadi_core.members.transformers.base import TokenIds, read_member_file, write_member_file
from nadi_core.members.transformers.encoder import EncoderMember
from nadi_core.retrieval.index import VectorIndex
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch
from nadi_core.text.normalising import row_hashes

_VECTORS_FILE = "vectors.safetensors"

# (label code, tweet) pairs, nearest first.
Context = list[tuple[str, str]]


class ContextIndex:
    """Training tweets, found by the Euclidean distance of their vectors."""

    def __init__(self, tweets: Context, vectors: Floats) -> None:
        self.tweets = tweets
        self._index = VectorIndex(vectors, "euclidean", row_hashes([text for _, text in tweets]))

    @classmethod
    def build(cls, corpus: Corpus, embed: Callable[[Sequence[str]], Floats]) -> Self:
        """Index one copy of each tweet that has Arabic letters."""
        hashes, first_rows = np.unique(corpus.row_hashes, return_index=True)
        distinct = corpus.take(np.sort(first_rows[hashes != 0]))
        tweets = list(zip(distinct.require_gold(), distinct.texts, strict=True))
        return cls(tweets, embed(distinct.texts))

    def nearest(self, texts: Sequence[str], vectors: Floats, k: int) -> list[Context]:
        """Return up to `k` tweets for each text, but never the text itself or a copy of it."""
        found, _ = self._index.search(vectors, k, skip=row_hashes(texts))
        return [[self.tweets[row] for row in rows if row >= 0] for rows in found.tolist()]

    def save(self, folder: Path) -> None:
        (folder / TWEETS_FILE).write_text(json.dumps(self.tweets), "utf-8")
        (folder / _VECTORS_FILE).write_bytes(save({"vectors": self._index.vectors}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        tweets = [(code, text) for code, text in json.loads((folder / TWEETS_FILE).read_bytes())]
        return cls(tweets, load_file(folder / _VECTORS_FILE)["vectors"])


@dataclass(frozen=True, eq=False)
class ContextMember:
    """`retriever` finds the context, and `reader` classifies.

    The label tokens are the last rows of the reader's embeddings. The tokeniser does not know
    them, so no tweet can forge one.
    """

    kind: ClassVar[str] = "context"
    labels: LabelSpace
    retriever: EncoderMember
    reader: EncoderMember
    index: ContextIndex
    k: int
    context_length: int

    @property
    def label_tokens(self) -> dict[str, int]:
        first = self.reader.network.encoder.get_input_embeddings().num_embeddings - len(self.labels)
        return {code: first + column for column, code in enumerate(self.labels)}

    def tokens(self, texts: Sequence[str]) -> TokenIds:
        return [ids for ids, _ in self._inputs(texts)]

    def logits(self, batch: Batch) -> Floats:
        return self.reader.run(self.reader.network, self.tokens(batch.raw))

    def embed(self, batch: Batch) -> Floats:
        return self.retriever.embed(batch)

    def context(self, text: str) -> Context:
        return self._inputs([text])[0][1]

    def _inputs(self, texts: Sequence[str]) -> list[tuple[list[int], Context]]:
        """Return each text's ids with as much context as fits, and the tweets that fitted."""
        tokenise, label_tokens = self.reader.tokeniser, self.label_tokens
        contexts = self.index.nearest(texts, self.embed(Batch(texts)), self.k)
        retrieved = list({tweet for context in contexts for _, tweet in context})
        tokens_of = dict(zip(retrieved, tokenise(retrieved, bare=True), strict=True))
        inputs = []
        for (*ids, end), context in zip(tokenise(texts), contexts, strict=True):
            read = []
            for code, tweet in context:
                room = self.context_length - len(ids) - 1
                if room < 2:
                    break
                ids += [label_tokens[code], *tokens_of[tweet]][:room]
                read.append((code, tweet))
            inputs.append(([*ids, end], read))
        return inputs

    def save(self, folder: Path) -> None:
        for name, part in (("retriever", self.retriever), ("reader", self.reader)):
            (folder / name).mkdir()
            part.save(folder / name)
        self.index.save(folder)
        write_member_file(folder, k=self.k, context_length=self.context_length)

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        settings = read_member_file(folder)
        retriever, reader = (
            EncoderMember.load(folder / p, labels) for p in ("retriever", "reader")
        )
        index = ContextIndex.load(folder)
        return cls(labels, retriever, reader, index, settings["k"], settings["context_length"])
