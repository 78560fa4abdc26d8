from math import log, sqrt

import numpy as np
import pytest

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.words.counts import WordCounts
from nadi_core.analysis.words.misleading import misleading_words
from nadi_core.analysis.words.separability import pair_figures
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.scores import Scores

KUWAIT = ["الحين شنو شنو"] * 20 + ["الحين نادرة"]
BAHRAIN = ["الحين إحنه"] * 15 + ["الحين احنه"] * 5


@pytest.fixture
def words():
    return WordCounts(Corpus.of([*KUWAIT, *BAHRAIN, "🙂"], ["KW"] * 21 + ["BH"] * 20 + ["EG"]))


def test_words_are_ranked_by_log_odds_with_a_prior(words):
    first, second = words.separating("KW", "BH")
    assert (first.word, first.own, first.other, second.word) == ("شنو", 20, 0, "نادرة")
    # The prior shares 1,000 words out as the corpus does its 82.
    prior = 1000 * 20 / 82
    odds = log((20 + prior) / (1042 - 20 - prior)) - log(prior / (1040 - prior))
    assert first.z == pytest.approx(odds / sqrt(1 / (20 + prior) + 1 / prior))


def test_spellings_count_as_one_word_and_show_as_the_commonest(words):
    best = words.separating("BH", "KW")[0]
    assert (best.word, best.own) == ("إحنه", 20)
    assert words.rows("أحنة").tolist() == list(range(21, 41))


def test_a_word_has_a_rate_in_each_country(words):
    rates = {rate.code: (rate.tweets, rate.rate) for rate in words.rates("شنو")}
    assert rates == {"EG": (0, 0), "KW": (20, 20 / 21), "BH": (0, 0)}
    assert not any(rate.tweets for rate in words.rates("غائبة"))


def test_a_dialect_that_the_reference_lacks_has_no_words(words):
    assert words.separating("KW", "MA") == []


def test_a_corpus_without_arabic_is_refused():
    with pytest.raises(InputError, match="no Arabic words"):
        WordCounts(Corpus.of(["hello"], ["KW"]))


def test_a_planted_word_is_found_to_mislead(model):
    model = model.select(labels="KW,MA")
    texts = ["الجو اليوم بزاف", "بزاف هذا الكتاب", "السيارة بزاف هناك"]
    evaluation = Evaluation.of(model, Corpus.of(texts, ["KW"] * 3))
    strongest = misleading_words(model, evaluation, "KW", "MA")[0]
    assert (strongest.word, strongest.errors) == ("بزاف", 3)
    assert misleading_words(model, evaluation, "MA", "KW") == []


def test_a_pair_is_measured_with_and_without_names():
    reference = Corpus.of(
        ["شنو الحين"] * 600 + ["البحرين الحين"] * 600, ["KW"] * 600 + ["BH"] * 600
    )
    words = WordCounts(reference)
    assert [word.word for word in words.separating("BH", "KW", names=True)] == ["البحرين"]
    assert "البحرين" not in [word.word for word in words.separating("BH", "KW", names=False)]
    texts = ["شنو صار", "الحين", "البحرين حلوة", "شنو فيك", "الحين"]
    corpus = Corpus.of(texts, ["KW", "KW", "BH", "BH", "EG"])
    # Over EG, KW and BH. The second row is wrong, but right between the two.
    probabilities = np.array([[0, 9, 1], [7, 2, 1], [0, 1, 9], [0, 6, 4], [10, 0, 0]]) / 10
    evaluation = Evaluation(corpus, Scores.of(probabilities, corpus.labels))
    pair = pair_figures(evaluation, words, ("KW", "BH"))
    assert (pair.rows, pair.accuracy, pair.nameless_accuracy) == pytest.approx((4, 3 / 4, 2 / 3))
    assert (pair.by_words, pair.by_words_less_names) == (2.5 / 4, 2 / 4)
    assert (pair.unseparated.nonzero()[0].tolist(), pair.only_names.nonzero()[0].tolist()) == (
        [1],
        [2],
    )
    assert pair_figures(evaluation, words, ("KW", "EG")).by_words is None
