import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import nadi_core
from nadi_core.text import Words
from nadi_core.word_cache import WordCache
from nadi_core.workspace.sample import sample_corpus

BATCHES = st.lists(st.lists(st.text("ابتأ ", max_size=12), max_size=4), max_size=6)


def features(words):
    return np.column_stack([words.lengths, words.hashes % 997]).astype(np.float32)


@given(BATCHES, st.integers(1, 6))
def test_a_cache_of_any_size_gives_what_would_be_computed(batches, capacity):
    cache = WordCache(capacity)
    for words in map(Words, batches):
        np.testing.assert_array_equal(cache.rows(words, features), features(words))


def test_only_new_words_are_computed_and_a_copy_knows_none():
    cache, computed = WordCache(), []

    def noting(words):
        computed.extend(words.folded_strings)
        return features(words)

    cache.rows(Words(["وايد زين"]), features)
    cache.rows(Words(["وايد حلو"]), noting)
    assert computed == ["حلو"]
    pickle.loads(pickle.dumps(cache)).rows(Words(["وايد"]), noting)
    assert computed == ["حلو", "وايد"]


def test_threads_share_a_cache_that_is_always_full():
    cache, texts = WordCache(16), sample_corpus().texts[:300]

    def agrees(text):
        return np.array_equal(cache.rows(Words([text]), features), features(Words([text])))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, texts))


def test_answers_do_not_depend_on_what_a_model_has_read():
    texts, used = sample_corpus().texts[:200], nadi_core.load()
    for start in range(0, 100, 3):
        used.scores(texts[start : start + start % 4])
    np.testing.assert_array_equal(
        used.scores(texts).probabilities, nadi_core.load().scores(texts).probabilities
    )
