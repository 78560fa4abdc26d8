import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nadi_core import NadiError
from nadi_core.analysis import projection
from nadi_core.analysis.projection import MAP_ROWS, TweetMap, draw_map
from nadi_core.corpus import Corpus


def test_umap_keeps_clusters_apart_in_another_process(monkeypatch):
    random = np.random.default_rng(0)
    cluster = np.arange(48) % 2
    vectors = np.eye(12)[cluster] + random.normal(scale=0.05, size=(48, 12))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    monkeypatch.setitem(MAP_ROWS, "umap", 40)
    # In a new environment, compiling umap takes far longer than interpreting it for 40 points.
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    drawn = draw_map(vectors.astype(np.float32))

    assert drawn.points.shape == (40, 2) and (np.diff(drawn.rows) > 0).all()
    nearest = cdist(drawn.points, drawn.points).argsort(axis=1)[:, 1:6]
    assert (cluster[drawn.rows][nearest] == cluster[drawn.rows][:, None]).all()
    assert "umap" not in sys.modules


def test_tsne_of_two_labels_is_cached(workspace, model, tweets):
    arabic = [row for row, code in enumerate(tweets.gold) if code in ("KW", "BH")]
    tweets = Corpus.join([tweets, Corpus.of(["no Arabic, so no place"], ["KW"])])
    drawn = workspace.map(model, tweets, "tsne", ["KW", "BH"])
    assert drawn.rows.tolist() == arabic
    assert np.isfinite(drawn.points).all()
    assert workspace.map(model, tweets, "tsne", ["BH", "KW"]).points is drawn.points
    with pytest.raises(NadiError, match="at least 5 tweets, not 0"):
        workspace.map(model, tweets, "tsne", ["SO"])
    assert workspace.place(model, tweets, drawn, tweets.texts[drawn.rows[3]]) == (*drawn.points[3],)
    assert workspace.place(model, tweets, drawn, "hello") is None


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


def test_a_failed_child_gives_one_line(tmp_path, monkeypatch):
    (tmp_path / "child.py").write_text("raise MemoryError('no room')")
    monkeypatch.setattr(projection, "_PROJECTOR", tmp_path / "child.py")
    with pytest.raises(NadiError, match=r"^The map could not be drawn: MemoryError: no room\.$"):
        draw_map(np.eye(6))
