import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nadi_core.corpus import Corpus
from nadi_core.retrieval import index
from nadi_core.retrieval.index import VectorIndex
from nadi_core.retrieval.neighbours import Neighbour, tally


@pytest.fixture(params=[True, False], ids=["faiss", "numpy"])
def either_search(request, monkeypatch):
    if request.param and not index.USE_FAISS:
        pytest.skip("faiss is not used on macOS")
    monkeypatch.setattr(index, "USE_FAISS", request.param)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_the_index_agrees_with_brute_force(either_search, metric):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(600, 8))
    if metric == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    keys = random.integers(100, size=600)
    rows, values = VectorIndex(vectors, metric, keys).search(vectors, 5, skip=keys)

    distances = np.where(keys[:, None] == keys, np.inf, cdist(vectors, vectors, metric))
    expected = np.sort(distances, axis=1)[:, :5]
    assert np.allclose(np.take_along_axis(distances, rows, 1), expected, atol=1e-5)
    assert np.allclose(1 - values if metric == "cosine" else values, expected, atol=1e-4)


def test_a_small_index_pads(either_search):
    small = VectorIndex(np.array([[0.0], [3.0]]), "euclidean")
    rows, distances = small.search(np.array([[1.0]]), 3, skip=np.array([0]))
    assert rows.tolist() == [[1, -1, -1]]
    assert np.array_equal(distances, [[2, np.nan, np.nan]], equal_nan=True)


def test_neighbours_are_the_most_similar_other_tweets(workspace, model, tweets):
    vectors = model.embed(tweets.texts)
    expected = np.argsort(-vectors @ vectors[7])[1:11].tolist()
    found = workspace.search(model, tweets).nearest(tweets.texts[7])
    assert [neighbour.row for neighbour in found] == expected
    assert (found[0].text, found[0].label) == (tweets.texts[expected[0]], tweets.gold[expected[0]])
    assert found[0].similarity == pytest.approx(vectors[7] @ vectors[expected[0]], abs=1e-5)

    table = workspace.neighbours(model, tweets, tweets)
    assert table.rows[7].tolist() == expected
    assert table.labels[7].tolist() == [neighbour.label for neighbour in found]
    assert not (table.rows == np.arange(len(tweets))[:, None]).any()


def test_copies_and_rows_without_arabic_are_no_neighbours(workspace, model, tweets):
    text = tweets.texts[0]
    reference = Corpus.of([text, f"@USER {text} 😂", "hello", tweets.texts[1]], ["MA"] * 4)
    search = workspace.search(model, reference)
    assert [neighbour.row for neighbour in search.nearest(text)] == [3]
    assert search.nearest("hello") == search.nearest("") == []


def test_searching_within_a_label(workspace, model, tweets):
    search = workspace.search(model, tweets)
    everyone = search.nearest(tweets.texts[0], k=len(tweets))
    kuwaiti = search.nearest(tweets.texts[0], k=2, label="KW")
    assert [n.id for n in kuwaiti] == [n.id for n in everyone if n.label == "KW"][:2]
    assert len(kuwaiti) == 2
    assert search.nearest(tweets.texts[0], label="SO") == []


def test_a_tie_in_the_tally_goes_to_the_nearer():
    neighbours = [Neighbour(0, "", "", code, 0.5) for code in ["QA", "KW", "BH", "BH", "KW"]]
    assert list(tally(neighbours).items()) == [("KW", 2), ("BH", 2), ("QA", 1)]
