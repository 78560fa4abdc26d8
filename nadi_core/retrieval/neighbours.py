"""Finding the labelled tweets, of a reference corpus, that are most similar to a text."""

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
    """A tweet of the reference corpus that is similar to some text.

    Attributes:
        row: The tweet's position in the reference corpus.
        id: Its id there.
        text: Its text.
        label: Its gold label.
        similarity: The cosine similarity of the two texts' vectors, which is at most 1.
    """

    row: int
    id: str
    text: str
    label: str
    similarity: float


def tally(neighbours: Iterable[Neighbour]) -> dict[str, int]:
    """Count the neighbours of each label, commonest first. A tie goes to the nearer tweet."""
    return dict(Counter(neighbour.label for neighbour in neighbours).most_common())


@dataclass(frozen=True, eq=False)
class NeighbourTable:
    """The neighbours of many texts, as arrays of shape (n_texts, k) with the nearest first.

    Where a text has fewer than k neighbours, `rows` is filled with -1 and `similarities` with NaN.
    """

    reference: Corpus
    rows: Ints
    similarities: Floats

    @property
    def labels(self) -> Strings:
        """Each neighbour's gold label, or "" where there is no neighbour."""
        return np.append(self.reference.gold_array, "")[self.rows]

    def of(self, tweet: int) -> list[Neighbour]:
        """Return the neighbours of the text at this position."""
        ids, texts, gold = self.reference.ids, self.reference.texts, self.reference.require_gold()
        found = zip(self.rows[tweet].tolist(), self.similarities[tweet].tolist(), strict=True)
        return [Neighbour(r, ids[r], texts[r], gold[r], near) for r, near in found if r >= 0]


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    """Searches a labelled reference corpus. Get one from `Workspace.search`.

    A text is never its own neighbour, and nor is a copy with the same Arabic letters. A text with
    no Arabic letters has no neighbours and is never found as one.
    """

    reference: Corpus
    index: VectorIndex
    embed: Callable[[Sequence[str]], Floats]

    def nearest(self, text: str, k: int = NEIGHBOURS, label: str | None = None) -> list[Neighbour]:
        """Return the reference tweets that are most similar to a text, nearest first.

        Args:
            text: Any text.
            k: How many to return at most.
            label: If given, only reference tweets with this gold label are searched.

        Example:
            >>> import nadi_core
            >>> from nadi_core.workspace import Workspace
            >>> workspace = Workspace()
            >>> search = workspace.search(nadi_core.load(), workspace.default("reference"))
            >>> [neighbour.label for neighbour in search.nearest("شلونك اليوم", k=2, label="KW")]
            ['KW', 'KW']
        """
        return self.table([text], k, label).of(0)

    def table(
        self, texts: Sequence[str], k: int = NEIGHBOURS, label: str | None = None
    ) -> NeighbourTable:
        """Return the neighbours of many texts at once. The options are those of `nearest`."""
        return self.table_of_vectors(self.embed(texts), row_hashes(texts), k, label)

    def table_of_vectors(
        self, vectors: Floats, hashes: Ints, k: int = NEIGHBOURS, label: str | None = None
    ) -> NeighbourTable:
        """Return what `table` does, for texts that have already been embedded and hashed."""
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
