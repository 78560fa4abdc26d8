import pytest

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import (
    COUNTRIES,
    COUNTRIES_AND_MSA,
    KNOWN,
    LabelReader,
    LabelSpace,
    known_code,
)

SPELLINGS = {
    "KW": ["__label__KW", "ar-KW", "Kuwaiti Arabic", "اللهجة الكويتية"],
    "EG": ["DIAL_EGY", "arz", "__label__arz_Arab", "المصري", "عامية مصرية"],
    "MA": ["ary_Arab", "مغربية", "المغرب"],
    "LB": ["لبنانية", "LEB"],
    "IQ": ["Iraq", "acm_Arab"],
    "MSA": ["arb_Arab", "Modern Standard Arabic", "اللغة العربية الفصحى"],
    "Gulf": ["gulf", "GLF", "DIAL_GLF", "خليجية", "afb"],
    "Levant": ["LEV", "Levantine", "الشامية"],
    "Maghreb": ["NOR", "MGR", "magreb", "المغرب العربي"],
    None: ["ar", "Arabic", "label", "", "قطرة", "Egypt_Sa'id"],
}


@pytest.mark.parametrize("code", SPELLINGS)
def test_a_label_is_known_in_each_scheme(code):
    assert {known_code(spelling) for spelling in SPELLINGS[code]} == {code}


def test_no_spelling_names_two_labels():
    for code, label in KNOWN.items():
        spellings = (code, label.english, label.arabic, *label.spellings)
        assert set(map(known_code, spellings)) == {code}


def test_a_label_is_right_for_itself_its_country_and_its_region():
    labels = LabelSpace(("KW", "BH", "CAI", "MSA"))
    right = labels.right_for(["Gulf", "KW", "EG", "Levant"])
    assert right.astype(int).tolist() == [[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]
    assert labels.right_for([]).shape == (0, 4)
    corpus = Corpus.of("abc", ["Gulf", "KW", "Levant"])
    assert (corpus.answerable(labels).texts, corpus.only(labels).texts) == (("a", "b"), ("b",))


def test_choosing_a_region_chooses_its_countries():
    assert COUNTRIES_AND_MSA.select("levant,MSA").codes == ("PS", "JO", "LB", "SY", "MSA")
    assert len(COUNTRIES) == 18


def test_a_models_own_label_keeps_its_spelling():
    assert LabelReader(LabelSpace(("gulf", "other")))("GULF") == "gulf"


@pytest.mark.parametrize(
    ("spelling", "own_labels", "cause"),
    [("und", True, "cannot be a label"), ("Positive", False, "a sentiment, not a dialect")],
)
def test_what_is_no_dialect_is_called_what_it_is(spelling, own_labels, cause):
    with pytest.raises(InputError, match=cause):
        LabelReader(COUNTRIES, own_labels=own_labels)(spelling)
