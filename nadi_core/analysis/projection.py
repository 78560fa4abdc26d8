"""Tweets as points on a plane, with similar tweets close together."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nadi_core.data.messages import Message
from nadi_core.errors import InputError
from nadi_core.retrieval.index import VectorIndex
from nadi_core.support.arrays import Floats, Ints

Method = Literal["umap", "tsne", "pca"]
# A larger set is mapped by a random sample of this many rows.
MAP_ROWS: dict[Method, int] = {"umap": 40_000, "tsne": 10_000}
MIN_MAP_ROWS = 5


@dataclass(frozen=True, eq=False)
class TweetMap:
    """`points[i]` is the (x, y) of the corpus's row `rows[i]`. `rows` ascends."""

    rows: Ints
    points: Floats

    def place(self, vector: Floats, corpus_vectors: Floats) -> tuple[float, float]:
        """Return where a new tweet belongs, judging by its nearest tweets on the map."""
        whole = len(self.rows) == len(corpus_vectors)
        index = VectorIndex(corpus_vectors if whole else corpus_vectors[self.rows])
        (nearest,), (similarities,) = index.search(vector[None], min(10, len(index)))
        points = self.points[nearest]
        if similarities[0] > 0.9999:
            x, y = points[0]
        else:
            # The mean of neighbours in two clusters would lie in neither: take the tightest few.
            distances = np.linalg.norm(points[:, None] - points, axis=2)
            centre = (distances @ np.maximum(similarities, 0)).argmin()
            x, y = points[distances[centre].argsort()[:3]].mean(axis=0)
        return float(x), float(y)


def draw_map(vectors: Floats, method: Method = "umap", among: Ints | None = None) -> TweetMap:
    """Project unit vectors, or those at the positions `among`. The result is repeatable.

    PCA takes a moment. The others take seconds to minutes, and UMAP is compiled at its first use.
    """
    kinds = {"umap": _umap, "tsne": _tsne, "pca": _pca}
    if method not in kinds:
        raise InputError(f"Unknown kind of map {method!r}; the kinds are {', '.join(kinds)}.")
    rows = np.arange(len(vectors)) if among is None else among
    if len(rows) < MIN_MAP_ROWS:
        raise InputError(Message("too_few_to_map", fewest=MIN_MAP_ROWS, count=len(rows)))
    if len(rows) > (most := MAP_ROWS.get(method, MAP_ROWS["umap"])):
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    return TweetMap(rows, np.asarray(kinds[method](vectors[rows]), np.float32))


def _pca(vectors: Floats) -> Any:
    # Importing scikit-learn would take longer than this does.
    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    # The address rounds a lasso's corners to hundredths.
    return 100 * centred @ (axes * np.where(axes.sum(axis=0) < 0, -1, 1))


def _tsne(vectors: Floats) -> Any:
    from sklearn.manifold import TSNE

    return TSNE(perplexity=min(30, (len(vectors) - 1) / 3), random_state=0).fit_transform(vectors)


def _umap(vectors: Floats) -> Any:
    from sklearn.neighbors import NearestNeighbors
    from umap.umap_ import UMAP

    # umap's own search is approximate, and has to be compiled first.
    # Between unit vectors, the default Euclidean distance ranks as the cosine does.
    count = min(15, len(vectors) - 1)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(vectors)
    distances, rows = search.kneighbors(vectors)
    reducer: Any = UMAP(  # type: ignore[no-untyped-call]
        n_neighbors=count,
        precomputed_knn=(rows, distances.astype(np.float32)),
        min_dist=0.3,
        init="pca",
        random_state=0,
        n_jobs=1,
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return reducer.fit_transform(vectors)
