"""The reference tweets that lie nearest to other tweets."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.retrieval.index import VectorIndex
from nadi_core.support.arrays import Floats, Ints, Strings
from nadi_core.text.normalising import row_hashes

NEIGHBOURS = 10


@dataclass(frozen=True)
class Neighbour:
    """A reference tweet, its position in the reference, and its cosine similarity."""

    row: int
    id: str
    text: str
    label: str
    similarity: float


def tally(neighbours: Iterable[Neighbour]) -> dict[str, int]:
    """How many have each label, most first. A tie goes to the label of the nearer tweet."""
    return dict(Counter(neighbour.label for neighbour in neighbours).most_common())


@dataclass(frozen=True, eq=False)
class NeighbourTable:
    """Tweets by neighbours, nearest first. An empty place has row -1 and similarity NaN."""

    reference: Corpus
    rows: Ints
    similarities: Floats

    @property
    def labels(self) -> Strings:
        """Each neighbour's gold code; "" in an empty place."""
        return np.append(self.reference.gold_array, "")[self.rows]

    def of(self, tweet: int) -> list[Neighbour]:
        """The neighbours of the tweet at this position."""
        ids, texts, gold = self.reference.ids, self.reference.texts, self.reference.require_gold()
        found = zip(self.rows[tweet].tolist(), self.similarities[tweet].tolist(), strict=True)
        return [Neighbour(r, ids[r], texts[r], gold[r], near) for r, near in found if r >= 0]


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    """A labelled reference, indexed by `embed`, with `row_hashes` as the index's keys.

    A tweet is never its own neighbour, nor is a copy that has the same letters. A text with no
    Arabic letters has no neighbours, and is nobody's.
    """

    reference: Corpus
    index: VectorIndex
    embed: Callable[[Sequence[str]], Floats]

    def nearest(self, text: str, k: int = NEIGHBOURS, label: str | None = None) -> list[Neighbour]:
        """The neighbours of one text, among all reference tweets or those of one `label`."""
        return self.table([text], k, label).of(0)

    def table(
        self, texts: Sequence[str], k: int = NEIGHBOURS, label: str | None = None
    ) -> NeighbourTable:
        """`nearest` for many texts."""
        return self.table_of_vectors(self.embed(texts), row_hashes(texts), k, label)

    def table_of_vectors(
        self, vectors: Floats, hashes: Ints, k: int = NEIGHBOURS, label: str | None = None
    ) -> NeighbourTable:
        """`table` for texts that have been embedded and hashed already."""
        rows = np.full((len(vectors), k), -1, dtype=np.int64)
        similarities = np.full((len(vectors), k), np.nan, dtype=np.float32)
        arabic = hashes != 0
        if label is None:
            found = self.index.search(vectors[arabic], k, hashes[arabic])
        else:
            among = np.flatnonzero(self.reference.gold_array == label)
            part = VectorIndex(self.index.vectors[among], keys=self.index.keys[among])
            places, measures = part.search(vectors[arabic], k, hashes[arabic])
            found = np.append(among, -1)[places], measures
        rows[arabic], similarities[arabic] = found
        blank = np.append(self.index.keys == 0, False)[rows]
        rows[blank], similarities[blank] = -1, np.nan
        return NeighbourTable(self.reference, rows, similarities)
