"""The workspace: the user's corpora, with a model's cached scores, neighbours and maps of them."""

import hashlib
from collections.abc import Callable, Iterable

import numpy as np

from nadi_core.analysis.projection import Method, TweetMap, draw_map
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.model.answers import Votes
from nadi_core.model.model import Model
from nadi_core.retrieval.index import VectorIndex
from nadi_core.retrieval.neighbours import NeighbourSearch, NeighbourTable
from nadi_core.scores import Scores
from nadi_core.text.normalising import row_hashes
from nadi_core.workspace.cache import Arrays, Progress, by_steps, no_progress
from nadi_core.workspace.corpora import CorpusStore

SCORING = "Scoring the tweets"
INDEXING = "Indexing the tweets"
SEARCHING = "Finding neighbours"
MAPPING = "Drawing the map"


class Workspace(CorpusStore):
    """The folder of corpora that the app and `nadi data` use. Threads can share one.

    Its methods compute each result once. A result is cached on disk only if its corpora belong to
    the workspace. For any other corpus, such as an upload, it stays in memory and is freed with the
    `Corpus` object. Each method takes a `progress` function, which is called with the share that is
    done and a description of the step.

    Example:
        >>> workspace = Workspace()
        >>> workspace.default("reference").model_written  # the sample, until you add a corpus
        True
    """

    def votes(self, model: Model, corpus: Corpus, progress: Progress = no_progress) -> Votes:
        """Return `model.votes` for every row of a corpus, with the corpus's ids.

        Example:
            >>> import nadi_core
            >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "hello"])
            >>> Workspace().votes(nadi_core.load(), corpus).ensemble.predicted.tolist()
            ['EG', 'und']
        """
        reason_numbers = {"": 0}

        def score(rows: slice) -> Arrays:
            votes = model.votes(corpus.texts[rows])
            reasons = [
                reason_numbers.setdefault(r or "", len(reason_numbers)) for r in votes.reasons
            ]
            return {
                "ensemble": votes.ensemble.probabilities,
                "members": np.stack([s.probabilities for s in votes.members.values()], axis=1),
                "reasons": np.array(reasons, np.int32),
                **({} if votes.dialectness is None else {"dialectness": votes.dialectness}),
            }

        def build() -> Arrays:
            arrays = by_steps(len(corpus), score, progress, SCORING)
            return arrays | {"reason_texts": np.array(list(reason_numbers))}

        stored = self._cached(f"scores-{model.fingerprint}", build, corpus)
        members = {
            name: Scores(corpus.ids, model.labels, stored["members"][:, column], model.msa_apart)
            for column, name in enumerate(model.member_names)
        }
        texts = [text or None for text in stored["reason_texts"].tolist()]
        reasons = [texts[number] for number in stored["reasons"].tolist()]
        ensemble = Scores(corpus.ids, model.labels, stored["ensemble"], model.msa_apart)
        return Votes(ensemble, members, reasons, dialectness=stored.get("dialectness"))

    def index(self, model: Model, corpus: Corpus, progress: Progress = no_progress) -> VectorIndex:
        """Return an index of the corpus's embeddings, whose keys are its `row_hashes`."""
        embedder = _embedder(model)

        def embed(rows: slice) -> Arrays:
            hashes = row_hashes(corpus.texts[rows])
            # A row with no Arabic gets a zero vector, so that it is not similar to any text.
            vectors = embedder.embed(corpus.texts[rows]) * (hashes != 0)[:, None]
            return {"vectors": vectors, "hashes": hashes}

        stored = self._cached(
            f"index-{embedder.fingerprint}",
            lambda: by_steps(len(corpus), embed, progress, INDEXING),
            corpus,
        )
        return VectorIndex(stored["vectors"], keys=stored["hashes"])

    def search(
        self, model: Model, reference: Corpus, progress: Progress = no_progress
    ) -> NeighbourSearch:
        """Return a search for the tweets of `reference` that are most similar to any text.

        Args:
            model: The model whose `embed` measures similarity.
            reference: The labelled corpus to search.
            progress: Called as the corpus is indexed.

        Raises:
            NadiError: If `reference` has no labels.

        Example:
            >>> import nadi_core
            >>> reference = Corpus.of(["عاملة إيه دلوقتي", "واش راك لاباس"], ["EG", "DZ"])
            >>> search = Workspace().search(nadi_core.load(), reference)
            >>> search.nearest("عامل إيه النهارده")[0].label
            'EG'
        """
        reference.require_gold()
        index = self.index(model, reference, progress)
        return NeighbourSearch(reference, index, _embedder(model).embed)

    def neighbours(
        self, model: Model, corpus: Corpus, reference: Corpus, progress: Progress = no_progress
    ) -> NeighbourTable:
        """Return the ten nearest tweets of `reference` for every row of `corpus`.

        Raises:
            NadiError: If `reference` has no labels.

        Example:
            >>> import nadi_core
            >>> reference = Corpus.of(["عاملة إيه دلوقتي", "واش راك لاباس"], ["EG", "DZ"])
            >>> corpus = Corpus.of(["عامل إيه النهارده"])
            >>> table = Workspace().neighbours(nadi_core.load(), corpus, reference)
            >>> [neighbour.label for neighbour in table.of(0)]
            ['EG', 'DZ']
        """

        def build() -> Arrays:
            search = self.search(model, reference, progress)
            queries = self.index(model, corpus, progress)

            def find(rows: slice) -> Arrays:
                table = search.table_of_vectors(queries.vectors[rows], queries.keys[rows])
                return {"rows": table.rows, "similarities": table.similarities}

            return by_steps(len(corpus), find, progress, SEARCHING)

        key = f"neighbours-{_embedder(model).fingerprint}-{reference.fingerprint}"
        return NeighbourTable(reference, **self._cached(key, build, corpus, reference))

    def map(
        self,
        model: Model,
        corpus: Corpus,
        method: Method = "umap",
        labels: Iterable[str] = (),
        progress: Progress = no_progress,
    ) -> TweetMap:
        """Place a corpus's tweets on a plane, so that similar tweets lie close together.

        Args:
            model: The model whose `embed` measures similarity.
            corpus: The tweets. Those with no Arabic letters are left out.
            method: `"umap"` or `"tsne"`.
            labels: If any are given, only the tweets with these gold labels are placed.
            progress: Called as the corpus is indexed and mapped.

        Returns:
            The positions in `corpus` of the tweets that were placed (`rows`), and their coordinates
            (`points`, of shape (n_rows, 2)).

        Raises:
            NadiError: If `labels` are given and the corpus has none.

        Example:
            >>> import nadi_core
            >>> workspace = Workspace()
            >>> corpus = workspace.default("evaluation").sample(40)
            >>> workspace.map(nadi_core.load(), corpus, "tsne").points.shape
            (40, 2)
        """
        chosen = LabelSpace.of(labels)

        def build() -> Arrays:
            index = self.index(model, corpus, progress)
            # A zero vector is fairly near to every tweet, and would draw them all to itself.
            mapped = index.keys != 0
            if chosen:
                mapped &= chosen.columns(corpus.require_gold()) >= 0
            progress(0.0, MAPPING)
            drawn = draw_map(index.vectors, method, np.flatnonzero(mapped))
            progress(1.0, MAPPING)
            return {"rows": drawn.rows, "points": drawn.points}

        part = hashlib.sha256(repr(chosen.codes).encode()).hexdigest()[:8] if chosen else "all"
        key = f"map-{_embedder(model).fingerprint}-{method}-{part}"
        return TweetMap(**self._cached(key, build, corpus))

    def _cached(self, key: str, build: Callable[[], Arrays], *corpora: Corpus) -> Arrays:
        return self._cache.get(corpora[0], key, build, store=lambda: self._holds(*corpora))


def _embedder(model: Model) -> Model:
    """Return the model with all its labels, so that `--labels` needs no index or map of its own."""
    return model if model.labels == model.all_labels else model.select(labels=model.all_labels)
