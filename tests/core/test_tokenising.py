import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.errors import InputError
from nadi_core.text.characters import ARABIC_BLOCK
from nadi_core.text.keys import hash_table, look_up
from nadi_core.text.texts import Texts
from nadi_core.text.tokenising import tokenise


def words_of(texts):
    tokens = tokenise(Texts.of(texts))
    letters = "".join(chr(ARABIC_BLOCK + letter) for letter in tokens.letters.tolist())
    words = [letters[a:b] for a, b in pairwise(tokens.letter_starts)]
    return [" ".join(words[a:b]) for a, b in pairwise(tokens.text_starts)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("أَنا مـــش عارف", "انا مش عارف"),
        ("إلى مدرسة مؤمن هائل", "الي مدرسه مومن هايل"),
        ("کیف ہوایۃ", "كيف هوايه"),
        ("حلوووو اللي", "حلو اللي"),
        ("ﻻ ﷲ ﷺ ﷽", "لا الله"),
        ("و ا.ل.ل.ي ح-ل-و", "و اللي حلو"),
        ("وايـ.ـد، و ا ي د", "وايد وايد"),
        ("و ع البيت.بس", "و ع البيت بس"),
        ("@احمد_س هلا https://example.com/عربي www.example.com/عربي [رابط] بك", "هلا بك"),
        ("زين😀زين3زينok", "زين زين زين"),
    ],
)
def test_a_word_is_read_alike_however_it_is_typed(text, words):
    assert words_of([text]) == [words]


@given(
    st.lists(
        st.lists(st.sampled_from(["كلام", "بس", "تت", " ", "،", "x", "😀", "\n"])).map("".join)
    )
)
def test_the_tokeniser_agrees_with_a_regular_expression(texts):
    expected = [re.sub(r"(.)\1\1+", r"\1", " ".join(re.findall("[ء-ي]+", text))) for text in texts]
    assert words_of(texts) == expected


@given(st.lists(st.text(st.sampled_from("اب لﻻﷲـَ.#@[]:/w😀\ud83d")) | st.text(), max_size=5))
def test_any_texts_are_read_as_each_is_alone_and_words_lie_inside_them(texts):
    assert words_of(texts) == [words_of([text])[0] for text in texts]
    own = Texts.of(texts)
    tokens = tokenise(own)
    assert (tokens.starts < tokens.ends).all()
    assert (tokens.ends <= np.repeat(own.sizes, np.diff(tokens.text_starts))).all()


@given(
    st.dictionaries(st.integers(0, 2**32 - 1), st.integers(1, 2**32 - 1)), st.integers(0, 2**32 - 1)
)
def test_the_hash_table_agrees_with_a_dict(entries, other):
    slots = hash_table(
        np.array(list(entries), np.uint32), np.array(list(entries.values()), np.uint32)
    )
    assert [look_up(slots, key) for key in [*entries, other]] == [
        *entries.values(),
        entries.get(other, 0),
    ]


CELLS = ["هلا", None, "ok"]


@pytest.mark.parametrize(
    "column",
    [
        iter(CELLS),
        ["هلا", float("nan"), "ok"],
        np.array(["هلا", "", "ok"]),
        pd.Series(CELLS),
        pd.Series(CELLS, dtype="string[python]"),
        pd.Series(CELLS, dtype="category"),
        pd.Series(["هلا", pd.NA, "ok"], dtype=object),
        pa.array(["first", *CELLS]).slice(1),
        pa.chunked_array([CELLS[:1], CELLS[1:]], pa.large_string()),
        pa.array(CELLS, pa.string_view()),
        pa.array(CELLS).dictionary_encode(),
    ],
)
def test_every_kind_of_column_gives_its_texts(column):
    assert list(Texts.of(column)) == ["هلا", "", "ok"]


def test_a_polars_column_gives_its_texts():
    polars = pytest.importorskip("polars")
    assert list(Texts.of(polars.Series(CELLS))) == ["هلا", "", "ok"]
    with pytest.raises(InputError, match="whole table"):
        Texts.of(polars.DataFrame({"text": CELLS}))


@pytest.mark.parametrize("cell", [None, float("nan"), pd.NA, pa.nulls(1)])
def test_a_lone_empty_cell_is_one_empty_text(cell):
    assert list(Texts.of(cell)) == [""]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (pd.DataFrame({"text": CELLS}), "whole table"),
        (pa.table({"text": CELLS}), "whole table"),
        ({"text": CELLS}, "whole table"),
        (pa.array([1, 2]), "of type int64"),
        (b"bytes", "of type bytes"),
    ],
)
def test_what_is_not_text_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        Texts.of(texts)
