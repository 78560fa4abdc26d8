"""The child process of `draw_map`: vectors on standard input, coordinates on standard output."""

import io
import os
import sys
from typing import Any

import numpy as np


def _reducer(method: str, rows: int) -> Any:
    if method == "tsne":
        from sklearn.manifold import TSNE

        return TSNE(perplexity=min(30, (rows - 1) / 3), random_state=0)

    from umap import UMAP

    # Between unit vectors, the default Euclidean distance ranks as the cosine does.
    return UMAP(n_neighbors=min(15, rows - 1), min_dist=0.3, init="pca", random_state=0, n_jobs=1)


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    vectors = np.load(io.BytesIO(sys.stdin.buffer.read()))
    points = _reducer(sys.argv[1], len(vectors)).fit_transform(vectors)
    result = io.BytesIO()
    np.save(result, points.astype(np.float32))
    sys.stdout.buffer.write(result.getvalue())


if __name__ == "__main__":
    main()
