"""The labelled tweets that a context member reads beside each text."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.arrays import Floats
from nadi_core.corpus import Corpus
from nadi_core.retrieval.index import VectorIndex
from nadi_core.text import row_hashes

TWEETS_FILE = "tweets.json"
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
        """An index of one copy of each tweet that has Arabic letters."""
        hashes, first_rows = np.unique(row_hashes(corpus.texts), return_index=True)
        distinct = corpus.take(np.sort(first_rows[hashes != 0]))
        tweets = list(zip(distinct.require_gold(), distinct.texts, strict=True))
        return cls(tweets, embed(distinct.texts))

    def nearest(self, texts: Sequence[str], vectors: Floats, k: int) -> list[Context]:
        """Up to `k` tweets for each text, never the text itself or a copy with the same letters."""
        found, _ = self._index.search(vectors, k, skip=row_hashes(texts))
        return [[self.tweets[row] for row in rows if row >= 0] for rows in found.tolist()]

    def save(self, folder: Path) -> None:
        (folder / TWEETS_FILE).write_text(json.dumps(self.tweets), "utf-8")
        (folder / _VECTORS_FILE).write_bytes(save({"vectors": self._index.vectors}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        tweets = [(code, text) for code, text in json.loads((folder / TWEETS_FILE).read_bytes())]
        return cls(tweets, load_file(folder / _VECTORS_FILE)["vectors"])
