import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nadi_core import NadiError
from nadi_core.analysis.projection import MAP_ROWS, TweetMap
from nadi_core.corpus import Corpus

DRAW = """
import functools, sys, numpy as np
from nadi_core.analysis import projection
projection.MAP_ROWS["umap"] = 40
if sys.argv[2] == "umap":
    from umap import umap_
    umap_.UMAP = functools.partial(umap_.UMAP, n_epochs=50)
drawn = projection.draw_map(np.load(sys.argv[1]), sys.argv[2])
np.savez(sys.argv[3], **vars(drawn))
"""


@pytest.mark.parametrize("method", ["umap", "pca"])
def test_a_map_of_a_sample_keeps_clusters_apart(tmp_path, method):
    cluster = np.arange(48) % 2
    vectors = np.eye(12)[cluster] + np.random.default_rng(0).normal(scale=0.05, size=(48, 12))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.save(given := tmp_path / "vectors.npy", vectors.astype(np.float32))
    # Compiling umap takes far longer than interpreting it for 40 points, in a process of its own.
    command = [sys.executable, "-c", DRAW, given, method, tmp_path / "map.npz"]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    with np.load(tmp_path / "map.npz") as stored:
        drawn = TweetMap(**stored)

    assert drawn.points.shape == (40, 2) and (np.diff(drawn.rows) > 0).all()
    nearest = cdist(drawn.points, drawn.points).argsort(axis=1)[:, 1:6]
    assert (cluster[drawn.rows][nearest] == cluster[drawn.rows][:, None]).all()


def test_tsne_of_two_labels_is_cached(workspace, model, tweets):
    arabic = [row for row, code in enumerate(tweets.gold) if code in ("KW", "BH")]
    tweets = Corpus.join([tweets, Corpus.of(["no Arabic, so no place"], ["KW"])])
    drawn = workspace.map(model, tweets, "tsne", ["KW", "BH"])
    assert drawn.rows.tolist() == arabic
    assert np.isfinite(drawn.points).all()
    assert workspace.map(model, tweets, "tsne", ["BH", "KW"]).points is drawn.points
    with pytest.raises(NadiError, match="at least 5 tweets, not 0"):
        workspace.map(model, tweets, "tsne", ["SO"])


@pytest.mark.parametrize("method", MAP_ROWS)
def test_the_samples_maps_ship(workspace, model, method):
    sample = workspace.corpus("sample")
    drawn = workspace.map(
        model, sample, method, progress=lambda *_: pytest.fail("run train/sample_maps.py")
    )
    assert drawn.points.shape == (len(sample), 2)


def test_a_new_tweet_lands_in_a_cluster_not_between_two():
    vectors = np.array([[1.0, 0.0]] * 6 + [[0.0, 1.0]] * 4)
    points = np.array([[0.0, 0.0]] * 6 + [[10.0, 10.0]] * 4)
    tweet_map = TweetMap(np.arange(10), points)
    assert tweet_map.place(np.array([0.8, 0.6]), vectors) == (0, 0)
    assert tweet_map.place(np.array([0.28, 0.96]), vectors) == (10, 10)
