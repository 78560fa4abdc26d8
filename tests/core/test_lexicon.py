import numpy as np
import pytest

from nadi_core.text import lexicon
from nadi_core.text.batches import Batch
from nadi_core.text.lexicon import SET_PHRASE, Lexicon, Mention, shipped_lexicon
from train.lexicon import phrase_entries, set_phrases


def lexicon_of(names, phrases=()):
    entries = {
        name: lexicon.NAME | int.from_bytes(code.encode()) << lexicon.COUNTRY_SHIFT
        for name, code in names.items()
    }
    keys, values = zip(
        *sorted(phrase_entries(entries | dict.fromkeys(phrases, SET_PHRASE)).items()), strict=True
    )
    return Lexicon(np.uint32(keys), np.uint32(values), np.zeros(1, np.int8), np.zeros(2))


LEXICON = lexicon_of(
    {"البحرين": "BH", "للبحرين": "BH", "ميسي": "", "حزب الله": "", "رأس الخيمة": "AE"},
    ["صباح الخير", "صباح الخير يا جماعة", "الله يرحمه"],
)


def test_mentions_have_offsets_into_the_text_as_given():
    text = "😀 رايح للبَحْرين، مع ميسي #زرت_رأس_الخيمة ＃يوم"
    found = LEXICON.mentions(["", text])
    assert found[0] == []
    assert [(text[m.start : m.end], m.country) for m in found[1]] == [
        ("للبَحْرين", "BH"),
        ("ميسي", None),
        ("#زرت_رأس_الخيمة", "AE"),
        ("＃يوم", None),
    ]


def test_the_words_of_a_longer_name_are_names_only_together():
    assert LEXICON.mentions(["حزب الله"]) == [[Mention(0, 3, None), Mention(4, 8, None)]]
    assert LEXICON.held_by(["حزب", "الله", "الله حزب", "حزب الله"]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "set_aside"),
    [
        ("صباح الخير يا جماعة", 4),
        ("صباح الخير يا ناس", 2),
        ("صباح جميل فيه الخير", 0),
        ("الله يرحمه صباح الخييير", 4),
    ],
)
def test_the_longest_whole_phrase_is_set_aside_and_never_its_words_alone(text, set_aside):
    assert len(LEXICON.mentions([text], SET_PHRASE)[0]) == set_aside


def test_a_phrase_does_not_run_from_one_text_into_the_next():
    assert LEXICON.mentions(["يا صباح", "الخير جاي"], SET_PHRASE) == [[], []]


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("all", "رايح البحرين بكره يوم جميل"),
        ("without-names", "رايح بكره"),
        ("names", "البحرين يوم جميل"),
    ],
)
def test_a_member_reads_its_part(part, expected):
    words = Batch(["رايح البحرين بكرة #يوم_جميل"], LEXICON).only(part).words
    assert " ".join(words.folded_strings[word] for word in words.texts.values) == expected


def test_a_lexicon_is_stored_whole(tmp_path):
    LEXICON.save(tmp_path)
    text = ["رأس الخيمة ميسي"]
    assert Lexicon.load(tmp_path).mentions(text) == LEXICON.mentions(text) != [[]]


def test_the_shipped_lexicon_has_every_listed_phrase():
    assert (Batch(list(set_phrases()), shipped_lexicon()).tagged.roles == SET_PHRASE).all()
