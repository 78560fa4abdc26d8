import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.text.names import Mention, Names, Parts
from nadi_core.text.normalising import Words

NAMES = Names.of(
    {"البحرين": "BH", "للبحرين": "BH", "ميسي": None, "حزب الله": None, "رأس الخيمة": "AE"}
)
PIECES = ["البحرين", "ميسي", "حزب", "الله", "رايح", "#يوم_جميل", "#tag", "البَحْرَيْن", "😀", "ok", "،"]


def spelled(words):
    strings = np.array(words.folded_strings, object)[words.texts.values]
    return [" ".join(row) for row in np.split(strings, words.texts.starts)[1:-1]]


def test_mentions_have_offsets_into_the_text_as_given():
    text = "😀 رايح للبَحْرين، مع ميسي #زرت_رأس_الخيمة"
    found = NAMES.mentions(["", text])
    assert found[0] == []
    assert [(text[m.start : m.end], m.country) for m in found[1]] == [
        ("للبَحْرين", "BH"),
        ("ميسي", None),
        ("#زرت_رأس_الخيمة", "AE"),
    ]


def test_the_words_of_a_longer_name_are_names_only_together():
    assert NAMES.mentions(["حزب الله"]) == [[Mention(0, 3, None), Mention(4, 8, None)]]
    assert NAMES.held_by(["حزب", "الله", "الله حزب", "حزب الله"]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("all", "رايح البحرين بكره يوم جميل"),
        ("without-names", "رايح بكره"),
        ("names", "البحرين يوم جميل"),
    ],
)
def test_a_member_reads_its_part(part, expected):
    assert spelled(Parts(["رايح البحرين بكرة #يوم_جميل"], NAMES)[part].words) == [expected]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join), max_size=4))
def test_the_quick_way_to_set_names_aside_agrees_with_the_plain_one(texts):
    # Only a hashtag inside a name parts them: it is cut out before the quick way looks.
    texts = [text for text in texts if not ("حزب" in text and "#" in text)]
    batch = Parts(texts, NAMES)["without-names"]
    assert spelled(batch.words) == spelled(Words(batch.raw))


def test_a_list_is_stored_whole(tmp_path):
    NAMES.save(tmp_path)
    assert Names.load(tmp_path).mentions(["رأس الخيمة ميسي"]) == NAMES.mentions(["رأس الخيمة ميسي"])
