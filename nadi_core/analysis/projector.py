"""The child process of `draw_map`: vectors on standard input, coordinates on standard output."""

import io
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _tsne(vectors: NDArray[np.float32]) -> Any:
    from sklearn.manifold import TSNE

    return TSNE(perplexity=min(30, (len(vectors) - 1) / 3), random_state=0)


def _umap(vectors: NDArray[np.float32]) -> Any:
    from sklearn.neighbors import NearestNeighbors
    from umap.umap_ import UMAP

    # umap's own search is approximate, and has to be compiled first.
    # Between unit vectors, the default Euclidean distance ranks as the cosine does.
    count = min(15, len(vectors) - 1)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(vectors)
    distances, rows = search.kneighbors(vectors)
    return UMAP(  # type: ignore[no-untyped-call]
        n_neighbors=count,
        precomputed_knn=(rows, distances.astype(np.float32)),
        min_dist=0.3,
        init="pca",
        random_state=0,
        n_jobs=1,
    )


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    vectors = np.load(io.BytesIO(sys.stdin.buffer.read()))
    reducer = {"tsne": _tsne, "umap": _umap}[sys.argv[1]](vectors)
    result = io.BytesIO()
    np.save(result, reducer.fit_transform(vectors).astype(np.float32))
    sys.stdout.buffer.write(result.getvalue())


if __name__ == "__main__":
    main()
