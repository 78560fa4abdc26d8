"""Exact nearest-neighbour search over vectors."""

import sys
from typing import Literal

import numpy as np

from nadi_core.support.arrays import Floats, Ints

Metric = Literal["cosine", "euclidean"]

# faiss and torch each bring their own OpenMP, and on macOS the two can crash one process
# (pytorch#149201). The search is exact, so NumPy finds the same neighbours there.
USE_FAISS = sys.platform != "darwin"
# NumPy holds all the similarities of a block of queries in memory, so its blocks are smaller.
_QUERIES_AT_ONCE = 1_024 if USE_FAISS else 64
_FEW_QUERIES = 16


class VectorIndex:
    """A flat index, which compares a query with every vector.

    The `cosine` metric takes unit vectors and gives similarities, and `euclidean` gives distances.
    Rows with equal `keys` are copies of one text (see `row_hashes`), which a search can skip.
    """

    def __init__(self, vectors: Floats, metric: Metric = "cosine", keys: Ints | None = None):
        self.vectors = np.ascontiguousarray(vectors, dtype=np.float32)
        self.metric = metric
        self.keys = np.arange(len(vectors)) if keys is None else keys

    def __len__(self) -> int:
        return len(self.vectors)

    def search(self, queries: Floats, k: int, skip: Ints | None = None) -> tuple[Ints, Floats]:
        """Return each query's `k` nearest rows, and their similarities or distances.

        Both arrays have the shape (n_queries, k), with the nearest first. A query never finds a row
        whose key equals its entry in `skip`. If fewer than `k` rows are found, the rest is filled
        with -1 and NaN.
        """
        queries = np.ascontiguousarray(queries, dtype=np.float32)
        rows = np.full((len(queries), k), -1, dtype=np.int64)
        values = np.full((len(queries), k), np.nan, dtype=np.float32)
        for start in range(0, len(queries) if len(self) and k else 0, _QUERIES_AT_ONCE):
            part = slice(start, start + _QUERIES_AT_ONCE)
            spare = 0 if skip is None else self._most_copies(skip[part])
            found, measures = self._nearest(queries[part], min(k + spare, len(self)))
            if skip is not None:
                skipped = self.keys[found] == skip[part, None]
                order = np.argsort(skipped, axis=1, kind="stable")[:, :k]
                found = np.take_along_axis(np.where(skipped, -1, found), order, axis=1)
                measures = np.take_along_axis(np.where(skipped, np.nan, measures), order, axis=1)
            rows[part, : found.shape[1]] = found
            values[part, : found.shape[1]] = measures
        return rows, np.sqrt(np.maximum(values, 0)) if self.metric == "euclidean" else values

    def _most_copies(self, keys: Ints) -> int:
        _, copies = np.unique(self.keys[np.isin(self.keys, keys)], return_counts=True)
        return int(copies.max(initial=0))

    def _nearest(self, queries: Floats, k: int) -> tuple[Ints, Floats]:
        """Return the nearest rows, and their dot products or squared distances."""
        cosine = self.metric == "cosine"
        if USE_FAISS:
            return _faiss_nearest(queries, self.vectors, k, cosine)
        costs = -queries @ self.vectors.T
        if not cosine:
            costs = 2 * costs + (queries**2).sum(axis=1)[:, None] + (self.vectors**2).sum(axis=1)
        rows = np.argpartition(costs, k - 1, axis=1)[:, :k]
        rows = np.take_along_axis(rows, np.take_along_axis(costs, rows, 1).argsort(axis=1), 1)
        return rows, np.take_along_axis(costs, rows, 1) * (-1 if cosine else 1)


def _faiss_nearest(queries: Floats, vectors: Floats, k: int, cosine: bool) -> tuple[Ints, Floats]:
    import faiss

    metric = faiss.METRIC_INNER_PRODUCT if cosine else faiss.METRIC_L2
    threads = faiss.omp_get_max_threads()
    # A few queries gain nothing from threads, which would then spin on a core that others need.
    faiss.omp_set_num_threads(threads if len(queries) > _FEW_QUERIES else 1)
    # By default faiss uses BLAS only for hundreds of queries, though it is quicker from four.
    faiss.cvar.distance_compute_blas_threshold = 4 * vectors.shape[1]
    try:
        # Unlike an IndexFlat, this searches the vectors where they lie, with no second copy.
        measures, rows = faiss.knn(queries, vectors, k, metric)
    finally:
        faiss.omp_set_num_threads(threads)
    return rows, measures
