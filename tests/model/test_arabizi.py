"""The reader of Arabizi, fitted to a few model-written sentences."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from nadi_core.corpus import Corpus
from nadi_core.labels import COUNTRIES
from nadi_core.members.arabizi import UNMEASURED, Arabizi, latin_words
from nadi_core.text.latin import consonants
from nadi_core.training.trainers.arabizi import (
    blend,
    fit_arabizi,
    fit_carried,
    romanised_usage,
    usage_of,
)
from nadi_core.training.trainers.romanise import romanise

ARABIC_SCRIPT = {
    "MA": "واش نتا مزيان دابا بزاف",
    "DZ": "واش راك مليح درك بزاف",
    "TN": "شنوه برشا باهي توا متاعك",
    "EG": "ازيك عامل ايه النهارده عشان",
    "IQ": "شلونك شكو ماكو هوايه كلش",
}
REAL = {"MA": "wach nta mzyan daba bzaf wakha", "DZ": "wach rak mli7 dork bezzaf kho"}
FOREIGN = [
    "how are you today my friend merci pour tout",
    "kif int illum grazzi hafna",
    "kya haal hai tum kaise ho",
    "habari yako leo asante sana",
    "wie geht es dir heute",
]


@pytest.fixture(scope="module")
def reader():
    random = Random(0)
    texts = {code: [ARABIC_SCRIPT.get(code, "صباح الخير يا جماعه")] * 200 for code in COUNTRIES}
    usages = [romanised_usage(texts[code], code, random) for code in COUNTRIES]
    arabic = blend((usage, 1) for usage in [*usages, usage_of(REAL.values())])
    real = Corpus.of([*REAL.values()] * 10, [*REAL] * 10)
    groups = [arabic, *(usage_of([text]) for text in FOREIGN)]
    names = {"names": ["masr"], "likely_names": ["mzyan", "wahran"]}
    return fit_arabizi(groups, fit_carried(usages), real, **names)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("3AMEL eeeeeh ya 3amel", ["3amel", "eeh", "ya"]),
        ("Ezayak ya Omar, ezayak", ["ezayak", "ya", "Omar"]),
        ("ab3'a '3air 7'ala9", ["abgha", "ghair", "khala9"]),
        ("كلام labès 2027 s10 hahaha hhhh", ["labès"]),
        ("RT @wach_nta #mzyan https://3ala.ma/bzaf kifak.com kifak@shu.lb URL &amp;", []),
    ],
)
def test_words(text, words):
    assert latin_words(text) == words


def test_spellings_of_one_word_share_their_consonants():
    assert len(set(consonants(["bezzaf", "bzaf", "bezaaf"]))) == 1
    assert len(set(consonants(["5ales", "khales", "khalis"]))) == 1
    assert len(set(consonants(["chkoun", "shkon"]))) == 1
    assert len(set(consonants(["3ala", "3ali", "7ala"]))) == 3


@pytest.mark.parametrize(("code", "start"), [("MA", "ch"), ("EG", "sh")])
def test_each_country_spells_in_its_own_way(code, start):
    random = Random(0)
    starts = Counter(romanise("شوف", code, random)[:2] for _ in range(50))
    assert starts.most_common(1)[0][0] == start


def test_a_country_is_named_with_or_without_real_arabizi(reader):
    texts = ["wach nta mzyan", "rak mli7 kho", "ezayak 3amel eh", "shlonak shako mako"]
    read, _, log_p = reader.read(texts)
    assert read.all()
    assert [COUNTRIES.codes[column] for column in log_p.argmax(axis=1)] == ["MA", "DZ", "EG", "IQ"]
    np.testing.assert_allclose(np.exp(log_p).sum(axis=1), 1)


def test_other_texts_are_not_arabizi(reader):
    read, _, log_p = reader.read(
        [*FOREIGN, "", "واش", "@wach #mzyan", "masr", "\ud800", "h" * 99_000]
    )
    assert not read.any()
    assert np.isfinite(log_p).all()


@pytest.mark.parametrize("extra", ["masr", "wahran", "Bezzafco", "@wakha", "#daba", "merci"])
def test_names_and_foreign_words_say_nothing_of_the_country(reader, extra):
    _, _, (alone, extended) = reader.read(["ezayak 3amel eh", f"ezayak 3amel eh {extra}"])
    np.testing.assert_array_equal(alone, extended)


def test_a_common_word_counts_with_a_capital_or_a_city_of_its_name(reader):
    read, _, (lower, capital, without) = reader.read(["wach mzyan", "Wach Mzyan", "wach"])
    assert read[1]
    np.testing.assert_array_equal(lower, capital)
    assert not np.allclose(lower, without)


def test_confidence_is_modest_where_nothing_was_measured(reader):
    _, _, log_p = reader.read(["shlonak shako mako hwaya kolish"])
    assert COUNTRIES.codes[log_p.argmax()] in UNMEASURED
    assert np.exp(log_p.max()) < 0.75


def test_a_row_does_not_depend_on_its_batch(reader):
    texts = [*REAL.values(), "", "eh 3amel ezayak Wach", *FOREIGN]
    read, _, log_p = reader.read(texts)
    for row, text in enumerate(texts):
        read_alone, _, alone = reader.read([text])
        assert read_alone[0] == read[row]
        np.testing.assert_allclose(alone[0], log_p[row], rtol=1e-12)
    assert reader.read([]).log_probabilities.shape == (0, len(reader.labels))


def test_a_saved_reader_gives_the_same_answers(reader, tmp_path):
    reader.save(tmp_path)
    loaded = Arabizi.load(tmp_path)
    texts = [*REAL.values(), "Ezayak masr", *FOREIGN]
    np.testing.assert_equal(loaded.read(texts), reader.read(texts))
