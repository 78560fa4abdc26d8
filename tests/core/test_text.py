import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.text.hashing import KeyIndex, RaggedArray, gram_keys, word_keys
from nadi_core.text.normalising import (
    Words,
    code_points,
    normalise,
    normalise_all,
    row_hashes,
    spell_all,
)

ARABIC = st.text("اأبتةهيىكکوگ َّـ\n@a1😀", max_size=30)
TEXTS = st.lists(ARABIC | st.text(max_size=30), max_size=6)


@pytest.mark.parametrize(
    "decorated",
    [
        "@someone شلونك اليوم https://example.com/مقال",
        "شْلُونَك اليـــوم 😀😀",
        "USER شلونك NEWLINE اليوم URL EMOJI",
        "حسابشخصي شلونك اليوم رابطويب",
        "\u200fشلونك\u00a0\nاليوم!!! ٢٠٢٤",
        "ﺷﻠﻮﻧﻚ ﺍﻟﻴﻮﻡ",
    ],
)
def test_decorations_are_dropped(decorated):
    assert spell_all([decorated]) == ["شلونك اليوم"]


def test_spelling_is_kept_until_it_is_folded():
    assert spell_all(["أحلى مدرسة مررررة"]) == ["أحلى مدرسة مررة"]
    assert normalise("أحلى مدرسة مررررة") == "احلي مدرسه مره"


@given(TEXTS)
def test_a_batch_is_normalised_as_its_texts_are_alone(texts):
    assert normalise_all(texts) == [normalise(text) for text in texts]


@given(TEXTS)
def test_words_spell_out_their_texts(texts):
    words = Words(texts)
    rows = np.split(words.texts.values, words.texts.starts)[1:-1]
    assert [" ".join(words.folded_strings[i] for i in row) for row in rows] == normalise_all(texts)
    assert words.count == len(set(" ".join(spell_all(texts)).split()))


def test_rows_with_the_same_letters_share_a_hash():
    same, spaced, other, none = row_hashes(["أهلا وسهلا", "@a اهلا و سهلاا!", "أهلا بيك", "hello"])
    assert same == spaced != other
    assert none == 0


@given(st.lists(st.text("ابت", min_size=1, max_size=8), max_size=5))
def test_gram_keys_stand_one_to_one_for_a_words_grams(words):
    orders = (2, 3, 5)
    keys = gram_keys(code_points(words), orders)
    grams = [
        [f" {w} "[at : at + n] for at in range(len(w) + 1) for n in orders if at + n <= len(w) + 2]
        for w in words
    ]
    assert keys.lengths.tolist() == list(map(len, grams))
    flat = [gram for own in grams for gram in own]
    pairs = set(zip(flat, keys.values.tolist(), strict=True))
    assert len(pairs) == len(set(flat)) == len(set(keys.values.tolist()))


def test_the_hashing_that_stored_weights_depend_on_does_not_change():
    points = code_points(["شلونك"])
    assert word_keys(points).tolist() == [405527406]
    assert gram_keys(points, (7,)).values.tolist() == [1201141618]
    assert row_hashes(["شلونك"]).tolist() == [10550698303199936022]


KEYS = st.lists(st.integers(0, 40) | st.integers(2**32 - 3, 2**32 - 1) | st.integers(0, 2**32 - 1))


@given(KEYS, KEYS)
def test_the_key_index_agrees_with_a_dictionary(known, asked):
    keys = sorted(set(known))
    places = {key: place for place, key in enumerate(keys)}
    found = KeyIndex(np.array(keys, np.uint32)).find(np.array(known + asked, np.uint32))
    assert found.tolist() == [places.get(key, len(keys)) for key in known + asked]


def test_runs_are_taken_and_padded():
    runs = RaggedArray.of(np.array([5, 6, 7]), [2, 0, 1])
    assert runs.padded(np.array([2, 1, 0]), -1).tolist() == [[7, -1], [-1, -1], [5, 6]]
    assert runs.padded(np.array([1]), -1).tolist() == [[-1]]


@given(st.lists(st.lists(st.integers(0, 4), max_size=5), max_size=5))
def test_runs_agree_with_lists(rows):
    def runs_of(lists):
        return RaggedArray.of(
            np.array([v for row in lists for v in row], int), list(map(len, lists))
        )

    def listed(runs):
        return [part.tolist() for part in np.split(runs.values, runs.starts)[1:-1]]

    runs, parts = runs_of(rows), [[7], [], [8, 9], [7, 7], [6]]
    assert listed(runs.distinct) == [list(dict.fromkeys(row)) for row in rows]
    assert listed(runs.where(runs.values > 1)) == [[v for v in row if v > 1] for row in rows]
    assert listed(runs.expanded(runs_of(parts))) == [
        [part for v in row for part in parts[v]] for row in rows
    ]
