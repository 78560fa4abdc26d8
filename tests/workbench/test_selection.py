import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.analysis.confusions import by_region, confused_pairs
from nadi_core.analysis.selection import Selection, inside
from nadi_core.errors import InputError


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ({}, [3, 1, 2, 5, 0, 4]),
        ({"gold": "KW", "predicted": "BH"}, [1]),
        ({"gold": "BH"}, [2, 5]),
        ({"predicted": "KW"}, [3, 2, 0]),
        ({"predicted": "und"}, [5]),
        ({"gold": "Nile", "predicted": "Gulf"}, [3]),
        ({"outcome": "correct"}, [0, 4]),
        ({"outcome": "errors", "confidence": (0.6, 0.7)}, [1, 2]),
        ({"search": "ازيك"}, [3]),
        ({"search": "اليوم", "outcome": "errors"}, [1]),
        ({"search": "morning"}, [5]),
        ({"search": "3"}, [2]),
        ({"search": ".*"}, []),
    ],
)
def test_conditions_select_errors_first_and_the_most_confident_first(small, conditions, rows):
    assert Selection(**conditions).rows(small).tolist() == rows


TEXTS = ["هههه والله", "هذا اله", "#الكويت شنو 😂", "شنو الكُوَيـت", "ﻻ ﺷﻨﻮ", "أهلاً Zain (x)"]


@pytest.mark.parametrize(
    ("search", "rows"),
    [
        ("هههه", [0]),
        ("الله", [0]),
        ("الكويت", [2, 3]),
        ("الكويت zzzz", []),
        ("شنو 😂", [2]),
        ("#الكويت", [2]),
        ("الكويت شِنو", [2, 3]),
        ("لا شنو", [4]),
        ("zain اهلا (x", [5]),
        ("\\ [ \ud83d", []),
    ],
)
def test_every_part_of_a_search_must_match_in_some_spelling(answering, search, rows):
    evaluation = answering(["KW"] * len(TEXTS), ["KW"] * len(TEXTS), TEXTS)
    assert Selection(search=search).rows(evaluation).tolist() == rows


def test_a_tag_a_lasso_and_a_label_narrow_each_other(small):
    tags = {"odd": np.arange(6) % 2 == 1}
    points = np.column_stack([np.arange(6.0), np.zeros(6)])
    lasso = ((0.5, -1), (3.5, -1), (3.5, 1), (0.5, 1))
    assert Selection(tags=("odd",), lasso=lasso).rows(small, tags, points).tolist() == [3, 1]
    assert Selection("KW", tags=("odd",), lasso=lasso).rows(small, tags, points).tolist() == [1]


def test_an_unknown_tag_is_named(small):
    with pytest.raises(InputError, match="no tag 'long'"):
        Selection(tags=("long",)).rows(small, {})


@given(st.integers(-1, 30), st.integers(-1, 30))
def test_a_lasso_may_be_concave(x, y):
    letter_l = ((0, 0), (20, 0), (20, 10), (10, 10), (10, 20), (0, 20))
    x, y = x + 0.5, y + 0.5
    expected = min(x, y) > 0 and max(x, y) < 20 and min(x, y) < 10
    assert inside(letter_l, np.array([[x, y], [np.nan, np.nan]])).tolist() == [expected, False]


def test_regions_sum_their_countries(small):
    assert by_region(small.confusion).to_dict() == {
        "Nile": {"Nile": 1, "Gulf": 1},
        "Gulf": {"Gulf": 3, "und": 1},
    }


def test_pairs_are_ranked_by_their_errors_in_both_directions(small):
    pairs = [(p.first, p.second, p.errors, p.rate) for p in confused_pairs(small.confusion)]
    assert pairs == [("KW", "BH", 2, 0.5), ("EG", "KW", 1, 0.25)]
